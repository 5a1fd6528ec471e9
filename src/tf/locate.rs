//! How TensorFlow names the files of a model: prefixes, shards, the state file, `saved_model.pb`.

use alloc::{format, string::String};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::{Error, Excerpt, Result, error};
use crate::source::disk;
use crate::source::listing::names_in;
use crate::tf::checkpoint::state;

/// The root file that TensorFlow's naming rules give for `path`, if they give one.
pub(crate) fn root_file(path: &Path) -> Result<Option<PathBuf>> {
    if let Some((prefix, ..)) = split_shard(path, ".data-") {
        let index = with_suffix(&prefix, ".index");
        let is_lost = path.exists() && !index.exists();
        return if is_lost { Err(no_index(&index)) } else { Ok(Some(index)) };
    }
    match path.metadata() {
        Ok(found) if found.is_dir() => in_folder(path),
        Ok(found) if path.ends_with(STATE) && found.len() <= MAX_STATE_LEN => {
            from_state(path).map(Some)
        }
        Ok(found) if found.len() > 0 => Ok(None),
        _ => Ok(from_prefix(path)),
    }
}

const STATE: &str = "checkpoint";
/// A state file has a line or two for each checkpoint that is kept.
const MAX_STATE_LEN: u64 = 16 << 20;

fn in_folder(folder: &Path) -> Result<Option<PathBuf>> {
    let has = |name| folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_dir());
    if let Some(name) = ["saved_model.pb", "saved_model.pbtxt"].into_iter().find(|&name| has(name))
    {
        Ok(Some(folder.join(name)))
    } else if has("saved_model.cpb") {
        Err(error!(Unsupported, "the SavedModel is in the chunked form, saved_model.cpb"))
    } else if has(STATE) {
        from_state(&folder.join(STATE)).map(Some)
    } else {
        Ok(from_prefix(folder))
    }
}

fn from_state(path: &Path) -> Result<PathBuf> {
    let resolve = || {
        let prefix = state::current_prefix(&disk::read_start(path, MAX_STATE_LEN)?)?;
        // A sharded V1 save names a pattern.
        let first = prefix.replace("-?????-of-", "-00000-of-");
        let named = path.with_file_name(&first);
        let is_v1 = || named.is_file() && named != path;
        from_prefix(&named).or_else(|| is_v1().then(|| named.clone())).ok_or_else(|| {
            error!(Io, "it names the checkpoint \"{}\", which is not beside it", Excerpt(&prefix))
        })
    };
    resolve().map_err(|e| e.in_file(path))
}

/// The index, or the first V1 shard, of a checkpoint prefix.
fn from_prefix(prefix: &Path) -> Option<PathBuf> {
    let index = with_suffix(prefix, ".index");
    if index.symlink_metadata().is_ok() {
        return Some(index);
    }
    let first = with_suffix(Path::new(prefix.file_name()?), "-00000-of-");
    let is_first =
        |name: &OsStr| name.as_encoded_bytes().starts_with(first.as_os_str().as_encoded_bytes());
    let names = names_in(&prefix.with_file_name("."), is_first).ok()?;
    names.first().map(|name| prefix.with_file_name(name))
}

fn no_index(index: &Path) -> Error {
    error!(Io, "this is a checkpoint's data shard, but {} is missing", index.display())
}

/// A prefix often has dots, so a suffix is appended and never replaces an extension.
fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_os_string();
    path.push(suffix);
    path.into()
}

/// Splits `{prefix}{marker}{number}-of-{count}` into the prefix and the count.
fn split_shard(path: &Path, marker: &str) -> Option<(PathBuf, u32)> {
    let (rest, count) = path.file_name()?.to_str()?.rsplit_once("-of-")?;
    let (prefix, number) = rest.rsplit_once(marker)?;
    let is_number = |text: &str| text.len() >= 5 && text.bytes().all(|c| c.is_ascii_digit());
    let count = count.parse().ok().filter(|_| is_number(number) && is_number(count))?;
    Some((path.with_file_name(prefix), count))
}

/// The prefix of the checkpoint whose index has this name.
pub(crate) fn index_prefix(name: &Path) -> &OsStr {
    match (name.extension(), name.to_str()) {
        (_, Some(text)) => text.strip_suffix(".index").unwrap_or(text).as_ref(),
        (Some(_), None) => name.file_stem().unwrap_or_default(),
        (None, None) => name.as_os_str(),
    }
}

/// The names of the other files of the V1 checkpoint that `name` is a shard of.
pub(crate) fn other_v1_shards(name: &Path) -> impl Iterator<Item = PathBuf> {
    let (prefix, count) = split_shard(name, "-").unwrap_or_default();
    let suffixes = (0..count).map(move |i| -> String { format!("-{i:05}-of-{count:05}") });
    suffixes.map(move |suffix| with_suffix(&prefix, &suffix)).filter(move |other| other != name)
}
