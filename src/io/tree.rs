//! Files and folders, on disk or in a user's store, as the search for a model sees them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::disk::OpenFile;
use super::{Source, listing};
use crate::base::error::{Error, ErrorKind, Result};

/// Files in folders that are not on disk: a bucket, say, or an archive.
/// See [`Input::store`](crate::Input::store).
///
/// A name is the path that was opened, or is made from it with `/` between its parts. A file may be
/// asked for more than once, and must be the same each time.
pub trait Store: Send + Sync {
    /// A file, or [`io::ErrorKind::NotFound`].
    fn open(&self, name: &str) -> io::Result<Arc<dyn Source>>;

    /// The names directly in a folder, whose own name has no `/` at its end. Those of folders have
    /// one. A folder that does not exist has none.
    ///
    /// A store that cannot list gives [`io::ErrorKind::Unsupported`], as is the default.
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let _ = folder;
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    File,
    Folder,
}

/// What a folder holds, by name.
pub(crate) type Entries = BTreeMap<OsString, Kind>;

/// The disk, by default. A failure to look is an error, and never passes for a file's absence.
#[derive(Default)]
pub(crate) struct Tree<'s> {
    store: Option<&'s dyn Store>,
    /// Each folder is listed once, and a store is asked once for each name that no listing covers.
    listings: RefCell<HashMap<PathBuf, Result<Rc<Entries>>>>,
    kinds: RefCell<HashMap<PathBuf, Result<Kind>>>,
}

impl<'s> Tree<'s> {
    pub(crate) fn of(store: &'s dyn Store) -> Self {
        Self { store: Some(store), ..Self::default() }
    }

    pub(crate) fn is_disk(&self) -> bool {
        self.store.is_none()
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Arc<dyn Source>> {
        match self.store {
            Some(store) => store.open(&name_of(path)).map_err(|e| Error::io("open the file", e)),
            None => Ok(Arc::new(OpenFile::new(path)?)),
        }
    }

    /// The regular file at `path`, if there is one.
    pub(crate) fn file(&self, path: &Path) -> Result<Option<Arc<dyn Source>>> {
        match self.open(path) {
            Err(error) if is_absence(&error) || error.kind() == ErrorKind::Forbidden => Ok(None),
            Err(_) if self.is_link(path) && !path.exists() => Ok(None),
            file => file.map(Some).map_err(|e| e.in_file(path)),
        }
    }

    /// What is there, if anything. A denial counts as absence: where a bucket may not be listed,
    /// S3 denies access to a key that does not exist.
    pub(crate) fn find(&self, path: &Path) -> Result<Option<Kind>> {
        match self.kind(path) {
            Err(error) if is_absence(&error) || !error.is_store_failure() => Ok(None),
            kind => kind.map(Some).map_err(|e| e.in_file(path)),
        }
    }

    /// What is there, through any links. A broken link counts as a file, so that errors name it.
    pub(crate) fn kind(&self, path: &Path) -> Result<Kind> {
        if self.is_disk() {
            let found = path.metadata().or_else(|_| path.symlink_metadata());
            let found = found.map_err(|e| Error::io("open the file", e))?;
            return Ok(if found.is_dir() { Kind::Folder } else { Kind::File });
        }
        let find = || match path.parent().and_then(|it| self.listings.borrow().get(it).cloned()) {
            Some(Ok(entries)) => {
                path.file_name().and_then(|it| entries.get(it)).copied().ok_or_else(absent)
            }
            Some(Err(_)) | None => self.probe(path),
        };
        self.kinds.borrow_mut().entry(path.into()).or_insert_with(find).clone()
    }

    fn probe(&self, path: &Path) -> Result<Kind> {
        let names_file = !listing::split(path).1.is_empty();
        let no_file = match names_file.then(|| self.open(path)) {
            Some(Ok(_)) => return Ok(Kind::File),
            Some(Err(error)) => error,
            None => absent(),
        };
        // An index is looked for beside every path, and is never a folder.
        if no_file.is_store_failure() || path.extension().is_some_and(|suffix| suffix == "index") {
            return Err(no_file);
        }
        match self.entries(path) {
            Ok(entries) if !entries.is_empty() => Ok(Kind::Folder),
            Err(error) if !names_file || !is_unlistable(&error) => Err(error),
            Ok(_) | Err(_) => Err(no_file),
        }
    }

    pub(crate) fn is_link(&self, path: &Path) -> bool {
        self.is_disk() && path.is_symlink()
    }

    pub(crate) fn entries(&self, folder: &Path) -> Result<Rc<Entries>> {
        let list = || {
            let mut entries = self.list(folder).map_err(|e| Error::io("list the folder", e))?;
            // macOS leaves a `._name` beside each file that it copies to another file system.
            entries.retain(|name, _| {
                Path::new(name).file_name() == Some(name)
                    && !name.as_encoded_bytes().starts_with(b"._")
            });
            Ok(Rc::new(entries))
        };
        self.listings.borrow_mut().entry(folder.into()).or_insert_with(list).clone()
    }

    /// As [`Self::entries`], with none for a folder that is not there or a store that cannot list.
    pub(crate) fn entries_if_any(&self, folder: &Path) -> Result<Rc<Entries>> {
        match self.entries(folder) {
            Err(error) if is_absence(&error) || is_unlistable(&error) => Ok(Rc::default()),
            entries => entries,
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Entries> {
        let Some(store) = self.store else {
            let entry = |entry: io::Result<std::fs::DirEntry>| {
                let (entry, kind) = entry.and_then(|it| it.file_type().map(|kind| (it, kind)))?;
                let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
                Ok((entry.file_name(), if is_folder { Kind::Folder } else { Kind::File }))
            };
            return listing::or_current(folder).read_dir()?.map(entry).collect();
        };
        let mut names = store.list(name_of(folder).trim_end_matches('/'))?;
        // Some writers mark a folder with an empty file of its name. The folder sorts last, and wins.
        names.sort();
        let entry = |name: String| match name.strip_suffix('/') {
            Some(name) => (name.into(), Kind::Folder),
            None => (name.into(), Kind::File),
        };
        Ok(names.into_iter().map(entry).collect())
    }

    /// The names of the folders on the way to `path`, and its own, with all links resolved.
    pub(crate) fn real_names(&self, path: &Path) -> Vec<OsString> {
        let real = match self.store {
            Some(_) => path.into(),
            None => listing::or_current(path).canonicalize().unwrap_or_else(|_| path.into()),
        };
        let names = real.components().filter(|part| matches!(part, Component::Normal(_)));
        names.map(|part| part.as_os_str().into()).collect()
    }

    /// Whether `path`, which is spelled as lying in `folder`, does so with all links resolved.
    pub(crate) fn is_inside(&self, path: &Path, folder: &Path) -> bool {
        let real = |path| listing::or_current(path).canonicalize();
        !self.is_disk()
            || real(path).is_ok_and(|path| real(folder).is_ok_and(|it| path.starts_with(it)))
    }
}

fn is_absence(error: &Error) -> bool {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    matches!(error.io_kind(), Some(NotFound | NotADirectory | InvalidFilename | InvalidInput))
}

fn is_unlistable(error: &Error) -> bool {
    error.io_kind() == Some(io::ErrorKind::Unsupported)
}

fn absent() -> Error {
    Error::io("open the file", io::Error::new(io::ErrorKind::NotFound, "it is not there"))
}

/// `path` as a store spells it: as text, and with `/` also on Windows.
pub(crate) fn name_of(path: &Path) -> String {
    listing::text_of(path.as_os_str().as_encoded_bytes()).replace(std::path::MAIN_SEPARATOR, "/")
}
