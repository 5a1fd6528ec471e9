//! What a folder holds, and names as bytes, since neither prefixes nor file names need be UTF-8.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};

/// What a format's naming rules say of a file in a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It makes its whole folder one model.
    Folder,
    /// It is the root file of a model.
    Root,
    /// It is the root file of weights with no graph, which often lie beside their model.
    #[cfg_attr(not(feature = "safetensors"), expect(dead_code))]
    Weights,
    /// It belongs to a model that another file stands for.
    Part,
    /// It is left of a model, and the text says what is missing.
    Remnant(&'static str),
}

/// The names in a folder, sorted.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<OsString>> {
    let entries = or_current(folder).read_dir().map_err(|e| Error::io("list the folder", e))?;
    let names = entries.flatten().map(|entry| entry.file_name());
    let mut names: Vec<OsString> = names.filter(|name| !is_fork(name)).collect();
    names.sort();
    Ok(names)
}

/// macOS leaves a `._name` beside each file that it copies to another file system.
pub(super) fn is_fork(name: &OsString) -> bool {
    name.as_encoded_bytes().starts_with(b"._")
}

/// Whether `path` lies in `folder`, with all links resolved.
pub(super) fn is_inside(path: &Path, folder: &Path) -> bool {
    let (path, folder) = (or_current(path).canonicalize(), or_current(folder).canonicalize());
    path.is_ok_and(|path| folder.is_ok_and(|folder| path.starts_with(folder)))
}

/// The folder of a bare file name is the empty path, which the system does not take.
pub(super) fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// The folder of `path`, and the bytes after it. These are empty if it ends in a separator.
pub(crate) fn split(path: &Path) -> (PathBuf, &[u8]) {
    let bytes = path.as_os_str().as_encoded_bytes();
    let separator = bytes.iter().rposition(|&byte| std::path::is_separator(byte.into()));
    let (folder, name) = bytes.split_at(separator.map_or(0, |at| at + 1));
    (path_from(folder), name)
}

/// The path that these bytes spell. Only Unix has paths that are not Unicode.
pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// `a, b and c` for a message, with a count in place of a long tail.
pub(crate) fn enumerate(items: &[impl Display]) -> String {
    const SHOWN: usize = 10;
    let (shown, rest) = items.split_at(items.len().min(SHOWN));
    let mut words: Vec<String> = shown.iter().map(|item| format!("{item}")).collect();
    words.extend((!rest.is_empty()).then(|| format!("{} more", rest.len())));
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} and {last}", words.join(", ")) }
}
