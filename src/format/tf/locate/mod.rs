//! How TensorFlow names the files of a model: prefixes, shards, the state file, `saved_model.pb`.

mod current;
mod run;
pub(crate) mod saved_model;
mod shard;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use self::run::{checkpoints, checkpoints_in};
use self::shard::Shard;
use super::checkpoint::table;
use crate::base::error::{Error, Result, error};
use crate::io::listing::{self, Role};
use crate::io::tree::{Kind, Tree};

const STATE: &str = "checkpoint";
const INDEX: &str = ".index";

/// The index or V1 file of the checkpoint that `path` stands for, if it stands for one.
pub(crate) fn root_file(
    tree: &Tree<'_>,
    path: &Path,
    is_readable: &dyn Fn(&Path) -> bool,
) -> Result<Option<PathBuf>> {
    let (folder, name) = listing::split(path);
    let found = tree.kind(path).ok();
    if found == Some(Kind::Folder) {
        return match file_in(tree, path, STATE).map(|state| current::root(tree, &state)).transpose()
        {
            Ok(Some(root)) => Ok(Some(root)),
            other => index_of(tree, path).map_or(other, |index| Ok(Some(index))),
        };
    }
    if let Some(shard) = Shard::of_data(name) {
        let index = folder.join(shard.index());
        return match found.is_some() && !tree.is_entry(&index) {
            true => Err(no_index(&index)),
            false => Ok(tree.is_entry(&index).then_some(index)),
        };
    }
    match found {
        Some(_) if name == STATE.as_bytes() => current::root(tree, path).map(Some),
        Some(_) if shard::resembles_data(name) && !is_readable(path) => Err(error!(
            Io,
            "this is named like a checkpoint's shard, but must be called PREFIX.data-N-of-N to be read"
        )),
        // V2 goes before an older V1 file of the same name, but not before another kind of model.
        Some(_) if tree.size(path) > 0 => {
            let index = index_of(tree, path).filter(|index| is_table(tree, index));
            Ok(index.filter(|_| is_table(tree, path) || !is_readable(path)))
        }
        _ => from_prefix(tree, path),
    }
}

fn file_in(tree: &Tree<'_>, folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(name)).filter(|path| tree.is_entry(path) && !tree.is_dir(path))
}

/// The index of a prefix, else a file of the V1 checkpoint that it is the prefix or a pattern of.
fn from_prefix(tree: &Tree<'_>, prefix: &Path) -> Result<Option<PathBuf>> {
    if let Some(index) = index_of(tree, prefix) {
        return Ok(Some(index));
    }
    let (folder, prefix) = listing::split(prefix);
    let names = tree.names_in(&folder).unwrap_or_default();
    let mut roots: Vec<&OsString> = Vec::new();
    for name in &names {
        let (bytes, path) = (name.as_encoded_bytes(), folder.join(name));
        if let Some(shard) = Shard::of_data(bytes).filter(|shard| shard.prefix == prefix) {
            return Err(no_index(&folder.join(shard.index())));
        }
        let shard = Shard::of_v1(bytes);
        let is_named = shard.is_some_and(|shard| shard.prefix == prefix)
            || shard::matches(prefix, bytes) && !bytes.ends_with(INDEX.as_bytes());
        let is_known = |root: &&OsString| {
            let known = Shard::of_v1(root.as_encoded_bytes());
            known.zip(shard).is_some_and(|(known, shard)| known.is_of_same_save(shard))
        };
        if is_named && roots.len() < 2 && !roots.iter().any(is_known) && is_table(tree, &path) {
            roots.push(name);
        }
    }
    match roots[..] {
        [first, second] => Err(error!(
            Ambiguous,
            "this fits several checkpoints, such as {} and {}; name one",
            first.display(),
            second.display()
        )),
        _ => Ok(roots.first().map(|name| folder.join(name))),
    }
}

/// A prefix often has dots, so the suffix is appended and never replaces an extension.
fn index_of(tree: &Tree<'_>, prefix: &Path) -> Option<PathBuf> {
    let mut index = prefix.as_os_str().to_os_string();
    index.push(INDEX);
    Some(PathBuf::from(index)).filter(|index| tree.is_entry(index))
}

/// Whether a file is an index, or a file of a V1 checkpoint.
fn is_table(tree: &Tree<'_>, path: &Path) -> bool {
    tree.open(path).is_ok_and(|file| table::has_footer(&*file).unwrap_or(false))
}

fn no_index(index: &Path) -> Error {
    error!(Io, "the checkpoint has a data shard, but {} is missing", index.display())
}

/// What the name of `file` says, given the sorted `names` in its folder.
pub(crate) fn role(file: &Path, names: &[OsString]) -> Option<Role> {
    let has = |name: &Path| names.binary_search_by(|other| (**other).cmp(name.as_os_str())).is_ok();
    let name = file.file_name()?.as_encoded_bytes();
    if name == STATE.as_bytes() {
        Some(Role::Folder)
    } else if name.ends_with(INDEX.as_bytes()) {
        Some(Role::Root)
    } else if let Some(shard) = Shard::of_data(name) {
        let is_lost = !has(&shard.index()) && !shard.previous().is_some_and(|name| has(&name));
        Some(if is_lost { Role::Remnant("a shard without its .index") } else { Role::Part })
    } else {
        Shard::of_v1(name)?.previous().filter(|name| has(name)).map(|_| Role::Part)
    }
}

/// Names the files beside an `index` that may be its missing shards under other names.
pub(crate) fn stray_shards(index: &Path) -> Option<String> {
    let (folder, name) = listing::split(index);
    let names = listing::names_in(&folder).ok()?;
    let prefix = index_prefix(&listing::path_from(name));
    let is_stray = |name: &&OsString| match Shard::of_data(name.as_encoded_bytes()) {
        Some(_) => role(name.as_ref(), &names) != Some(Role::Part),
        None => {
            let suffix = name.as_encoded_bytes().strip_prefix(prefix.as_encoded_bytes());
            suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(b".data"))
                || shard::resembles_data(name.as_encoded_bytes())
        }
    };
    let others = names.iter().filter(|other| other.as_encoded_bytes() != name);
    let strays: Vec<_> = others.filter(is_stray).map(|name| name.display()).collect();
    let strays = listing::enumerate(&strays);
    (!strays.is_empty()).then(|| {
        format!("the folder has {strays}: if that is it, rename so that PREFIX.index has its PREFIX.data-N-of-N")
    })
}

/// The prefix of the checkpoint whose index has this name.
pub(crate) fn index_prefix(name: &Path) -> OsString {
    let name = name.as_os_str().as_encoded_bytes();
    listing::path_from(name.strip_suffix(INDEX.as_bytes()).unwrap_or(name)).into()
}

/// The names of the other files of the V1 checkpoint that `name` is a shard of.
pub(crate) fn other_v1_shards(name: &Path) -> impl Iterator<Item = PathBuf> {
    let shard = Shard::of_v1(name.as_os_str().as_encoded_bytes());
    shard.into_iter().flat_map(Shard::others)
}
