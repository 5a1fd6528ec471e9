use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::{Error, ErrorKind};

/// Gathers the errors of tensors whose whole file is missing or cannot be opened, so that each
/// such file is told once.
#[derive(Debug, Default)]
pub struct UnreadableFiles(BTreeMap<PathBuf, (Error, u64)>);

impl UnreadableFiles {
    /// Counts `error` and returns `true` if it is about a whole file.
    pub fn add(&mut self, error: &Error) -> bool {
        // The last is a stand-in for the file, such as a Git LFS pointer.
        let kinds = [ErrorKind::Io, ErrorKind::Forbidden, ErrorKind::UnknownFormat];
        let Some(file) = error.file().filter(|_| kinds.contains(&error.kind())) else {
            return false;
        };
        self.0.entry(file.into()).or_insert_with(|| (error.clone(), 0)).1 += 1;
        true
    }

    /// For each file, the error of its first tensor and the number of its tensors.
    pub fn iter(&self) -> impl Iterator<Item = (&Error, u64)> {
        self.0.values().map(|(error, tensors)| (error, *tensors))
    }
}
