//! Where the files come from that a model names: its shards and its external data.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::folder::Folder;
use super::tree::{Entries, Tree};
use super::{Source, Store};
use crate::base::error::{Error, Result, error};

pub(crate) enum Siblings {
    Disk(Folder),
    /// A store, and the root file's folder in it, with its final `/`.
    Store(Arc<dyn Store>, String),
    Nowhere,
}

impl Siblings {
    pub(crate) fn in_store(store: Arc<dyn Store>, root: &str) -> Self {
        Self::Store(store, root[..root.rfind('/').map_or(0, |slash| slash + 1)].into())
    }

    pub(super) fn is_disk(&self) -> bool {
        matches!(self, Self::Disk(_))
    }

    /// What a folder beside the root file holds, as far as it can be listed.
    pub(crate) fn entries(&self, name: &str) -> Result<Rc<Entries>> {
        match self {
            Self::Disk(folder) => Tree::default().entries_if_any(&folder.join(name.as_ref())),
            Self::Store(store, folder) => {
                Tree::of(&**store).entries_if_any([folder, name].concat().as_ref())
            }
            Self::Nowhere => Ok(Rc::default()),
        }
    }

    pub(super) fn open(&self, name: &Path, keep_open: bool) -> Result<Arc<dyn Source>> {
        let failed = |cause| Error::io("open the file", cause);
        let source = match self {
            Self::Disk(folder) => folder.open(name, keep_open),
            Self::Store(store, folder) => {
                store.open(&[folder, &*name.to_string_lossy()].concat()).map_err(failed)
            }
            Self::Nowhere => {
                let cause = io::Error::new(io::ErrorKind::NotFound, "the model came from memory");
                return Err(failed(cause));
            }
        };
        source.map_err(Error::of_needed_file)
    }
}

/// Refuses a file because of `what` it is.
pub(crate) fn no_model(what: &str) -> Error {
    error!(UnknownFormat, "cannot read tensors from this file: it is {what}")
}
