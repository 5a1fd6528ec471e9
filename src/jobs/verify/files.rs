//! Checks the SHA-1 that an ONNX model may declare for each file of external data.

use std::collections::HashSet;
use std::path::PathBuf;

use sha1::{Digest, Sha1};

use super::{Status, Summary};
use crate::base::error::error;
use crate::base::text::Name;
use crate::jobs::pass;
use crate::{DeclaredChecksums, Model, Progress, Result, Selection};

/// A file that does not have its declared SHA-1, or could not be hashed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {reason}", file.display())]
#[non_exhaustive]
pub struct FileProblem {
    /// The file.
    pub file: PathBuf,
    /// [`Status::Damaged`] or [`Status::Unchecked`].
    pub status: Status,
    reason: String,
}

/// Hashes each file that has a checksum and holds any of `items`.
pub(super) fn check<'m>(
    model: &'m Model,
    items: impl Iterator<Item = Selection<'m>>,
    progress: &dyn Progress,
    summary: &mut Summary,
) -> Result<()> {
    let declared = model.declared_checksums()?;
    if declared.is_empty() {
        return Ok(());
    }
    let ranges = items.flat_map(|item| item.entry().ranges().unwrap_or_default());
    let wanted: HashSet<_> = ranges.filter_map(|range| range.file()).collect();
    // The tensors of a file that cannot be opened say so themselves.
    let files = declared.iter().filter(|file| wanted.contains(file.file()) && file.size().is_ok());
    let size = |file: &&DeclaredChecksums<'_>| file.size().unwrap_or(0);
    pass::run(
        progress,
        "hashing",
        files,
        size,
        |file| judge(file),
        |_, problem| {
            summary.add_file(problem);
            Ok(())
        },
    )
}

/// Fails on the first file that does not have its declared checksum.
pub(crate) fn check_declared_checksums(model: &Model, progress: &dyn Progress) -> Result<()> {
    let declared = model.declared_checksums()?;
    let size = |file: &&DeclaredChecksums<'_>| file.size().unwrap_or(0);
    pass::run(
        progress,
        "hashing",
        declared.iter(),
        size,
        |file| judge(file),
        |_, problem| {
            problem.map_or(Ok(()), |problem| {
                Err(error!(Checksum, "{}", problem.reason).in_file(&problem.file))
            })
        },
    )
}

fn judge(file: &DeclaredChecksums<'_>) -> Option<FileProblem> {
    let (status, reason) = match sha1(file) {
        Ok(actual) => {
            let other =
                file.values().find(|value| !value.eq_ignore_ascii_case(actual.as_bytes()))?;
            let other = Name(&String::from_utf8_lossy(other));
            (
                Status::Damaged,
                format!("the file's SHA-1 is {actual}, but the model declares {other}"),
            )
        }
        Err(cause) => (Status::Unchecked, format!("no SHA-1: {cause}")),
    };
    Some(FileProblem { file: file.file().into(), status, reason })
}

fn sha1(file: &DeclaredChecksums<'_>) -> crate::Result<String> {
    let mut hasher = Sha1::new();
    file.read(|chunk| hasher.update(chunk))?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
