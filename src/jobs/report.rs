//! What the reports of all jobs share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::base::text::{LONGEST, prefix};
use crate::graph::Node;
use crate::{Error, ErrorKind};

/// An error in a report. It serializes as its text.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Cause {
    /// The error.
    #[serde(skip)]
    pub error: Error,
    /// Its message. A front end may add the name of its own option that would help.
    pub text: String,
}

impl From<Error> for Cause {
    fn from(error: Error) -> Self {
        Self { text: error.to_string(), error }
    }
}

/// Serde's own way fails on a path that is not UTF-8.
pub(super) fn lossy_path<S: Serializer>(
    path: &Option<impl AsRef<Path>>,
    out: S,
) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.as_ref().to_string_lossy()).serialize(out)
}

/// A name from a file, cut to the length that a report keeps.
pub(super) fn excerpt(text: &str) -> String {
    prefix(text, LONGEST).into()
}

/// A node without a name goes by that of its first output.
pub(super) fn node_name(node: Node<'_>) -> &str {
    if node.name().is_empty() { first_output(node) } else { node.name() }
}

pub(super) fn first_output(node: Node<'_>) -> &str {
    node.outputs().next().map_or("", |output| output.name())
}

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
