//! Keeps the files that a stranger's model names inside its folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::disk::{Access, OpenFile, PinnedFile, RealFile, Stamp};
use super::{Source, hub};
use crate::base::error::{Error, Remedy, Result, error};

/// The folders that a model's other files must lie in.
pub(crate) struct Folder {
    /// The root file, absolute but with its links unresolved.
    root: PathBuf,
    root_stamp: Stamp,
    also_allowed: Vec<PathBuf>,
    /// The folder of the root file and that of its target, resolved.
    own: OnceLock<Vec<PathBuf>>,
    access: Access,
    /// Links give one file many names, which must not multiply its memory.
    opened: Mutex<HashMap<Stamp, Weak<dyn Source>>>,
}

impl Folder {
    /// All paths are absolute, so that changing the working directory changes nothing.
    pub(crate) fn of(
        root: &Path,
        root_stamp: Stamp,
        also_allowed: &[PathBuf],
        access: Access,
    ) -> Result<Self> {
        let absolute = |path: &Path| {
            std::path::absolute(path).map_err(|e| Error::io("make the path absolute", e))
        };
        let also_allowed = also_allowed.iter().map(|path| absolute(path)).collect::<Result<_>>()?;
        let (own, opened) = Default::default();
        Ok(Self { root: absolute(root)?, root_stamp, also_allowed, own, access, opened })
    }

    /// The path of a file that the model names.
    pub(super) fn join(&self, name: &Path) -> PathBuf {
        self.root.with_file_name(name)
    }

    /// Opens a file that the model names, unless links lead out of the allowed folders.
    pub(super) fn open(&self, name: &Path, keep_open: bool) -> Result<Arc<dyn Source>> {
        let file = self.open_inside(name)?;
        let (stamp, mut opened) =
            (Stamp::of(&file), self.opened.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(known) = stamp.inode.and_then(|_| opened.get(&stamp)?.upgrade()) {
            return Ok(known);
        }
        // A mapping pins a file without using up a handle.
        let is_mapped = keep_open && matches!(self.access, Access::Map(_));
        let mapping = is_mapped.then(|| file.contents(self.access).ok()).flatten();
        let source =
            mapping.unwrap_or_else(|| Arc::new(PinnedFile::new(file, self.access, keep_open)));
        opened.insert(stamp, Arc::downgrade(&source));
        Ok(source)
    }

    /// Where the root file really is, or else a file that has been opened as `name`.
    pub(super) fn real_file(
        &self,
        name: Option<&Path>,
        source: &Arc<dyn Source>,
    ) -> Result<RealFile> {
        let Some(name) = name else {
            return RealFile::find(&self.root, |stamp| *stamp == self.root_stamp);
        };
        RealFile::find(&self.join(name), |stamp| {
            let opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
            let known = opened.get(stamp).and_then(Weak::upgrade);
            // Without inodes, only the last name of a file is remembered.
            known.is_some_and(|known| stamp.inode.is_none() || Arc::ptr_eq(&known, source))
        })
    }

    fn open_inside(&self, name: &Path) -> Result<OpenFile> {
        let resolved = self.join(name).canonicalize().map_err(|e| Error::io("open the file", e))?;
        self.check_inside(&resolved)?;
        let opened = OpenFile::new(&resolved)?;
        // A link may have been swapped in since the check. Linux tells where the handle leads.
        #[cfg(target_os = "linux")]
        {
            let handle = std::os::fd::AsRawFd::as_raw_fd(&opened.file);
            if let Ok(actual) = std::fs::read_link(format!("/proc/self/fd/{handle}")) {
                self.check_inside(&actual)?;
            }
        }
        Ok(opened)
    }

    /// In a Hugging Face cache, the model and its data are both links into a folder of blobs. So
    /// the folder that the model's own link leads to is allowed too.
    fn check_inside(&self, resolved: &Path) -> Result<()> {
        let own = self.own.get_or_init(|| {
            let target = self.root.canonicalize().ok();
            real([self.root.parent(), target.as_deref().and_then(Path::parent)].iter().flatten())
        });
        let is_under = |folders: &[PathBuf]| folders.iter().any(|f| resolved.starts_with(f));
        if is_under(own)
            || own.iter().any(|folder| hub::shares_blob(folder, resolved))
            || is_under(&real(&self.also_allowed))
        {
            return Ok(());
        }
        let target = resolved.display();
        let error = error!(Forbidden, "a link leads out of the model's folder, to {target}");
        Err(error.with_remedy(Remedy::AllowFolder))
    }
}

/// Those of `folders` that exist, with their links resolved.
fn real(folders: impl IntoIterator<Item: AsRef<Path>>) -> Vec<PathBuf> {
    folders.into_iter().filter_map(|folder| folder.as_ref().canonicalize().ok()).collect()
}
