//! From whatever path a user has to the file that describes the model.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, error};
use crate::source::listing::names_in;
use crate::tf;

/// The `.index`, `.onnx` or `.pb` file that `path` stands for.
pub(super) fn root_file(path: &Path) -> Result<PathBuf> {
    if let Some(root) = tf::locate::root_file(path)? {
        return Ok(root);
    }
    let found = path.metadata().map_err(|cause| Error::io("open the file", cause))?;
    if found.is_dir() { in_folder(path) } else { Ok(path.into()) }
}

fn in_folder(folder: &Path) -> Result<PathBuf> {
    let ends = |name: &OsStr, suffix: &[u8]| name.as_encoded_bytes().ends_with(suffix);
    match &names_in(folder, |name| ends(name, b".index") || ends(name, b".onnx"))?[..] {
        [] => {
            Err(error!(UnknownFormat, "the folder holds no SavedModel, checkpoint or .onnx file"))
        }
        [only] => Ok(folder.join(only)),
        [first, second, ..] => Err(error!(
            Ambiguous,
            "the folder holds several models, such as {} and {}; name one",
            first.display(),
            second.display()
        )),
    }
}
