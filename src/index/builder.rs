use alloc::string::ToString;
use std::{fs::File, path::PathBuf};

use super::{Block, Budget, FileId, Form, Index, Piece, Record, Span};
use crate::error::{Error, Result};
use crate::limits::{Limit, Limits};
use crate::tensor::{DType, Dims};
use crate::wire::Parts;

/// What a tensor is listed as.
#[derive(Clone, Copy)]
pub(crate) struct Listing<'l> {
    /// Pieces of text to join.
    pub name: &'l [&'l [u8]],
    pub scope: Span,
    pub dtype: DType,
    pub shape: &'l [u64],
}

impl<'l> Listing<'l> {
    /// A top-level tensor. A shape that is not valid lists as empty.
    #[inline]
    pub(crate) fn new(name: &'l [&'l [u8]], dtype: DType, dims: &'l Dims) -> Self {
        let shape = if dims.checked_count().is_some() { dims.as_slice() } else { &[] };
        Self { name, scope: Span::default(), dtype, shape }
    }

    /// A top-level tensor of which only the name is known.
    pub(crate) fn unknown(name: &'l [&'l [u8]]) -> Self {
        Self { name, scope: Span::default(), dtype: DType::Unknown, shape: &[] }
    }

    #[inline]
    pub(crate) fn in_scope(self, scope: Span) -> Self {
        Self { scope, ..self }
    }
}

pub(crate) struct Builder<'a> {
    /// The file that was opened.
    pub root: &'a [u8],
    pub limits: &'a Limits,
    pub budget: Budget,
    /// Bytes decompressed so far, beyond those that were stored.
    pub inflated: u64,
    /// The file that `root` is a mapping of.
    pub mapped: Option<&'a File>,
    index: Index,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(root: &'a [u8], limits: &'a Limits) -> Self {
        let (index, budget) = (Index::default(), Budget::new(limits));
        Self { root, limits, budget, inflated: 0, mapped: None, index }
    }

    pub(crate) fn finish(self) -> Index {
        self.index
    }

    /// The start of `bytes`, which lie in the root file, if possible without touching their pages.
    pub(crate) fn peek<'w>(&self, bytes: &'w [u8], buffer: &'w mut [u8]) -> &'w [u8] {
        let len = bytes.len().min(buffer.len());
        let (buffer, offset) =
            (&mut buffer[..len], Piece::of(bytes, self.root, FileId::ROOT).offset);
        if self.mapped.is_some_and(|file| read_at(file, buffer, offset)) { buffer } else { bytes }
    }

    /// Stores text that is joined from pieces. Bytes that are not UTF-8 become U+FFFD.
    pub(crate) fn text(&mut self, pieces: &[&[u8]]) -> Result<Span> {
        self.index.text.push(pieces, &mut self.budget)
    }

    /// Adds a tensor that is stored in `pieces`.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        listing: Listing<'_>,
        form: Form,
        pieces: impl IntoIterator<Item = Piece>,
    ) -> Result<()> {
        let start = self.index.pieces.len();
        for piece in pieces {
            self.index.pieces.push(piece, &mut self.budget)?;
        }
        self.push(listing, form, Span::new(start..self.index.pieces.len()))
    }

    /// Adds a tensor that is a message in the root file, or the error of scanning it.
    #[inline]
    pub(crate) fn add_message(
        &mut self,
        listing: Listing<'_>,
        form: Form,
        message: &Parts<'a>,
        scanned: Result<()>,
    ) -> Result<()> {
        let root = self.root;
        match scanned {
            Ok(()) => {
                let pieces = message.iter().map(|part| Piece::of(part.rest(), root, FileId::ROOT));
                self.add(listing, form, pieces)
            }
            Err(error) => self.add_broken(listing, error.at(message.first()).within(root)),
        }
    }

    /// Adds a tensor in slices. `extents` has the start and the shape of each in turn.
    pub(crate) fn add_sliced(
        &mut self,
        listing: Listing<'_>,
        form: Form,
        pieces: impl IntoIterator<Item = Piece>,
        extents: &[u64],
    ) -> Result<()> {
        self.add(listing, form, pieces)?;
        self.index.dims.extend(extents, &mut self.budget).map(drop)
    }

    /// Adds a tensor that lists, but gives `error` when it is read.
    #[cold]
    pub(crate) fn add_broken(&mut self, listing: Listing<'_>, error: Error) -> Result<()> {
        self.budget.spend(Error::SIZE + error.to_string().len())?;
        let at = self.index.faults.len();
        self.budget.push(&mut self.index.faults, error)?;
        self.push(listing, Form::Broken, Span::new(at..at))
    }

    #[inline(always)]
    fn push(&mut self, listing: Listing<'_>, form: Form, pieces: Span) -> Result<()> {
        let Listing { name, scope, dtype, shape } = listing;
        let name = self.index.text.push(name, &mut self.budget)?;
        let start = self.index.dims.len();
        // Shapes are too short for a call to `memcpy` to pay.
        shape.iter().try_for_each(|&size| self.index.dims.push(size, &mut self.budget))?;
        let shape = Span::new(start..start + shape.len());
        let record = Record { name, scope, shape, pieces, dtype, form };
        self.index.records.push(record, &mut self.budget)
    }

    /// The id of a file, named relative to the model's folder.
    pub(crate) fn file(&mut self, name: PathBuf) -> Result<FileId> {
        /// Covers the map's slot, and the state and full path that an open model keeps per file.
        const OVERHEAD: usize = 512;
        if let Some(&id) = self.index.files.get(&name) {
            return Ok(id);
        }
        let count = self.index.files.len() + 1;
        self.limits.check(Limit::Files, count as u64, "the model's shards and external files")?;
        self.budget.spend(OVERHEAD + 3 * name.as_os_str().len())?;
        Ok(*self.index.files.entry(name).or_insert(FileId(count as u32)))
    }

    /// The id that the next block to be [held](Self::hold) will have.
    pub(crate) fn next_block(&self) -> FileId {
        FileId(FileId::FIRST_BLOCK + self.index.blocks.len() as u32)
    }

    /// Keeps a decompressed block for as long as the model lives.
    pub(crate) fn hold(&mut self, block: Block) -> Result<()> {
        self.budget.push(&mut self.index.blocks, block)
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> bool {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset).is_ok()
}

#[cfg(not(unix))]
fn read_at(_: &File, _: &mut [u8], _: u64) -> bool {
    false
}
