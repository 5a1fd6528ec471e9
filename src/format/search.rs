//! Looks through a folder for the models that a user may have meant.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use super::{Format, detect};
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::io::listing::{self, Role};
use crate::io::tree::Tree;

/// How many folders and files a search opens. It may have been started in a home folder.
const MOST_OPENED: usize = 2000;
/// In a store, each may be a request. Advice costs only the listing of one folder there.
const MOST_FETCHED: usize = 200;

/// The name, under `folder`, of the one model that can be meant.
pub(crate) fn only_model(tree: &Tree<'_>, folder: &Path) -> Result<PathBuf> {
    let names = tree.names_in(folder)?;
    // One root file at the top goes before whatever lies around it.
    let is_root = |name: &&OsString| {
        role(Path::new(name), &names) == Some(Role::Root) && !tree.is_dir(&folder.join(name))
    };
    if let [only] = names.iter().filter(is_root).collect::<Vec<_>>()[..] {
        return Ok(only.into());
    }
    let search = Search::new(
        tree,
        folder,
        usize::MAX,
        if tree.is_disk() { MOST_OPENED } else { MOST_FETCHED },
    )
    .with_weights();
    let (found, readable) = (listing::enumerate(&search.found), &search.readable);
    Err(match &search.found[..] {
        [Sighting { name, obstacle: None }] if search.is_complete => return Ok(name.clone()),
        [_, _, ..] if search.found.iter().all(|found| found.obstacle.is_none()) => {
            error!(Ambiguous, "the folder holds several models: {found}; name one")
        }
        [_] if search.is_complete => error!(UnknownFormat, "the folder holds only {found}"),
        [_, ..] => error!(Ambiguous, "the folder holds {found}; name the model to open"),
        [] if !readable.is_empty() => {
            error!(Ambiguous, "name a file in the folder: {}", listing::enumerate(readable))
        }
        [] if names.is_empty() => error!(UnknownFormat, "the folder holds no files"),
        [] => {
            let names: Vec<_> = names.iter().map(|name| name.display()).collect();
            let verdict = match search.is_complete {
                true => "holds no file that is recognised as a model",
                false => "could not be searched to the end for a model",
            };
            error!(UnknownFormat, "the folder {verdict}; it has {}", listing::enumerate(&names))
        }
    })
}

/// The format of a file, if its bytes tell.
pub(crate) fn format_of(tree: &Tree<'_>, path: &Path) -> Option<Format> {
    let file = tree.open(path).ok()?;
    detect::detect(&*file, Path::new(path.file_name()?), &Limits::new()).ok()
}

/// What the name of a file says, given all `names` in its folder.
fn role(file: &Path, names: &[OsString]) -> Option<Role> {
    Format::ALL.iter().find_map(|format| format.container().role(file, names))
}

/// A file or a folder, by its path from where the search started.
struct Sighting {
    name: PathBuf,
    /// Why it is not opened unless it is named.
    obstacle: Option<&'static str>,
}

impl fmt::Display for Sighting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name.display())?;
        self.obstacle.map_or(Ok(()), |obstacle| write!(f, " ({obstacle})"))
    }
}

/// What a breadth-first search has found.
pub(crate) struct Search {
    found: Vec<Sighting>,
    /// Files with [`Role::Weights`].
    weights: Vec<Sighting>,
    /// Files that hold tensors, but are no models.
    readable: Vec<Sighting>,
    /// Whether everything was looked at.
    is_complete: bool,
    /// How many more files and folders.
    may_open: usize,
}

impl Search {
    /// Searches a folder and those directly in it.
    pub(crate) fn near(tree: &Tree<'_>, folder: &Path) -> Self {
        Self::new(tree, folder, 1, if tree.is_disk() { MOST_OPENED } else { 1 })
    }

    /// Names what was found, with the names that start most like `wanted` first.
    pub(crate) fn describe(mut self, wanted: &[u8]) -> Option<String> {
        self.found.append(&mut self.weights);
        self.found.append(&mut self.readable);
        self.found.sort_by_key(|found| {
            let name = found.name.as_os_str().as_encoded_bytes();
            Reverse(name.iter().zip(wanted).take_while(|(a, b)| a == b).count())
        });
        let found = listing::enumerate(&self.found);
        (!found.is_empty()).then(|| format!("the folder holds {found}"))
    }

    /// Takes weights for the models if there are no others, or if only they are at the top, as in
    /// a Hugging Face repository with exports in its subfolders.
    fn with_weights(mut self) -> Self {
        let is_at_top = |found: &Sighting| found.name.iter().count() == 1;
        if self.weights.iter().any(is_at_top) && !self.found.iter().any(is_at_top) {
            self.weights.retain(is_at_top);
            self.found.clear();
            self.is_complete = true;
        }
        if self.found.is_empty() {
            self.found.append(&mut self.weights);
        }
        self
    }

    fn new(tree: &Tree<'_>, top: &Path, depth: usize, may_open: usize) -> Self {
        let (found, weights, readable) = Default::default();
        let mut search = Self { found, weights, readable, is_complete: true, may_open };
        let mut waiting = VecDeque::from([PathBuf::new()]);
        while let Some(folder) = waiting.pop_front().filter(|_| search.may_open()) {
            let inner = search.visit(tree, top, &folder);
            waiting.extend(inner.into_iter().filter(|inner| inner.iter().count() <= depth));
        }
        search
    }

    fn may_open(&mut self) -> bool {
        let may_open = self.may_open > 0;
        self.is_complete &= may_open;
        self.may_open -= usize::from(may_open);
        may_open
    }

    /// Notes the files of one folder, and returns the folders in it.
    fn visit(&mut self, tree: &Tree<'_>, top: &Path, folder: &Path) -> Vec<PathBuf> {
        let Ok(names) = tree.names_in(&top.join(folder)) else {
            self.is_complete = false;
            return Vec::new();
        };
        let paths = names.iter().map(|name| folder.join(name));
        let (folders, files): (Vec<_>, Vec<_>) =
            paths.partition(|name| tree.is_dir(&top.join(name)));
        let roles: Vec<_> = files.iter().map(|file| role(file, &names)).collect();
        if roles.contains(&Some(Role::Folder)) && folder != Path::new("") {
            self.found.push(Sighting { name: folder.into(), obstacle: None });
            return Vec::new();
        }
        for (name, role) in files.into_iter().zip(roles) {
            self.note_file(tree, top, name, role);
        }
        folders.into_iter().filter(|name| !self.note_link(tree, top, name)).collect()
    }

    fn note_file(&mut self, tree: &Tree<'_>, top: &Path, name: PathBuf, role: Option<Role>) {
        let (list, obstacle) = match role {
            Some(Role::Root) => (&mut self.found, None),
            Some(Role::Weights) => (&mut self.weights, None),
            Some(Role::Remnant(missing)) => (&mut self.found, Some(missing)),
            Some(Role::Part) => return,
            Some(Role::Folder) | None => {
                match self.may_open().then(|| format_of(tree, &top.join(&name))).flatten() {
                    Some(format) if format.container().is_model() => (&mut self.found, None),
                    Some(_) => (&mut self.readable, None),
                    None => return,
                }
            }
        };
        list.push(Sighting { name, obstacle });
    }

    /// Whether a folder is a link. None is followed: it leads out, or to what is searched anyway.
    fn note_link(&mut self, tree: &Tree<'_>, top: &Path, name: &Path) -> bool {
        let is_link = tree.is_link(&top.join(name));
        if is_link && !tree.is_inside(&top.join(name), top) {
            let obstacle = Some("a link that leads out of the folder");
            self.found.push(Sighting { name: name.into(), obstacle });
        }
        is_link
    }
}
