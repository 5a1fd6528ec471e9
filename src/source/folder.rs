//! Keeps the files that a stranger's model names inside its folder.

use alloc::vec::Vec;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::disk::Opened;
use crate::error::{Error, Remedy, Result, error};

/// The folders that a model's other files must lie in.
pub(crate) struct Folder {
    /// The root file, absolute but with its links unresolved.
    root: PathBuf,
    also_allowed: Vec<PathBuf>,
    allowed: OnceLock<Vec<PathBuf>>,
}

impl Folder {
    /// All paths are absolute, so that changing the working directory changes nothing.
    pub(crate) fn of(root: &Path, also_allowed: &[PathBuf]) -> Result<Self> {
        let absolute = |path: &Path| {
            std::path::absolute(path).map_err(|e| Error::io("make the path absolute", e))
        };
        let also_allowed = also_allowed.iter().map(|path| absolute(path)).collect::<Result<_>>()?;
        Ok(Self { root: absolute(root)?, also_allowed, allowed: OnceLock::new() })
    }

    /// The path of a file that the model names.
    pub(crate) fn join(&self, name: &Path) -> PathBuf {
        self.root.with_file_name(name)
    }

    /// Opens a file that the model names, unless links lead out of the allowed folders.
    pub(crate) fn open(&self, name: &Path) -> Result<Opened> {
        let resolved = self.join(name).canonicalize().map_err(|e| Error::io("open the file", e))?;
        self.check_inside(&resolved)?;
        let opened = Opened::new(&resolved)?;
        // A link may have been swapped in since the check. Linux tells where the handle leads.
        #[cfg(target_os = "linux")]
        {
            let handle = std::os::fd::AsRawFd::as_raw_fd(&opened.file);
            if let Ok(actual) = std::fs::read_link(alloc::format!("/proc/self/fd/{handle}")) {
                self.check_inside(&actual)?;
            }
        }
        Ok(opened)
    }

    /// In a Hugging Face cache, the model and its data are both links into a folder of blobs. So
    /// the folder that the model's own link leads to is allowed too.
    fn check_inside(&self, resolved: &Path) -> Result<()> {
        let allowed = self.allowed.get_or_init(|| {
            let target = self.root.canonicalize().ok();
            let own = [self.root.parent(), target.as_deref().and_then(Path::parent)];
            let folders = own.into_iter().flatten().chain(self.also_allowed.iter().map(|p| &**p));
            folders.filter_map(|folder| folder.canonicalize().ok()).collect()
        });
        if !allowed.iter().any(|folder| resolved.starts_with(folder)) {
            let target = resolved.display();
            let error = error!(Forbidden, "a link leads out of the model's folder, to {target}");
            return Err(error.with_remedy(Remedy::AllowFolder));
        }
        Ok(())
    }
}
