//! Checksums of whole files: those that a source has, and those that the model declares.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use super::{FileId, Files};
use crate::base::error::Result;

impl Files {
    /// Checks any checksum of the whole file, and of the root file, which says what it holds.
    #[inline]
    pub(crate) fn verify(&self, id: FileId) -> Result<()> {
        if self.is_verified(id) { Ok(()) } else { self.verify_now(id) }
    }

    #[inline]
    pub(crate) fn is_verified(&self, id: FileId) -> bool {
        self.file(id).is_verified.load(Relaxed)
    }

    #[cold]
    fn verify_now(&self, id: FileId) -> Result<()> {
        if id != FileId::ROOT {
            self.verify(FileId::ROOT)?;
        }
        self.verify_source(id)?;
        #[cfg(feature = "sha1")]
        self.verify_declared(id)?;
        self.file(id).is_verified.store(true, Relaxed);
        Ok(())
    }

    /// As [`Source::verify`](crate::Source::verify).
    pub(crate) fn verify_source(&self, id: FileId) -> Result<()> {
        self.source(id)?.verify().map_err(|cause| self.failed(id, cause))
    }

    /// Notes a checksum of a whole file, and returns whether it is a new one.
    pub(crate) fn declare_checksum(&mut self, id: FileId, checksum: &[u8]) -> bool {
        let known = &mut self.files[id.0 as usize].checksums;
        !known.contains(checksum) && known.insert(checksum.into())
    }

    pub(crate) fn declared_checksums(&self, id: FileId) -> &BTreeSet<Box<[u8]>> {
        &self.file(id).checksums
    }
}
