//! How TensorFlow names the files of a model: prefixes, shards, the state file, `saved_model.pb`.

mod current;
pub(crate) mod run;
mod shard;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use self::shard::Shard;
pub(crate) use self::shard::resembles_data;
use super::checkpoint::table;
use crate::base::error::{Error, Result, error};
use crate::io::listing::{self, Role, Roles};
use crate::io::tree::{Kind, Tree};

pub(crate) const STATE: &str = "checkpoint";
const INDEX: &str = ".index";
pub(crate) const SAVED_MODEL: &str = "saved_model.pb";
/// The prefix of a SavedModel's checkpoint, and its index.
pub(crate) const VARIABLES_PREFIX: &str = "variables/variables";
pub(crate) const VARIABLES: &str = "variables/variables.index";

/// The index or V1 file of the checkpoint that `path` stands for, if it stands for one.
/// `is_readable` tells whether any format claims a file.
pub(crate) fn root_file(
    tree: &Tree<'_>,
    path: &Path,
    is_readable: &dyn Fn(&Path) -> Result<bool>,
) -> Result<Option<PathBuf>> {
    let ((folder, name), found) = (listing::split(path), tree.find(path)?);
    if found == Some(Kind::Folder) {
        // A folder may have the name of a prefix, which then counts unless TensorFlow saved into it.
        let entries = tree.entries(path)?;
        let has_save = [STATE, SAVED_MODEL].iter().any(|it| entries.contains_key(OsStr::new(it)));
        return if has_save || name.is_empty() { Ok(None) } else { index_of(tree, path) };
    }
    if let Some(shard) = Shard::of_data(name) {
        let index = folder.join(shard.index());
        return match tree.find(&index)? {
            None if found.is_some() => Err(no_index(&index)),
            kind => Ok(kind.map(|_| index)),
        };
    }
    if found.is_some() && name == STATE.as_bytes() {
        return current::root(tree, path).map(Some);
    }
    if found.is_none() || tree.file(path)?.is_none_or(|file| file.size() == 0) {
        return from_prefix(tree, path);
    }
    let prefix = memchr::memmem::rfind(name, b".data").map(|end| listing::path_from(&name[..end]));
    let has_index = |prefix| Ok::<_, Error>(index_of(tree, &folder.join(prefix))?.is_some());
    if (resembles_data(name) || prefix.map_or(Ok(false), has_index)?) && !is_readable(path)? {
        return Err(error!(
            Io,
            "this is named like a checkpoint's shard, but must be called PREFIX.data-N-of-N to be read"
        ));
    }
    // V2 goes before an older V1 file of the same name, but not before another kind of model.
    let Some(index) = index_of(tree, path)? else { return Ok(None) };
    Ok((is_table(tree, &index)? && (is_table(tree, path)? || !is_readable(path)?)).then_some(index))
}

/// The index of a prefix, else a file of the V1 checkpoint that it is the prefix or a pattern of.
fn from_prefix(tree: &Tree<'_>, prefix: &Path) -> Result<Option<PathBuf>> {
    if let Some(index) = index_of(tree, prefix)? {
        return Ok(Some(index));
    }
    let (folder, prefix) = listing::split(prefix);
    let literal = prefix.split(|c| b"?*".contains(c)).next().unwrap_or_default();
    let (entries, mut first) = (tree.entries_if_any(&folder)?, None::<&OsString>);
    let names = entries.range(listing::path_from(literal).into_os_string()..).map(|(name, _)| name);
    for name in names.take_while(|name| name.as_encoded_bytes().starts_with(literal)) {
        let bytes = name.as_encoded_bytes();
        if let Some(shard) = Shard::of_data(bytes).filter(|shard| shard.prefix == prefix) {
            return Err(no_index(&folder.join(shard.index())));
        }
        let shard = Shard::of_v1(bytes);
        let is_named = shard.is_some_and(|shard| shard.prefix == prefix)
            || shard::matches(prefix, bytes) && !bytes.ends_with(INDEX.as_bytes());
        let known = first.and_then(|first| Shard::of_v1(first.as_encoded_bytes()));
        let is_known = known.zip(shard).is_some_and(|(known, shard)| known.is_of_same_save(shard));
        if is_named
            && !is_known
            && is_table(tree, &folder.join(name))?
            && let Some(other) = first.replace(name)
        {
            let (a, b) = (other.display(), name.display());
            return Err(error!(
                Ambiguous,
                "this fits several checkpoints, such as {a} and {b}; name one"
            ));
        }
    }
    Ok(first.map(|name| folder.join(name)))
}

/// A prefix often has dots, so the suffix is appended and never replaces an extension.
fn index_of(tree: &Tree<'_>, prefix: &Path) -> Result<Option<PathBuf>> {
    let mut index = prefix.to_owned();
    index.as_mut_os_string().push(INDEX);
    Ok(tree.find(&index)?.map(|_| index))
}

/// Whether a file is an index, or a file of a V1 checkpoint.
fn is_table(tree: &Tree<'_>, path: &Path) -> Result<bool> {
    tree.file(path)?
        .map_or(Ok(false), |file| table::has_footer(&*file).map_err(|e| e.in_file(path)))
}

fn no_index(index: &Path) -> Error {
    error!(Io, "the checkpoint has a data shard, but {} is missing", index.display())
}

/// What the name of a file says, given the others in its folder.
pub(crate) fn role(roles: &Roles<'_>, file: &Path) -> Option<Role> {
    let name = file.as_os_str().as_encoded_bytes();
    let unless = |is_part: bool, role| Some(if is_part { Role::Part } else { role });
    let contains = |text: &str| memchr::memmem::find(name, text.as_bytes()).is_some();
    if let Some(shard) = Shard::of_data(name) {
        let is_part = roles.has(STATE) || !shard.is_first_without_index(|name| roles.has(name));
        return unless(is_part, Role::Remnant("a shard without its .index"));
    }
    match file.to_str().unwrap_or_default() {
        STATE => Some(Role::Model),
        "saved_model.pbtxt" => unless(roles.has(SAVED_MODEL), Role::Model),
        "saved_model.cpb" => {
            unless(roles.has(SAVED_MODEL), Role::Remnant("a SavedModel in the chunked form"))
        }
        "fingerprint.pb" | "keras_metadata.pb" => Some(Role::Part),
        _ if !roles.is_top && roles.folder.join(file).ends_with(VARIABLES) => {
            Some(Role::Remnant("the variables of a SavedModel"))
        }
        _ if name.ends_with(INDEX.as_bytes()) => unless(roles.has(STATE), Role::Model),
        _ if contains(".tfevents") || contains(".tfrecord") => Some(Role::Data),
        _ => Shard::of_v1(name)?.previous().filter(|name| roles.has(name)).map(|_| Role::Part),
    }
}

/// Names the files beside an `index` that may be its missing shards under other names.
pub(crate) fn stray_shards(index: &Path) -> Option<String> {
    let (folder, name) = listing::split(index);
    let names = Tree::default().entries(&folder).ok()?;
    let prefix = index_prefix(&listing::path_from(name));
    let is_stray = |name: &&OsString| match Shard::of_data(name.as_encoded_bytes()) {
        Some(shard) => shard.is_first_without_index(|name| names.contains_key(name.as_os_str())),
        None => {
            let suffix = name.as_encoded_bytes().strip_prefix(prefix.as_encoded_bytes());
            suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(b".data"))
                || resembles_data(name.as_encoded_bytes())
        }
    };
    let others = names.keys().filter(|other| other.as_encoded_bytes() != name);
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
