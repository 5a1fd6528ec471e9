//! The names in a SavedModel's folder.

use std::path::{Path, PathBuf};

use super::file_in;
use crate::base::error::{Result, error};
use crate::io::listing::Role;
use crate::io::tree::Tree;

const ROOTS: [&str; 2] = ["saved_model.pb", "saved_model.pbtxt"];
const CHUNKED: &str = "saved_model.cpb";
/// The prefix of its checkpoint.
pub(crate) const PREFIX: &str = "variables/variables";
pub(crate) const VARIABLES: &str = "variables/variables.index";

pub(crate) fn root_file(tree: &Tree<'_>, folder: &Path) -> Result<Option<PathBuf>> {
    if !tree.is_dir(folder) {
        return Ok(None);
    }
    match ROOTS.into_iter().find_map(|name| file_in(tree, folder, name)) {
        None if file_in(tree, folder, CHUNKED).is_some() => {
            Err(error!(Unsupported, "the SavedModel is in the chunked form, {CHUNKED}"))
        }
        root => Ok(root),
    }
}

pub(crate) fn role(file: &Path) -> Option<Role> {
    if ROOTS.iter().chain(&[CHUNKED]).any(|name| file.ends_with(name)) {
        return Some(Role::Folder);
    }
    file.ends_with(VARIABLES).then_some(Role::Remnant("the variables of a SavedModel"))
}
