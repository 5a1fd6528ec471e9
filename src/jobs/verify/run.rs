use std::path::{Path, PathBuf};

use crate::io::input::Place;
use crate::{Error, Input, Result, tf};

/// One checkpoint of a training run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    /// What to open; or the prefix, if there is an error.
    pub path: PathBuf,
    /// Why it cannot be opened, if that is known already.
    pub error: Option<Error>,
}

/// As [`tf::checkpoints`]. `input` is the run's folder, or its state file or a checkpoint in it.
pub fn checkpoints(input: &Input) -> Result<Vec<Checkpoint>> {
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
    let checkpoint = |found: crate::Result<PathBuf>| match found {
        Ok(path) => Checkpoint { path, error: None },
        Err(error) => {
            let path = error.file().unwrap_or(folder).into();
            Checkpoint { path, error: Some(error.of_needed_file()) }
        }
    };
    let found = match &input.place {
        Place::Store(store) => tf::checkpoints_in(&**store, &folder.to_string_lossy()),
        _ => tf::checkpoints(folder),
    };
    Ok(found?.into_iter().map(checkpoint).collect())
}
