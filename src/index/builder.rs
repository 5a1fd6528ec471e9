use alloc::{string::ToString, vec::Vec};
use std::path::PathBuf;

use super::{Block, Budget, FileId, Form, Index, Piece, Record, Span};
use crate::error::{Error, Result, error};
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
    index: Index,
    /// Valid UTF-8, which is checked once at the end instead of name by name.
    text: Vec<u8>,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(root: &'a [u8], limits: &'a Limits) -> Self {
        let (index, budget) = (Index::default(), Budget::new(limits));
        Self { root, limits, budget, inflated: 0, index, text: Vec::new() }
    }

    pub(crate) fn finish(self) -> Result<Index> {
        let text = self.text.try_into().map_err(|_| error!(Io, "the file changed while open"))?;
        Ok(Index { text, ..self.index })
    }

    /// Stores text that is joined from pieces. Bytes that are not UTF-8 become U+FFFD.
    #[inline]
    pub(crate) fn text(&mut self, pieces: &[&[u8]]) -> Result<Span> {
        let start = self.text.len();
        for piece in pieces {
            if piece.is_ascii() {
                self.budget.extend(&mut self.text, piece)?;
            } else {
                self.push_lossy(piece)?;
            }
        }
        Ok(Span::new(start..self.text.len()))
    }

    #[cold]
    fn push_lossy(&mut self, bytes: &[u8]) -> Result<()> {
        for chunk in bytes.utf8_chunks() {
            self.budget.extend(&mut self.text, chunk.valid().as_bytes())?;
            if !chunk.invalid().is_empty() {
                self.budget.extend(&mut self.text, "\u{fffd}".as_bytes())?;
            }
        }
        Ok(())
    }

    /// Adds a tensor that is stored in `pieces`.
    #[inline]
    pub(crate) fn add(
        &mut self,
        listing: Listing<'_>,
        form: Form,
        pieces: impl IntoIterator<Item = Piece>,
    ) -> Result<()> {
        let start = self.index.pieces.len();
        pieces.into_iter().try_for_each(|piece| self.budget.push(&mut self.index.pieces, piece))?;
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
        self.budget.extend(&mut self.index.dims, extents)
    }

    /// Adds a tensor that lists, but gives `error` when it is read.
    #[cold]
    pub(crate) fn add_broken(&mut self, listing: Listing<'_>, error: Error) -> Result<()> {
        self.budget.spend(Error::SIZE + error.to_string().len())?;
        let at = self.index.faults.len();
        self.budget.push(&mut self.index.faults, error)?;
        self.push(listing, Form::Broken, Span::new(at..at))
    }

    #[inline]
    fn push(&mut self, listing: Listing<'_>, form: Form, pieces: Span) -> Result<()> {
        let Listing { name, scope, dtype, shape } = listing;
        let name = self.text(name)?;
        let start = self.index.dims.len();
        self.budget.extend(&mut self.index.dims, shape)?;
        let shape = Span::new(start..self.index.dims.len());
        self.budget
            .push(&mut self.index.records, Record { name, scope, shape, pieces, dtype, form })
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
