//! From whatever path a user has to the file that describes the model.

use std::io;
use std::path::{Path, PathBuf};

use super::search::{self, Search};
use crate::container::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::source::listing;

/// The `.index`, `.onnx` or `.pb` file that `path` stands for. The user may have named its `format`.
pub(super) fn root_file(path: &Path, format: Option<Format>) -> Result<PathBuf> {
    let found = path.metadata();
    let is_folder = found.as_ref().is_ok_and(|found| found.is_dir());
    let is_readable = |file: &Path| search::format_of(file).is_some();
    let by_rules = |format: &Format| format.container().root_file(path, &is_readable).transpose();
    match (Format::ALL.iter().find_map(by_rules).transpose(), found) {
        // That is the way to a file which another of the same name goes before.
        (Ok(Some(_)), _) if format.is_some() && format == search::format_of(path) => {
            Ok(path.into())
        }
        (Ok(Some(root)), _) => Ok(root),
        (Ok(None), _) if is_folder => root_file(&path.join(search::only_model(path)?), format),
        (Ok(None), Ok(_)) => Ok(path.into()),
        (Ok(None), Err(cause)) => Err(not_found(path, cause)),
        (Err(error), _) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Malformed) => {
            let folder = if is_folder { path.into() } else { listing::split(path).0 };
            Err(error.with_advice(Search::near(&folder).describe(&[])))
        }
        (Err(error), _) => Err(error),
    }
}

/// Another model than the one that was named is never opened, but the error names it.
fn not_found(path: &Path, cause: io::Error) -> Error {
    let (folder, name) = listing::split(path);
    Error::io("open the file", cause).with_advice(Search::near(&folder).describe(name))
}
