//! Places in the files of a model.

use std::ops::Range;

/// The root file, another file, or a decompressed block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileId(pub(super) u32);

impl FileId {
    pub(crate) const ROOT: Self = Self(0);
}

/// A range of a file, not yet checked against the file's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Extent {
    pub file: FileId,
    pub offset: u64,
    pub len: u64,
}

impl Extent {
    pub(crate) const NOTHING: Self = Self { file: FileId::ROOT, offset: 0, len: 0 };

    #[inline]
    pub(crate) fn end(self) -> u64 {
        self.offset.saturating_add(self.len)
    }

    #[inline]
    pub(crate) fn range(self) -> Range<u64> {
        self.offset..self.end()
    }
}
