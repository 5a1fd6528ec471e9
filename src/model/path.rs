//! From whatever path a user has to the file that describes the model.

use alloc::{format, string::String, vec::Vec};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::{Error, Excerpt, Result, error};
use crate::source::disk;
use crate::tf::checkpoint::state;

/// The `.index`, `.onnx` or `.pb` file that `path` stands for.
pub(super) fn root_file(path: &Path) -> Result<PathBuf> {
    if let Some((prefix, ..)) = split_shard(path, ".data-") {
        let index = with_suffix(&prefix, ".index");
        return if path.exists() && !index.exists() { Err(no_index(&index)) } else { Ok(index) };
    }
    match path.metadata() {
        Ok(found) if found.is_dir() => in_folder(path).or_else(|e| from_prefix(path).ok_or(e)),
        Ok(found) if path.ends_with(STATE) && found.len() <= MAX_STATE_LEN => from_state(path),
        Ok(found) if found.len() > 0 => Ok(path.into()),
        Ok(_) => Ok(from_prefix(path).unwrap_or_else(|| path.into())),
        Err(cause) => from_prefix(path).ok_or_else(|| Error::io("open the file", cause)),
    }
}

const STATE: &str = "checkpoint";
/// A state file has a line or two for each checkpoint that is kept.
const MAX_STATE_LEN: u64 = 16 << 20;

fn in_folder(folder: &Path) -> Result<PathBuf> {
    let has = |name| folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_dir());
    if has("saved_model.pb") {
        return Ok(folder.join("saved_model.pb"));
    } else if has("saved_model.pbtxt") {
        return Ok(folder.join("saved_model.pbtxt"));
    } else if has("saved_model.cpb") {
        return Err(error!(Unsupported, "the SavedModel is in the chunked form, saved_model.cpb"));
    } else if has(STATE) {
        return from_state(&folder.join(STATE));
    }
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

fn names_in(folder: &Path, wanted: impl Fn(&OsStr) -> bool) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().map_err(|e| Error::io("list the folder", e))?;
    // macOS leaves a `._name` beside each file that it copies to another file system.
    let is_fork = |name: &OsStr| name.as_encoded_bytes().starts_with(b"._");
    let names = entries.flatten().map(|entry| entry.file_name());
    let mut names: Vec<PathBuf> =
        names.filter(|n| wanted(n) && !is_fork(n)).map(Into::into).collect();
    names.sort();
    Ok(names)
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
pub(super) fn index_prefix(name: &Path) -> &OsStr {
    match (name.extension(), name.to_str()) {
        (_, Some(text)) => text.strip_suffix(".index").unwrap_or(text).as_ref(),
        (Some(_), None) => name.file_stem().unwrap_or_default(),
        (None, None) => name.as_os_str(),
    }
}

/// The names of the other files of the V1 checkpoint that `name` is a shard of.
pub(super) fn other_v1_shards(name: &Path) -> impl Iterator<Item = PathBuf> {
    let (prefix, count) = split_shard(name, "-").unwrap_or_default();
    let suffixes = (0..count).map(move |i| -> String { format!("-{i:05}-of-{count:05}") });
    suffixes.map(move |suffix| with_suffix(&prefix, &suffix)).filter(move |other| other != name)
}
