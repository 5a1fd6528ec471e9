//! Keeps relative paths leading to the same files while the program changes its working directory.

use std::path::{Path, PathBuf};

/// The working directory of one moment. The default follows the program's.
///
/// Paths are kept as the user wrote them, for messages, and are located only to reach the disk.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Anchor(PathBuf);

impl Anchor {
    /// An anchor for `path`, and for paths that are made from it.
    pub(crate) fn of(path: &Path) -> Self {
        // With no working directory, using a relative path gives the error.
        Self(
            path.is_relative().then(std::env::current_dir).and_then(Result::ok).unwrap_or_default(),
        )
    }

    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        self.0.join(path)
    }
}
