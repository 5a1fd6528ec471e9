use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;

use super::index::{NumberedRow, Plan, Row};
use super::read::buffers;
use super::{Assembler, Backing, Buffers, Checks, Purpose};
use crate::base::error::{Error, Result};
use crate::catalog::Catalog;
use crate::tensor::{DType, Tensor, element_count};

/// One tensor of a [`Model`](crate::Model), not yet read.
#[derive(Clone, Copy)]
pub struct Entry<'m> {
    pub(crate) catalog: &'m Catalog,
    position: usize,
}

impl<'m> Entry<'m> {
    #[inline]
    pub(crate) fn new(catalog: &'m Catalog, position: usize) -> Self {
        Self { catalog, position }
    }

    #[inline]
    pub(crate) fn backing(&self) -> &'m Backing {
        &self.catalog.backing
    }

    #[inline]
    pub(crate) fn numbered(&self) -> NumberedRow<'m> {
        self.backing().index.numbered(self.position)
    }

    #[inline]
    fn row(&self) -> &'m Row {
        self.numbered().row
    }

    /// The position among the model's entries, by which [`Model::get`](crate::Model::get) finds it again.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The name, which need not be unique. Bytes that are not UTF-8 read as U+FFFD.
    ///
    /// It is text from the file: escape it before it reaches a terminal or a path.
    #[inline]
    pub fn name(&self) -> &'m str {
        self.backing().index.name(self.row())
    }

    /// The name as it is stored, which tells apart those that differ only where they are not UTF-8.
    pub fn name_bytes(&self) -> &'m [u8] {
        self.backing().index.name_bytes(self.row())
    }

    /// The type of the elements; [`DType::Unknown`] if the entry has no valid one.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.row().dtype
    }

    /// The size of each dimension; none if the entry has no valid shape.
    ///
    /// A sparse tensor has its dense shape, and a partitioned variable its full one.
    #[inline]
    pub fn shape(&self) -> &'m [u64] {
        self.backing().index.shape(self.row())
    }

    /// The number of elements. A few bytes can declare any number, so call
    /// [`Model::check_work`](crate::Model::check_work) before you allocate for a stranger's.
    #[inline]
    pub fn len(&self) -> u64 {
        element_count(self.shape())
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The innermost subgraph, function or meta graph that holds the tensor. Empty at the top level.
    pub fn scope(&self) -> &'m str {
        self.backing().index.scope(self.row())
    }

    /// The stored names of that scope and of each one around it, from the inside out. Subgraphs of
    /// different functions or branches may have one name, and this tells them apart.
    pub fn scope_path(&self) -> impl Iterator<Item = &'m [u8]> + Clone + use<'m> {
        self.backing().index.scope_path(self.row())
    }

    /// Whether this is an optimizer's slot, counter or setting, and no part of the model itself.
    ///
    /// A TF2 object graph tells that. If there is none, or it is
    /// [damaged](crate::MissingKind::LostNames), keys and shapes tell, and in doubt the answer is no.
    ///
    /// ```
    /// let model = tensorwire::Model::open("testdata/mlp")?;
    /// assert_eq!(model.entries().filter(|entry| entry.is_optimizer_state()).count(), 10);
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    pub fn is_optimizer_state(&self) -> bool {
        let find = || self.catalog.container.optimizer_state(self.catalog);
        self.catalog.optimizer_state.get_or_init(find).get(self.position) == Some(&true)
    }

    /// Whether a table lists this entry, rather than a message of a graph.
    pub(crate) fn is_in_checkpoint(&self) -> bool {
        self.row().message == Row::NO_MESSAGE
    }

    /// The tensor, whose values stay in the model's files.
    ///
    /// If the model is [read by range](crate::Model::open), this tensor's bytes are read now, and are kept
    /// for as long as the model lives; so are [unpacked](crate::Storage::Compressed) values.
    /// [`copy_to`](Self::copy_to) and [`stream`](Self::stream) keep nothing.
    ///
    /// # Errors
    ///
    /// If the entry is damaged, or its shard or external file is missing, too short or outside the
    /// allowed folders, or its [checksum](crate::Options::checksums) is wrong.
    #[inline(always)]
    pub fn tensor(&self) -> Result<Tensor<'m>> {
        // Most tensors are one run, and it is put together in the caller's registers.
        let assembler = self.assembler(Buffers::NOTHING, Purpose::Borrow);
        if let Some(tensor) = assembler.checked_run(self.numbered()) {
            return Ok(tensor);
        }
        Tensor::out_of_line(|| self.any_tensor().map_err(|e| self.locate(e)))
    }

    fn any_tensor(&self) -> Result<Tensor<'m>> {
        if self.is_in_memory()? {
            return self.assembler(Buffers::NOTHING, Purpose::Borrow).tensor(self.numbered());
        }
        let checked = self.assembler(self.catalog.lent.of(self)?, Purpose::Borrow);
        Assembler { checks: Checks::Sizes, ..checked }.tensor(self.numbered())
    }

    /// Whether the tensor can be lent without reading or unpacking its bytes.
    pub(crate) fn is_in_memory(&self) -> Result<bool> {
        let missing = buffers::missing(self.backing(), self.numbered(), None, Purpose::Borrow)?;
        Ok(missing.is_empty() && !matches!(self.row().plan, Plan::Packed(_)))
    }

    /// Calls `read` with the tensor once its checksum has passed, whatever the options say.
    pub(crate) fn with_checked_tensor<R>(
        &self,
        read: impl FnOnce(Tensor<'_>) -> Result<R>,
    ) -> Result<R> {
        let buffers = Buffers::gather(self.backing(), self.numbered(), None, Purpose::Copy)?;
        let assembler = self.assembler(&buffers, Purpose::Copy);
        read(Assembler { checks: Checks::NewSums, ..assembler }.tensor(self.numbered())?)
    }

    /// Passes on the bytes that were gathered to borrow this tensor, if they make one.
    pub(crate) fn check(&self, buffers: Buffers) -> Result<Buffers> {
        self.assembler(&buffers, Purpose::Borrow).tensor(self.numbered())?;
        Ok(buffers)
    }

    /// An assembler that checks what the model's options ask for.
    #[inline]
    pub(crate) fn assembler<'a>(&self, buffers: &'a Buffers, purpose: Purpose) -> Assembler<'a>
    where
        'm: 'a,
    {
        let checks = if self.catalog.checksums { Checks::NewSums } else { Checks::Structure };
        Assembler { backing: self.backing(), buffers, purpose, checks, name: self.name() }
    }

    #[cold]
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.catalog.locate(error).in_tensor(self.name())
    }
}

debug_as!(Entry<'_>, |it| name: it.name(), dtype: it.dtype(), shape: it.shape());

/// The entries of a [`Model`](crate::Model).
#[derive(Clone)]
pub struct Entries<'m> {
    catalog: &'m Catalog,
    positions: Range<usize>,
}

impl<'m> Entries<'m> {
    #[inline]
    pub(crate) fn new(catalog: &'m Catalog) -> Self {
        Self { catalog, positions: 0..catalog.len() }
    }
}

impl fmt::Debug for Entries<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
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
        self.positions.nth(n).map(|position| Entry::new(self.catalog, position))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl DoubleEndedIterator for Entries<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.positions.next_back().map(|position| Entry::new(self.catalog, position))
    }
}

impl ExactSizeIterator for Entries<'_> {}

impl FusedIterator for Entries<'_> {}
