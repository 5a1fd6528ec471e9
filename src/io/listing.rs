//! What the files in a folder are, and names as bytes, since file names need not be UTF-8.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::tree::Tree;

/// What a file is to the search for a model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It stands for a model.
    Model,
    /// It belongs to a model that another file stands for.
    Part,
    /// It is left of a model, and the text says what is missing.
    Remnant(&'static str),
    /// It counts as a model only if nothing else does.
    Array,
    /// It holds tensors, but is no model.
    Data,
}

/// The files directly in a folder, each with its role if a format knows its name.
pub(crate) struct Roles<'t> {
    pub tree: &'t Tree<'t>,
    pub folder: &'t Path,
    /// Whether the user named this very folder.
    pub is_top: bool,
    pub files: BTreeMap<OsString, Option<Role>>,
}

impl Roles<'_> {
    pub(crate) fn has(&self, name: impl AsRef<Path>) -> bool {
        self.files.contains_key(name.as_ref().as_os_str())
    }

    /// Gives each file the role that `role_of` has for its name, if it has one.
    pub(crate) fn assign(&mut self, role_of: impl Fn(&Self, &Path) -> Option<Role>) {
        let roles = Vec::from_iter(self.files.keys().map(|name| role_of(self, name.as_ref())));
        self.files.values_mut().zip(roles).for_each(|(old, new)| *old = new.or(*old));
    }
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

/// A name as text. A byte that is not UTF-8 becomes `%XX`, so that names stay distinct.
pub(super) fn text_of(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text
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
