//! Maps files into memory.

use std::fs::File;

use memmap2::{Mmap, MmapOptions};

use super::no_memory;
use crate::base::error::{Error, Result};

/// A promise that files do not change while they are mapped.
#[derive(Clone, Copy)]
pub(crate) struct MayMap(());

impl MayMap {
    /// # Safety
    ///
    /// No file that is mapped with this may be written or truncated while the mapping lives.
    #[expect(unsafe_code)]
    pub(crate) unsafe fn promise() -> Self {
        Self(())
    }

    pub(super) fn map(self, file: &File, len: u64) -> Result<Mmap> {
        let len = len.try_into().map_err(|_| no_memory(len))?;
        // SAFETY: whoever made `self` has promised that the file does not change.
        #[expect(unsafe_code)]
        unsafe { MmapOptions::new().len(len).map(file) }.map_err(|e| Error::io("map the file", e))
    }
}
