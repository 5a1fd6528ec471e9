//! Follows the path in a state file, without leaving the file's folder.

use std::path::{Component, Path, PathBuf};

use super::{from_prefix, index_of, is_table};
use crate::base::error::{Excerpt, Result, error};
use crate::format::tf::checkpoint::state;
use crate::io::tree::{Kind, Tree};
use crate::io::{head, listing, relative};

/// A state file has a line or two for each checkpoint that is kept.
const MAX_STATE_LEN: u64 = 16 << 20;

/// The root file of the checkpoint that the state file at `path` names.
pub(super) fn root(tree: &Tree<'_>, path: &Path) -> Result<PathBuf> {
    // A model may itself be called `checkpoint`.
    if is_table(tree, path)? || tree.file(path)?.is_some_and(|it| it.size() > MAX_STATE_LEN) {
        return Ok(path.into());
    }
    let follow = || {
        let named = state::current_prefix(&read_state(tree, path)?)?;
        resolve(tree, path, &named)?.ok_or_else(|| {
            let named = Excerpt(&String::from_utf8_lossy(&named));
            error!(Io, "it names the checkpoint \"{named}\", which is not there")
        })
    };
    follow().map_err(|e| e.in_file(path))
}

pub(super) fn read_state(tree: &Tree<'_>, path: &Path) -> Result<Vec<u8>> {
    Ok(head(&tree.open(path)?, MAX_STATE_LEN)?.into_owned())
}

/// The root file of a checkpoint that the state file at `path` names, if it is there.
pub(super) fn resolve(tree: &Tree<'_>, path: &Path, named: &[u8]) -> Result<Option<PathBuf>> {
    if named.len() > relative::LONGEST {
        return Err(error!(Malformed, "model_checkpoint_path is too long for a path"));
    }
    // On Unix a backslash may be part of a name, but more often the file is from Windows.
    let slashed: Vec<u8> = named.iter().map(|&c| if c == b'\\' { b'/' } else { c }).collect();
    match find(tree, path, named)? {
        None if slashed != named => find(tree, path, &slashed),
        found => Ok(found),
    }
}

fn find(tree: &Tree<'_>, state: &Path, named: &[u8]) -> Result<Option<PathBuf>> {
    let folder = listing::split(state).0;
    let (mut found, named) = (None::<PathBuf>, StatePath::parse(named));
    for start in named.starts(tree, &folder) {
        let Some(prefix) = named.under(tree, &folder, start)? else { continue };
        let is_v1 = prefix != state
            && index_of(tree, &prefix)?.is_none()
            && tree.find(&prefix)? == Some(Kind::File);
        let Some(root) = (if is_v1 { Some(prefix) } else { from_prefix(tree, &prefix)? }) else {
            continue;
        };
        if let Some(other) = found.replace(root.clone()) {
            let (first, second) = (other.display(), root.display());
            return Err(error!(Ambiguous, "its path fits both {first} and {second}; name one"));
        }
        // Only a path that was written elsewhere can fit more than one checkpoint.
        if !named.is_foreign {
            break;
        }
    }
    Ok(found)
}

/// The path in a state file, without `.` and `..`.
struct StatePath<'a> {
    folders: Vec<&'a [u8]>,
    /// Empty if the files are called `.index` and so on.
    prefix: &'a [u8],
    is_absolute: bool,
    /// Whether it is absolute, a URL, has a drive, or climbs out.
    is_foreign: bool,
}

impl<'a> StatePath<'a> {
    fn parse(path: &'a [u8]) -> Self {
        let is_absolute = path.starts_with(b"/");
        let mut is_foreign = is_absolute
            || matches!(path, [_, b':', b'/', ..])
            || memchr::memmem::find(path, b"://").is_some();
        let mut folders = Vec::new();
        for part in path.split(|&c| c == b'/') {
            match part {
                b"" | b"." => {}
                b".." => is_foreign |= folders.pop().is_none(),
                _ => folders.push(part),
            }
        }
        // TensorFlow writes "." for a prefix that is the folder itself.
        let is_folder = matches!(path.rsplit(|&c| c == b'/').next(), Some(b"" | b"." | b".."));
        let prefix = if is_folder { None } else { folders.pop() }.unwrap_or_default();
        Self { folders, prefix, is_absolute, is_foreign }
    }

    /// The numbers of leading folders that may stand for `folder` itself.
    fn starts(&self, tree: &Tree<'_>, folder: &Path) -> Vec<usize> {
        let real = tree.real_names(folder);
        let real: Vec<&[u8]> = real.iter().map(|name| name.as_encoded_bytes()).collect();
        let all = 0..=self.folders.len();
        if self.is_absolute && self.folders.starts_with(&real) {
            [real.len()].into()
        } else if self.is_foreign {
            // The folder has moved since, and may have been any folder on the way.
            all.collect()
        } else {
            // Early releases and people write the path from the working directory.
            all.filter(|&start| real.ends_with(&self.folders[..start])).collect()
        }
    }

    /// The prefix, if the folders from `start` on are in `folder`.
    fn under(&self, tree: &Tree<'_>, folder: &Path, start: usize) -> Result<Option<PathBuf>> {
        let inner = listing::path_from(&self.folders[start..].join(&b'/'));
        let relative = inner.join(listing::path_from(self.prefix));
        // Windows finds drives and separators in what are plain names elsewhere.
        let is_plain = relative.components().all(|part| matches!(part, Component::Normal(_)));
        let (parent, _) = listing::split(&folder.join(&relative));
        if !is_plain || parent != folder && tree.find(&parent)? != Some(Kind::Folder) {
            return Ok(None);
        }
        match tree.is_inside(&parent, folder) {
            true => Ok(Some(folder.join(relative))),
            false if self.is_foreign => Ok(None),
            false => Err(error!(
                Forbidden,
                "a link leads out of the folder, so name the checkpoint itself: {}",
                folder.join(relative).display()
            )),
        }
    }
}
