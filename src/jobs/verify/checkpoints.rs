//! Finds the checkpoints of a training run.

use std::path::{Path, PathBuf};

use crate::io::input::Place;
use crate::{Error, Input, Result, tf};

/// As [`tf::checkpoints`]. `input` is the run's folder, or its state file or a checkpoint in it.
/// A checkpoint that is lost is [damage](crate::Error::is_damage).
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
    let found = match &input.place {
        Place::Store(store) => tf::checkpoints_in(&**store, &folder.to_string_lossy()),
        _ => tf::checkpoints(folder),
    };
    let locate = |error: Error| error.of_needed_file().in_file(folder);
    Ok(found?.into_iter().map(|path| path.map_err(locate)).collect())
}
