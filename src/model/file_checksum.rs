//! Checksums that a model declares for whole files.

use std::path::Path;

use super::Model;
use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::io::FileId;

/// A file of external data, and the checksums that an ONNX model's tensors declare for all of it.
///
/// With the feature `sha1`, reading a tensor checks them. See [`Model::declared_checksums`].
#[derive(Clone, Copy)]
pub struct DeclaredChecksums<'m> {
    model: &'m Model,
    file: FileId,
}

impl Model {
    /// Each file that the model declares a checksum for, once.
    ///
    /// # Errors
    ///
    /// If reading them all would pass [`Limit::Work`], because links give one file many names.
    pub fn declared_checksums(&self) -> Result<Vec<DeclaredChecksums<'_>>> {
        let files = self.catalog.files();
        let declaring = files.stored().filter(|&id| !files.declared_checksums(id).is_empty());
        let all = Vec::from_iter(declaring.map(|file| DeclaredChecksums { model: self, file }));
        let total = all.iter().flat_map(DeclaredChecksums::size).fold(0, u64::saturating_add);
        let again = total.saturating_sub(files.size_so_far());
        let checked = self.limits().check(Limit::Work, again, "hashing a file under several names");
        checked.map(|()| all).map_err(|error| self.locate(error))
    }
}

impl<'m> DeclaredChecksums<'m> {
    /// The file, as [`Model::files`] has it.
    pub fn file(&self) -> &'m Path {
        self.model.catalog.files().path(self.file)
    }

    /// What is declared, as it is stored: a SHA-1 in hexadecimal digits, if the writer kept to the
    /// specification. There are several only if tensors disagree.
    pub fn values(&self) -> impl Iterator<Item = &'m [u8]> + use<'m> {
        self.model.catalog.files().declared_checksums(self.file).iter().map(|value| &**value)
    }

    /// The length of the file.
    ///
    /// # Errors
    ///
    /// If it is missing, or lies outside the allowed folders.
    pub fn size(&self) -> Result<u64> {
        Ok(self.model.catalog.files().source(self.file)?.size())
    }

    /// Hashes the file, unless that has been done, and compares.
    #[cfg(feature = "jobs")]
    pub(crate) fn verify(&self) -> Result<()> {
        self.model.catalog.files().verify_declared(self.file)
    }
}

debug_as!(DeclaredChecksums<'_>, |it| file: it.file());
