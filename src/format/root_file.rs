//! From whatever path a user has to the file that describes the model.

use std::path::{Path, PathBuf};

use super::Format;
use super::search::{self, Search};
use crate::base::error::{ErrorKind, Result};
use crate::io::listing;
use crate::io::tree::{Kind, Tree};

/// The `.index`, `.onnx` or `.pb` file that `path` stands for. The user may have named its `format`.
pub(crate) fn root_file(tree: &Tree<'_>, path: &Path, format: Option<Format>) -> Result<PathBuf> {
    let found = tree.kind(path);
    let is_readable = |file: &Path| search::format_of(tree, file).is_some();
    let by_rules = |it: &Format| it.container().root_file(tree, path, &is_readable).transpose();
    match (Format::ALL.iter().find_map(by_rules).transpose(), found) {
        // That is the way to a file which another of the same name goes before.
        (Ok(Some(_)), Ok(Kind::File))
            if format.is_some() && format == search::format_of(tree, path) =>
        {
            Ok(path.into())
        }
        (Ok(Some(root)), _) => Ok(root),
        (Ok(None), Ok(Kind::Folder)) => {
            root_file(tree, &path.join(search::only_model(tree, path)?), format)
        }
        (Ok(None), Ok(Kind::File)) => Ok(path.into()),
        // Another model than the one that was named is never opened, but the error names it.
        (Ok(None), Err(error)) => {
            let (folder, name) = listing::split(path);
            Err(error.with_advice(Search::near(tree, &folder).describe(name)))
        }
        (Err(error), found) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Malformed) => {
            let folder =
                if let Ok(Kind::Folder) = found { path.into() } else { listing::split(path).0 };
            Err(error.with_advice(Search::near(tree, &folder).describe(&[])))
        }
        (Err(error), _) => Err(error),
    }
}
