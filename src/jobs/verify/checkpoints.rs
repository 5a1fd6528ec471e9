//! Finds the checkpoints of a training run.

use std::path::{Path, PathBuf};

use crate::format::tf::locate::run;
use crate::io::input::Place;
use crate::io::tree::Tree;
use crate::{Input, Result};

/// The root file of each checkpoint of a run, in the order of their steps. `input` is the run's
/// folder, or its state file or a checkpoint in it. One that the state file names but that is gone,
/// or whose shards have no index, is [damage](crate::Error::is_damage) whose file is its prefix.
pub fn checkpoints(input: &Input) -> Result<Vec<Result<PathBuf>>> {
    let path = input.name();
    let mut index = path.as_os_str().to_owned();
    index.push(".index");
    let is_inside = match &input.place {
        Place::Store(store) => {
            [path, index.as_ref()].iter().any(|it| store.open(&it.to_string_lossy()).is_ok())
        }
        _ => !path.is_dir() && (path.is_file() || Path::new(&index).is_file()),
    };
    let folder = path.parent().filter(|_| is_inside).unwrap_or(path);
    let tree =
        if let Place::Store(store) = &input.place { Tree::of(&**store) } else { Tree::default() };
    let found = run::checkpoints(&tree, folder)?.into_iter();
    Ok(found.map(|path| path.map_err(|e| e.of_needed_file().in_file(folder))).collect())
}
