use std::path::{Path, PathBuf};

use tensorwire::{ErrorKind, tf};

use crate::{Error, Result};

/// One checkpoint of a training run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    /// What to open; or the prefix, if there is an error.
    pub path: PathBuf,
    /// Why it cannot be opened, if that is known already.
    pub error: Option<Error>,
}

/// As [`tf::checkpoints`]. `path` is the run's folder, or its state file or a checkpoint in it.
pub fn checkpoints(path: &Path) -> Result<Vec<Checkpoint>> {
    let mut index = path.as_os_str().to_owned();
    index.push(".index");
    let is_inside = !path.is_dir() && (path.is_file() || Path::new(&index).is_file());
    let folder = path.parent().filter(|_| is_inside).unwrap_or(path);
    let checkpoint = |found: tensorwire::Result<PathBuf>| match found {
        Ok(path) => Checkpoint { path, error: None },
        Err(error) => {
            let path = error.file().unwrap_or(folder).into();
            let is_lost = error.kind() == ErrorKind::Io;
            let error = if is_lost { Error::MissingFile(error) } else { error.into() };
            Checkpoint { path, error: Some(error) }
        }
    };
    Ok(tf::checkpoints(folder)?.into_iter().map(checkpoint).collect())
}
