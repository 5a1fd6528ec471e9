//! The folder that holds a model's old files while a save replaces them.

use std::path::{Path, PathBuf};

use super::listing;
use crate::base::error::{Result, error};

/// What the folder's name adds to that of the model's root file, beside which it lies.
pub(crate) const SUFFIX: &str = ".tensorwire-old";
/// How the name of a new file ends until it is put in place.
pub(crate) const PARTIAL: &str = ".partial";

/// Passes on the root file `found` for the path `given`, unless an interrupted save left it.
pub(crate) fn check(given: &Path, found: Result<PathBuf>) -> Result<PathBuf> {
    let root = found.map_err(|error| error.with_advice(advice(given)))?;
    let mut searched = root.ancestors().take_while(|path| !given.starts_with(path));
    let aside = searched.find(|path| ends_with(path, SUFFIX) || ends_with(path, PARTIAL));
    match aside.and_then(|path| advice(path.parent()?)) {
        Some(advice) => Err(error!(Io, "{advice}")),
        None => Ok(root),
    }
}

/// How to get the old model back, if a save was interrupted in the folder `path`, or beside it.
pub(crate) fn advice(path: &Path) -> Option<String> {
    let folder = listing::or_current(if path.is_dir() { path } else { path.parent()? });
    let is_unfinished = |backup: &PathBuf| {
        let root = backup.file_stem().unwrap_or_default();
        ends_with(backup, SUFFIX)
            && backup.join(root).symlink_metadata().is_ok()
            && !folder.join(root).exists()
    };
    let backup = folder.read_dir().ok()?.flatten().map(|it| it.path()).find(is_unfinished)?;
    Some(format!(
        "a save was interrupted, or is just finishing: to get the old model back, move the files \
         in {} into {}, over any that are there",
        backup.display(),
        folder.display()
    ))
}

fn ends_with(path: &Path, suffix: &str) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
}
