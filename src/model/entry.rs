use core::{fmt, iter::FusedIterator, ops::Range};

use super::Model;
use super::assemble::{Assembler, Checks};
use super::catalog::{Catalog, Purpose};
use super::held::Held;
use crate::error::{Error, Result};
use crate::index::{Numbered, Plan, Record};
use crate::source::Access;
use crate::tensor::{DType, Tensor};

/// One tensor of a [`Model`], not yet read.
#[derive(Clone, Copy)]
pub struct Entry<'m> {
    pub(crate) model: &'m Model,
    position: usize,
}

impl<'m> Entry<'m> {
    #[inline]
    pub(super) fn new(model: &'m Model, position: usize) -> Self {
        Self { model, position }
    }

    #[inline]
    pub(super) fn catalog(&self) -> &'m Catalog {
        &self.model.catalog
    }

    #[inline]
    pub(super) fn numbered(&self) -> Numbered<'m> {
        self.catalog().index.numbered(self.position)
    }

    #[inline]
    fn record(&self) -> &'m Record {
        self.numbered().record
    }

    /// The position among the model's entries, by which [`Model::get`] finds it again.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The name, which need not be unique. Bytes that are not UTF-8 read as U+FFFD.
    ///
    /// It is text from the file: escape it before it reaches a terminal or a path.
    #[inline]
    pub fn name(&self) -> &'m str {
        self.catalog().index.name(self.record())
    }

    /// The name as it is stored, which tells apart those that differ only where they are not UTF-8.
    pub fn name_bytes(&self) -> &'m [u8] {
        self.catalog().index.name_bytes(self.record())
    }

    /// The type of the elements; [`DType::Unknown`] if the entry has no valid one.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.record().dtype
    }

    /// The size of each dimension; none if the entry has no valid shape.
    ///
    /// A sparse tensor has its dense shape, and a partitioned variable its full one.
    #[inline]
    pub fn shape(&self) -> &'m [u64] {
        self.catalog().index.shape(self.record())
    }

    /// The innermost subgraph, function or meta graph that holds the tensor. Empty at the top level.
    pub fn scope(&self) -> &'m str {
        self.catalog().index.scope(self.record())
    }

    /// The stored names of that scope and of each one around it, from the inside out. Subgraphs of
    /// different functions or branches may have one name, and this tells them apart.
    pub fn scope_path(&self) -> impl Iterator<Item = &'m [u8]> + Clone + use<'m> {
        self.catalog().index.scope_path(self.record())
    }

    /// The tensor, whose values stay in the model's files.
    ///
    /// If the model is [read by range](Model::open), this tensor's bytes are read now, and are kept
    /// for as long as the model lives; so are [unpacked](crate::Storage::Compressed) values.
    /// [`copy_to`](Self::copy_to) and [`stream`](Self::stream) keep nothing.
    ///
    /// # Errors
    ///
    /// If the entry is damaged, or its shard or external file is missing, too short or outside the
    /// allowed folders. With [`Options::checksums`](crate::Options::checksums), also if its
    /// checksum is wrong.
    #[inline(always)]
    pub fn tensor(&self) -> Result<Tensor<'m>> {
        // Most tensors are one run, and it is put together in the caller's registers.
        match (&self.record().plan, self.catalog().files.access()) {
            (Plan::Run(run), Access::Map(_) | Access::Whole) => {
                let assembler = self.assembler(Held::NOTHING, Purpose::Borrow);
                assembler.run(self.numbered(), run).map_err(|e| self.locate(e))
            }
            _ => Tensor::out_of_line(|| self.any_tensor()),
        }
    }

    fn any_tensor(&self) -> Result<Tensor<'m>> {
        let is_packed = matches!(self.record().plan, Plan::Packed(_));
        match self.catalog().files.access() {
            Access::Map(_) | Access::Whole if !is_packed => {
                self.assembler(Held::NOTHING, Purpose::Borrow).tensor(self.numbered())
            }
            Access::Map(_) | Access::Whole | Access::Ranges => {
                self.model.kept.of(self).and_then(|held| {
                    let checked = self.assembler(held, Purpose::Borrow);
                    Assembler { checks: Checks::Sizes, ..checked }.tensor(self.numbered())
                })
            }
        }
        .map_err(|e| self.locate(e))
    }

    /// Passes on the bytes that were gathered to borrow this tensor, if they make one.
    pub(super) fn check(&self, held: Held) -> Result<Held> {
        self.assembler(&held, Purpose::Borrow).tensor(self.numbered())?;
        Ok(held)
    }

    /// An assembler that checks what the model's options ask for.
    #[inline]
    pub(super) fn assembler<'a>(&self, held: &'a Held, purpose: Purpose) -> Assembler<'a>
    where
        'm: 'a,
    {
        let checks = if self.model.checksums { Checks::NewSums } else { Checks::Structure };
        Assembler { catalog: self.catalog(), held, purpose, checks, name: self.name() }
    }

    #[cold]
    pub(super) fn locate(&self, error: Error) -> Error {
        self.model.locate(error).in_tensor(self.name())
    }
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("name", &self.name())
            .field("dtype", &self.dtype())
            .field("shape", &self.shape())
            .finish_non_exhaustive()
    }
}

/// The entries of a [`Model`].
#[derive(Clone, Debug)]
pub struct Entries<'m> {
    model: &'m Model,
    positions: Range<usize>,
}

impl<'m> Entries<'m> {
    #[inline]
    pub(super) fn new(model: &'m Model) -> Self {
        Self { model, positions: 0..model.len() }
    }
}

impl<'m> Iterator for Entries<'m> {
    type Item = Entry<'m>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'m>> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Entry<'m>> {
        self.positions.nth(n).map(|position| Entry::new(self.model, position))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl DoubleEndedIterator for Entries<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.positions.next_back().map(|position| Entry::new(self.model, position))
    }
}

impl ExactSizeIterator for Entries<'_> {}

impl FusedIterator for Entries<'_> {}

impl<'m> IntoIterator for &'m Model {
    type Item = Entry<'m>;
    type IntoIter = Entries<'m>;

    fn into_iter(self) -> Entries<'m> {
        self.entries()
    }
}
