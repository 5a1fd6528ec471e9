//! Files and folders, on disk or in a user's store, as the search for a model sees them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::disk::OpenFile;
use super::{Source, listing};
use crate::base::error::{Error, Result};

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

type Names = Vec<(OsString, Kind)>;

/// The disk, by default.
#[derive(Default)]
pub(crate) struct Tree<'s> {
    store: Option<&'s dyn Store>,
    /// The store is asked once for each folder, and for each name that no listing covers.
    listings: RefCell<HashMap<PathBuf, Result<Names>>>,
    probed: RefCell<HashMap<PathBuf, Result<Kind>>>,
    /// A failure to look, which must not pass for the absence of a file.
    failure: Cell<Option<Error>>,
}

impl<'s> Tree<'s> {
    pub(crate) fn of(store: &'s dyn Store) -> Self {
        Self { store: Some(store), ..Self::default() }
    }

    pub(crate) fn is_disk(&self) -> bool {
        self.store.is_none()
    }

    /// `found`, unless the store has failed on the way to it.
    pub(crate) fn unless_failed<T>(&self, found: Result<T>) -> Result<T> {
        self.failure.take().map_or(found, Err)
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Arc<dyn Source>> {
        match self.store {
            Some(store) => store.open(&name_of(path)).map_err(|e| Error::io("open the file", e)),
            None => Ok(Arc::new(OpenFile::new(path)?)),
        }
    }

    /// What is there, through any links.
    pub(crate) fn kind(&self, path: &Path) -> Result<Kind> {
        if self.is_disk() {
            let found = path.metadata().map_err(|e| Error::io("open the file", e))?;
            return Ok(if found.is_dir() { Kind::Folder } else { Kind::File });
        }
        let name = path.file_name().unwrap_or_default();
        match path
            .parent()
            .and_then(|parent| self.listings.borrow().get(parent).map(|it| find(it, name)))
        {
            Some(Some(Some(kind))) => return Ok(kind),
            Some(Some(None)) => return Err(absent()),
            Some(None) | None => {}
        }
        let known = self.probed.borrow().get(path).cloned();
        let kind = known.unwrap_or_else(|| self.probe(path));
        self.probed.borrow_mut().insert(path.into(), kind.clone());
        kind
    }

    fn probe(&self, path: &Path) -> Result<Kind> {
        let file = match listing::split(path).1 {
            [] => Err(absent()),
            _ => self.note(path, || self.open(path)),
        };
        // An index is looked for beside every path, and is never a folder.
        let may_be_folder = path.extension().is_none_or(|suffix| suffix != "index");
        file.map(|_| Kind::File).or_else(|error| {
            let is_folder =
                may_be_folder && self.names_in(path).is_ok_and(|names| !names.is_empty());
            if is_folder { Ok(Kind::Folder) } else { Err(error) }
        })
    }

    /// Asks the store, unless it has failed already.
    fn note<T>(&self, path: &Path, ask: impl FnOnce() -> Result<T>) -> Result<T> {
        let answer = self.unless_failed(Ok(())).and_then(|()| ask());
        if let Err(error) = &answer
            && error.is_store_failure()
        {
            self.failure.set(Some(error.clone().in_file(path)));
        }
        answer
    }

    pub(crate) fn is_dir(&self, path: &Path) -> bool {
        self.kind(path).is_ok_and(|kind| kind == Kind::Folder)
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        if self.is_disk() {
            path.is_file()
        } else {
            self.kind(path).is_ok_and(|it| it == Kind::File)
        }
    }

    /// A link counts even if it leads nowhere, so that the error names it.
    pub(crate) fn is_entry(&self, path: &Path) -> bool {
        if self.is_disk() { path.symlink_metadata().is_ok() } else { self.kind(path).is_ok() }
    }

    pub(crate) fn is_link(&self, path: &Path) -> bool {
        self.is_disk() && path.is_symlink()
    }

    /// The size of a file, or 0.
    pub(crate) fn size(&self, path: &Path) -> u64 {
        match self.store {
            Some(_) => self.note(path, || self.open(path)).map_or(0, |file| file.size()),
            None => path.metadata().map_or(0, |found| found.len()),
        }
    }

    /// The names in a folder, sorted.
    pub(crate) fn names_in(&self, folder: &Path) -> Result<Vec<OsString>> {
        let Some(store) = self.store else { return listing::names_in(folder) };
        let list = || {
            let names = store.list(name_of(folder).trim_end_matches('/'));
            let names = names.map_err(|e| Error::io("list the folder", e))?;
            let entry = |name: &String| match name.strip_suffix('/') {
                Some(name) => (OsString::from(name), Kind::Folder),
                None => (name.into(), Kind::File),
            };
            let is_plain = |(name, _): &(OsString, Kind)| {
                Path::new(name).file_name() == Some(name) && !listing::is_fork(name)
            };
            let mut entries: Vec<_> = names.iter().map(entry).filter(is_plain).collect();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
            Ok(entries)
        };
        let mut listings = self.listings.borrow_mut();
        let entries = listings.entry(folder.into()).or_insert_with(|| self.note(folder, list));
        Ok(entries.as_ref().map_err(Error::clone)?.iter().map(|(name, _)| name.clone()).collect())
    }

    /// The names of the folders on the way to `folder`, and its own, with all links resolved.
    pub(crate) fn real_names(&self, folder: &Path) -> Vec<OsString> {
        let real = match self.store {
            Some(_) => folder.into(),
            None => listing::or_current(folder).canonicalize().unwrap_or_default(),
        };
        let names = real.components().filter(|part| matches!(part, Component::Normal(_)));
        names.map(|part| part.as_os_str().into()).collect()
    }

    /// Whether `path`, which is spelled as lying in `folder`, does so with all links resolved.
    pub(crate) fn is_inside(&self, path: &Path, folder: &Path) -> bool {
        !self.is_disk() || listing::is_inside(path, folder)
    }
}

/// `None` if the folder could not be listed.
fn find(listing: &Result<Names>, name: &std::ffi::OsStr) -> Option<Option<Kind>> {
    let entries = listing.as_ref().ok()?;
    Some(entries.binary_search_by(|(other, _)| (**other).cmp(name)).ok().map(|at| entries[at].1))
}

fn absent() -> Error {
    Error::io("open the file", io::Error::new(io::ErrorKind::NotFound, "it is not there"))
}

/// Windows joins with a backslash.
pub(crate) fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
