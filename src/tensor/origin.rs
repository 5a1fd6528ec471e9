use alloc::string::String;
#[cfg(feature = "std")]
use std::path::PathBuf;

use crate::base::error::Error;

/// What a tensor needs to say where an error is, long after it was decoded.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin<'a> {
    /// The bytes that the tensor lies in.
    pub input: &'a [u8],
    /// Where they start in their file.
    pub start: u64,
    pub name: &'a [u8],
    /// A `&Path` would make every tensor a word longer.
    #[cfg(feature = "std")]
    pub file: Option<&'a PathBuf>,
}

impl<'a> Origin<'a> {
    /// The origin of a tensor that has no name and is in no file.
    #[inline]
    pub(crate) fn bare(input: &'a [u8]) -> Self {
        Self { input, ..Self::default() }
    }

    #[cold]
    pub(crate) fn locate(&self, error: Error) -> Error {
        let name = String::from_utf8_lossy(self.name);
        let error = error.within_from(self.input, self.start).in_tensor(&name);
        #[cfg(feature = "std")]
        if let Some(file) = self.file {
            return error.in_file(file);
        }
        error
    }
}
