use core::{fmt, iter::FusedIterator, ops::Range};
use std::path::Path;

use super::load::{Access, Loader};
use super::{Model, named};
use crate::error::Result;
use crate::index::{Form, Record};
use crate::tensor::{DType, Storage, Tensor};

/// One tensor of a [`Model`], not yet read.
#[derive(Clone, Copy)]
pub struct Entry<'m> {
    pub(super) model: &'m Model,
    position: usize,
}

impl<'m> Entry<'m> {
    #[inline]
    pub(super) fn new(model: &'m Model, position: usize) -> Self {
        Self { model, position }
    }

    #[inline]
    pub(super) fn record(&self) -> &'m Record {
        &self.model.index.records()[self.position]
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
        self.model.index.name(self.record())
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
        self.model.index.shape(self.record())
    }

    /// The innermost subgraph, function or meta graph that holds the tensor. Empty at the top level.
    pub fn scope(&self) -> &'m str {
        self.model.index.scope(self.record())
    }

    /// The name that a TF2 variable was given, such as `dense/kernel`, where [`name`](Self::name)
    /// is its path in the object graph. It need not be unique.
    ///
    /// The first call reads the object graph. If that is missing or damaged, there are no names.
    pub fn human_name(&self) -> Option<&'m str> {
        self.model.human_name(self.position)
    }

    /// The tensor, whose values stay in the model's files.
    ///
    /// # Errors
    ///
    /// If the entry is damaged, or its shard or external file is missing, too short or outside the
    /// allowed folders. With [`Options::checksums`](crate::Options::checksums), also if its
    /// checksum is wrong.
    pub fn tensor(&self) -> Result<Tensor<'m>> {
        Loader::new(*self, if self.model.checksums { Access::Verify } else { Access::Load }).load()
    }

    /// How and where the values are stored. Reads none of them, and loads no file from disk.
    ///
    /// # Errors
    ///
    /// As [`tensor`](Self::tensor), but for damage among the values.
    pub fn layout(&self) -> Result<Layout<'m>> {
        let mut loader = Loader::new(*self, Access::Measure);
        let tensor = loader.load()?;
        let (file, offset) = loader.start_of(&tensor);
        Ok(Layout {
            storage: tensor.storage(),
            stored_bytes: tensor.stored_bytes().saturating_add(loader.unloaded_bytes()),
            file: file.and_then(named),
            offset,
            has_checksum: matches!(
                self.record().form,
                Form::Bundle { .. } | Form::SavedSlices | Form::TfRecord
            ),
        })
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

/// How and where the values of an [`Entry`] are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<'m> {
    storage: Storage,
    stored_bytes: u64,
    file: Option<&'m Path>,
    offset: u64,
    has_checksum: bool,
}

impl<'m> Layout<'m> {
    /// The form of the values.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// The bytes that the values take in the files, with any indices and string lengths.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// The file in which the values begin, unless the model is just bytes in memory.
    pub fn file(&self) -> Option<&'m Path> {
        self.file
    }

    /// Where in that file they begin; or where their compressed block does.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether a checksum covers the values. Checkpoints and TFRecords have one; protobufs do not.
    pub fn has_checksum(&self) -> bool {
        self.has_checksum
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
