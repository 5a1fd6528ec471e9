//! What a folder holds.

use alloc::vec::Vec;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub(crate) fn names_in(folder: &Path, wanted: impl Fn(&OsStr) -> bool) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().map_err(|e| Error::io("list the folder", e))?;
    // macOS leaves a `._name` beside each file that it copies to another file system.
    let is_fork = |name: &OsStr| name.as_encoded_bytes().starts_with(b"._");
    let names = entries.flatten().map(|entry| entry.file_name());
    let mut names: Vec<PathBuf> =
        names.filter(|n| wanted(n) && !is_fork(n)).map(Into::into).collect();
    names.sort();
    Ok(names)
}
