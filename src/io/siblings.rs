//! Where the files come from that a model names: its shards and its external data.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::folder::Folder;
use super::tree::{Entries, Tree};
use super::{Source, Store, head};
use crate::base::error::{Error, Result, error};

pub(crate) const LFS_POINTER: &[u8] = b"version https://git-lfs";
pub(crate) const LFS_POINTER_IS: &str = "a Git LFS pointer; `git lfs pull` fetches the real file";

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
        source.map_err(Error::of_needed_file).and_then(refuse_lfs_pointer)
    }
}

/// External data has no checksum, so the text of a Git LFS pointer could pass for small values.
fn refuse_lfs_pointer(file: Arc<dyn Source>) -> Result<Arc<dyn Source>> {
    /// The specification of Git LFS keeps pointers below this.
    const LONGEST_POINTER: u64 = 1024;
    let may_be_one = (LFS_POINTER.len() as u64..=LONGEST_POINTER).contains(&file.size());
    if may_be_one && is_lfs_pointer(&head(&file, file.size())?) {
        return Err(no_model(LFS_POINTER_IS));
    }
    Ok(file)
}

/// Values may start as a pointer does. The order of its lines is left open, as a merge leaves them.
fn is_lfs_pointer(file: &[u8]) -> bool {
    file.starts_with(LFS_POINTER)
        && file.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
        && file.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"oid "))
}

/// Refuses a file because of `what` it is.
pub(crate) fn no_model(what: &str) -> Error {
    error!(UnknownFormat, "cannot read tensors from this file: it is {what}")
}
