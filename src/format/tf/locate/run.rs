//! Finds every checkpoint of a training run.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::{INDEX, STATE, Shard, current, is_table, no_index};
use crate::base::error::{Error, Result, error};
use crate::format::tf::checkpoint::state;
use crate::io::listing;
use crate::io::tree::{Kind, Tree};

/// Each checkpoint that is gone can cost a pass over the folder, so only so many are looked for.
const MOST_LOST: usize = 1000;

/// The checkpoints in `folder` and those that its state file names, in the order of their steps.
///
/// Each is the path of its root file. One that the state file names but that is gone, or whose
/// shards have no index, is an error whose [`file`](Error::file) is its prefix.
pub(crate) fn checkpoints(tree: &Tree<'_>, folder: &Path) -> Result<Vec<Result<PathBuf>>> {
    let mut found = Checkpoints::default();
    for name in tree.entries(folder).map_err(|e| e.in_file(folder))?.keys() {
        let (name, path) = (name.as_encoded_bytes(), folder.join(name));
        let is_unfinished = memchr::memmem::find(name, b".tempstate").is_some();
        if let Some(shard) = Shard::of_data(name) {
            let index = folder.join(shard.index());
            if tree.find(&index)?.is_none() {
                found.lose(prefix_of(&index), no_index(&index));
            }
        } else if name.ends_with(INDEX.as_bytes()) || !is_unfinished && is_table(tree, &path)? {
            found.add(path);
        }
    }
    let state = folder.join(STATE);
    if tree.find(&state)? == Some(Kind::File) && !is_table(tree, &state)? {
        add_named(tree, &state, &mut found).map_err(|e| e.in_file(&state))?;
    }
    match found.0.is_empty() {
        true => Err(error!(UnknownFormat, "the folder holds no checkpoint").in_file(folder)),
        false => Ok(found.0.into_values().collect()),
    }
}

fn add_named(tree: &Tree<'_>, state: &Path, found: &mut Checkpoints) -> Result<()> {
    let mut named = state::all_prefixes(&current::read_state(tree, state)?);
    named.sort();
    named.dedup();
    let mut lost = 0;
    for named in named {
        let error = match current::resolve(tree, state, &named) {
            Ok(Some(root)) => {
                found.add(root);
                continue;
            }
            Ok(None) => {
                let cause = io::Error::new(io::ErrorKind::NotFound, "it is not there");
                Error::io("open this checkpoint, which the state file names", cause)
            }
            // The checkpoint may be there all the same.
            Err(error) if error.io_kind().is_some() && !error.is_not_found() => return Err(error),
            Err(error) => error,
        };
        let name = named.rsplit(|&c| c == b'/' || c == b'\\').next().unwrap_or_default();
        found.lose(listing::split(state).0.join(listing::path_from(name)), error);
        lost += 1;
        if lost == MOST_LOST {
            break;
        }
    }
    Ok(())
}

/// Checkpoints by their prefix, and by whether they are V1: one prefix can have both kinds.
#[derive(Default)]
struct Checkpoints(BTreeMap<(SortKey, bool), Result<PathBuf>>);

/// A prefix without its final digits, their number, and the whole prefix.
type SortKey = (Vec<u8>, u64, PathBuf);

impl Checkpoints {
    fn add(&mut self, root: PathBuf) {
        let is_v1 = !root.as_os_str().as_encoded_bytes().ends_with(INDEX.as_bytes());
        self.0.entry((order(prefix_of(&root)), is_v1)).or_insert(Ok(root));
    }

    fn lose(&mut self, prefix: PathBuf, error: Error) {
        let error = error.in_file(&prefix);
        self.0.entry((order(prefix), false)).or_insert(Err(error));
    }
}

fn prefix_of(root: &Path) -> PathBuf {
    let path = root.as_os_str().as_encoded_bytes();
    let of_v1 = || Shard::of_v1(path).map(|shard| shard.prefix);
    listing::path_from(path.strip_suffix(INDEX.as_bytes()).or_else(of_v1).unwrap_or(path))
}

/// Puts `ckpt-9` before `ckpt-10`.
fn order(prefix: PathBuf) -> SortKey {
    let text = prefix.as_os_str().as_encoded_bytes();
    let digits = text.iter().rev().take_while(|c| c.is_ascii_digit()).count();
    let (stem, step) = text.split_at(text.len() - digits);
    (stem.into(), String::from_utf8_lossy(step).parse().unwrap_or(0), prefix)
}
