//! Maps files into memory.

use std::fs::File;

use memmap2::Mmap;

use crate::base::error::{Error, Result};

/// A promise that files do not change while they are mapped.
#[derive(Clone, Copy)]
pub(crate) struct MayMap {
    #[cfg_attr(not(unix), expect(dead_code))]
    read_ahead: bool,
}

impl MayMap {
    /// # Safety
    ///
    /// No file that is mapped with this may be written or truncated while the mapping lives.
    #[expect(unsafe_code)]
    pub(crate) unsafe fn promise(read_ahead: bool) -> Self {
        Self { read_ahead }
    }

    pub(super) fn map(self, file: &File) -> Result<Mmap> {
        // SAFETY: whoever made `self` has promised that the file does not change.
        #[expect(unsafe_code)]
        let mapping = unsafe { Mmap::map(file) }.map_err(|e| Error::io("map the file", e))?;
        #[cfg(unix)]
        if self.read_ahead {
            // Advice that is not taken only costs time.
            _ = mapping.advise(memmap2::Advice::Sequential);
        }
        Ok(mapping)
    }
}
