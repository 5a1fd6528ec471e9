//! Bytes in memory that know where in a file they belong.

use std::ops::Range;

use super::outline::{CutValues, Stub};
use super::{Outline, Parts};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::io::{Extent, FileId, Source, read_range};

/// A range of a file, or its [`Outline`].
#[derive(Clone, Copy)]
pub(crate) struct FileBytes<'a> {
    pub bytes: &'a [u8],
    file: FileId,
    /// Where the bytes start in the file.
    start: u64,
    stubs: &'a [Stub],
    /// The file, from which stubs are made whole.
    source: Option<&'a dyn Source>,
}

impl<'a> FileBytes<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], file: FileId, start: u64) -> Self {
        Self { bytes, file, start, stubs: &[], source: None }
    }

    /// The outline of the message at `start` in the root file, which is `source`.
    pub(crate) fn outline(outline: &'a Outline, start: u64, source: &'a dyn Source) -> Self {
        let Outline { bytes, stubs } = outline;
        Self { bytes, file: FileId::ROOT, start, stubs, source: Some(source) }
    }

    /// The root file if it is in memory, or else its outline if it has one.
    #[inline]
    pub(crate) fn root(source: &'a dyn Source, outline: Option<&'a Outline>) -> Self {
        match outline {
            Some(outline) => Self::outline(outline, 0, source),
            None => Self::new(source.in_memory().unwrap_or_default(), FileId::ROOT, 0),
        }
    }

    /// Where `inner`, which lies in these bytes, starts in the file.
    #[inline]
    pub(crate) fn offset_of(&self, inner: &[u8]) -> u64 {
        self.offset_at(self.position_of(inner))
    }

    /// Where `inner` lies in the file. That of a stub is the whole leaf's.
    #[inline]
    pub(crate) fn extent_of(&self, inner: &[u8]) -> Extent {
        let position = self.position_of(inner);
        let (offset, end) = (self.offset_at(position), self.offset_at(position + inner.len()));
        Extent { file: self.file, offset, len: end - offset }
    }

    /// Where each part of a message lies in the file. An absent message has one empty part.
    #[inline]
    pub(crate) fn extents_of(&self, message: &Parts<'_>) -> impl Iterator<Item = Extent> {
        let later = message.later().iter().map(|part| part.rest());
        std::iter::once(message.first()).chain(later).map(|part| self.extent_of(part))
    }

    /// Turns the address of a fault in these bytes into its offset in the file.
    #[cold]
    pub(crate) fn locate(&self, error: Error) -> Error {
        match error.position_in(self.bytes) {
            Some(position) => error.at_offset(self.offset_at(position)),
            None => error,
        }
    }

    /// A range of the file, if all of it is here.
    #[inline]
    pub(crate) fn get(&self, range: Range<u64>) -> Option<&'a [u8]> {
        let earlier = self.stubs.partition_point(|stub| stub.original.start < range.end);
        let start = match self.stubs[..earlier].last() {
            Some(stub) => range.start.checked_sub(stub.original.end)? + stub.at.end as u64,
            None => range.start.checked_sub(self.start)?,
        };
        crate::io::slice(self.bytes, start..start + (range.end - range.start))
    }

    /// The one field of values that was left out of a leaf, and where it is.
    #[inline]
    pub(crate) fn cut_values(&self, leaf: &Parts<'_>) -> Option<(CutValues, Extent)> {
        let values = self.stub(leaf.first())?.values.filter(|_| leaf.later().is_empty())?;
        Some((values, Extent { file: self.file, offset: values.offset, len: values.len }))
    }

    /// Calls `scan` with a leaf and the bytes that it lies in, reading it for the
    /// occasion if it is a stub.
    #[inline]
    pub(crate) fn with_whole<R>(
        &self,
        leaf: &Parts<'_>,
        limits: &Limits,
        scan: impl FnOnce(&Parts<'_>, &FileBytes<'_>) -> Result<R>,
    ) -> Result<R> {
        let has_stub = || leaf.iter().any(|part| self.stub(part.rest()).is_some());
        let Some(source) = self.source.filter(|_| has_stub()) else { return scan(leaf, self) };
        let extents: Vec<_> = self.extents_of(leaf).collect();
        let (start, end) = (extents[0].offset, extents[extents.len() - 1].end());
        let (bytes, mut whole) = (read_range(source, start..end)?, Parts::default());
        for (part, extent) in leaf.iter().zip(extents) {
            let bytes = &bytes[(extent.offset - start) as usize..][..extent.len as usize];
            whole.push(part.at_same_depth(bytes), limits)?;
        }
        let file_bytes = FileBytes::new(&bytes, self.file, start);
        scan(&whole, &file_bytes).map_err(|error| file_bytes.locate(error))
    }

    #[inline]
    fn stub(&self, message: &[u8]) -> Option<&'a Stub> {
        let position = self.position_of(message);
        let stub = self.stub_from(position)?;
        (stub.at == (position..position + message.len())).then_some(stub)
    }

    /// The last stub that starts at `position` or before.
    #[inline]
    fn stub_from(&self, position: usize) -> Option<&'a Stub> {
        self.stubs[..self.stubs.partition_point(|stub| stub.at.start <= position)].last()
    }

    /// An empty slice may point anywhere.
    #[inline]
    fn position_of(&self, inner: &[u8]) -> usize {
        inner.as_ptr().addr().saturating_sub(self.bytes.as_ptr().addr()).min(self.bytes.len())
    }

    #[inline]
    fn offset_at(&self, position: usize) -> u64 {
        match self.stub_from(position) {
            None => self.start + position as u64,
            Some(stub) if position < stub.at.end => stub.original.start,
            Some(stub) => stub.original.end + (position - stub.at.end) as u64,
        }
    }
}
