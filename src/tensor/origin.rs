use alloc::string::String;
#[cfg(feature = "std")]
use std::path::Path;

use crate::error::Error;

/// What a tensor needs to say where an error is, long after it was decoded.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin<'a> {
    /// The whole file or slice, from which offsets count.
    pub input: &'a [u8],
    pub name: &'a [u8],
    #[cfg(feature = "std")]
    pub file: Option<&'a Path>,
}

impl<'a> Origin<'a> {
    /// The origin of a tensor that has no name and is in no file.
    #[inline]
    pub(crate) fn bare(input: &'a [u8]) -> Self {
        Self { input, ..Self::default() }
    }

    #[cold]
    pub(crate) fn locate(&self, error: Error) -> Error {
        let error = error.within(self.input).in_tensor(&String::from_utf8_lossy(self.name));
        #[cfg(feature = "std")]
        if let Some(file) = self.file {
            return error.in_file(file);
        }
        error
    }
}
