//! From whatever path a user has to the file that describes the model.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::tf::locate::{self, STATE};
use super::{Format, detect};
use crate::base::error::{ErrorKind, Result, error};
use crate::base::limits::Limits;
use crate::catalog::Probe;
use crate::io::listing::{self, Role, Roles};
use crate::io::tree::{Kind, Tree};

/// How many folders and files a search opens. It may have been started in a home folder.
const MOST_OPENED: usize = 2000;
/// Beside a model that its name tells, more unknown files than this are taken for its data.
const MOST_UNKNOWN: usize = 50;
/// Files with these suffixes are not opened to see whether they are models.
const OTHER_SUFFIXES: &str = "csv data gguf gz h5 jpeg jpg json jsonl keras log md msgpack \
    onnx_data parquet pbtxt pkl png pt pth py tflite tsv txt wav yaml yml zip";

/// The `.index`, `.onnx` or `.pb` file that `path` stands for. The user may have named its `format`.
pub(crate) fn root_file(tree: &Tree<'_>, path: &Path, format: Option<Format>) -> Result<PathBuf> {
    let ((folder, name), kind) = (listing::split(path), tree.find(path)?);
    let is_readable = |file: &Path| Ok(format_of(tree, file)?.is_some());
    // Another model than the one that was named is never opened, but the error names it.
    let advice = || Search::advice(tree, &folder, name);
    let checkpoint = locate::root_file(tree, path, &is_readable).map_err(|error| {
        let is_wrong_path = matches!(error.kind(), ErrorKind::Io | ErrorKind::Malformed);
        let wants_advice = is_wrong_path && error.io_kind().is_none();
        error.with_advice(wants_advice.then(advice).flatten())
    })?;
    match (checkpoint, kind) {
        // Naming its format opens a V1 file that a V2 checkpoint of the same name goes before.
        (Some(_), Some(Kind::File)) if format.is_some() && format == format_of(tree, path)? => {
            Ok(path.into())
        }
        (Some(root), _) => Ok(root),
        (None, Some(Kind::Folder)) => root_file(tree, &path.join(only_model(tree, path)?), format),
        (None, _) => tree.kind(path).map(|_| path.into()).map_err(|e| e.with_advice(advice())),
    }
}

/// Whether there is any model under `folder`, NumPy's arrays aside.
#[cfg(feature = "archives")]
pub(crate) fn holds_model(tree: &Tree<'_>, folder: &Path) -> Result<bool> {
    let mut search = Search::new(tree, folder);
    search.run(usize::MAX).map(|()| !search.models.is_empty())
}

/// The name, under `folder`, of the one model that can be meant.
fn only_model(tree: &Tree<'_>, folder: &Path) -> Result<PathBuf> {
    let mut search = Search::new(tree, folder);
    search.run(usize::MAX)?;
    let Search { models, arrays, data, is_complete, .. } = search;
    let found = if models.is_empty() { arrays } else { models };
    let (all, entries) = (listing::enumerate(&found), tree.entries(folder)?);
    Err(match &found[..] {
        [FoundPath { name, obstacle: None }] if is_complete => return Ok(name.clone()),
        [_, _, ..] if found.iter().all(|found| found.obstacle.is_none()) => {
            error!(Ambiguous, "the folder holds several models: {all}; name one")
        }
        [_] if is_complete => error!(UnknownFormat, "the folder holds only {all}"),
        [_, ..] => error!(Ambiguous, "the folder holds {all}; name the model to open"),
        [] if !data.is_empty() => {
            error!(Ambiguous, "name a file in the folder: {}", listing::enumerate(&data))
        }
        [] if entries.is_empty() => error!(UnknownFormat, "the folder holds no files"),
        [] => {
            let names = Vec::from_iter(entries.keys().map(|name| name.display()));
            let verdict = match is_complete {
                true => "holds no file that is recognised as a model",
                false => "could not be searched to the end for a model",
            };
            error!(UnknownFormat, "the folder {verdict}; it has {}", listing::enumerate(&names))
        }
    })
}

/// The format of a file, if its bytes tell. A file that cannot be read is an error.
fn format_of(tree: &Tree<'_>, path: &Path) -> Result<Option<Format>> {
    let Some(file) = tree.file(path)? else { return Ok(None) };
    let name = Path::new(path.file_name().unwrap_or_default());
    detect::claimed_format(&Probe::new(&*file, name, &Limits::new())).map_err(|e| e.in_file(path))
}

/// A file or a folder, by its path from where the search started.
struct FoundPath {
    name: PathBuf,
    /// Why it is not opened unless it is named.
    obstacle: Option<&'static str>,
}

impl fmt::Display for FoundPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name.display())?;
        self.obstacle.map_or(Ok(()), |obstacle| write!(f, " ({obstacle})"))
    }
}

/// Goes down level by level, and stops at the first that has a model.
struct Search<'t> {
    tree: &'t Tree<'t>,
    top: &'t Path,
    models: Vec<FoundPath>,
    /// NumPy's files on the shallowest level that has any.
    arrays: Vec<FoundPath>,
    data: Vec<FoundPath>,
    /// Whether a state file makes the checkpoints beside it one model.
    follows_state_files: bool,
    /// How many more files and folders may be opened.
    opens_left: usize,
    /// Whether no file or folder has been passed over for lack of those.
    is_complete: bool,
}

impl<'t> Search<'t> {
    fn new(tree: &'t Tree<'t>, top: &'t Path) -> Self {
        let (models, arrays, data) = Default::default();
        let (follows_state_files, opens_left, is_complete) = (true, MOST_OPENED, true);
        Self { tree, top, models, arrays, data, follows_state_files, opens_left, is_complete }
    }

    /// Names what `folder` holds, with the names that start most like `wanted` first.
    fn advice(tree: &'t Tree<'t>, folder: &'t Path, wanted: &[u8]) -> Option<String> {
        // In a store, advice costs only one listing.
        let opens_left = if tree.is_disk() { MOST_OPENED } else { 1 };
        let mut search = Self { follows_state_files: false, opens_left, ..Self::new(tree, folder) };
        // What was found before a failure is advice too.
        _ = search.run(2);
        let mut found =
            Vec::from_iter([search.models, search.arrays, search.data].into_iter().flatten());
        found.sort_by_key(|found| {
            let name = found.name.as_os_str().as_encoded_bytes();
            Reverse(name.iter().zip(wanted).take_while(|(a, b)| a == b).count())
        });
        (!found.is_empty()).then(|| format!("the folder holds {}", listing::enumerate(&found)))
    }

    fn run(&mut self, levels: usize) -> Result<()> {
        let mut folders = vec![PathBuf::new()];
        for _ in 0..levels {
            let (mut deeper, mut unknown, known_arrays) = (vec![], vec![], self.arrays.len());
            for folder in self.within_budget(folders) {
                self.visit(&folder, &mut deeper, &mut unknown)?;
            }
            if !self.models.is_empty() && unknown.len() > MOST_UNKNOWN {
                unknown
                    .retain(|name| name.extension().is_some_and(|it| it == "pb" || it == "ckpt"));
            }
            self.within_budget(unknown).into_iter().try_for_each(|name| self.identify(name))?;
            if known_arrays > 0 {
                self.arrays.truncate(known_arrays);
            }
            if !self.models.is_empty() || deeper.is_empty() {
                break;
            }
            folders = deeper;
        }
        // A link and its target in one folder are one model.
        let mut seen = HashSet::new();
        self.models.retain(|FoundPath { name, .. }| {
            seen.insert((listing::split(name).0, self.tree.real_names(&self.top.join(name))))
        });
        self.models.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    /// As many of `paths` as may still be opened.
    fn within_budget(&mut self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        self.is_complete &= paths.len() <= self.opens_left;
        paths.truncate(self.opens_left);
        self.opens_left -= paths.len();
        paths
    }

    /// Notes what the names in `folder` tell, and gives its folders and its other files.
    fn visit(
        &mut self,
        folder: &Path,
        deeper: &mut Vec<PathBuf>,
        unknown: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let is_top = folder.as_os_str().is_empty();
        let path = if is_top { self.top.into() } else { self.top.join(folder) };
        // No link to a folder is followed: it leads out, or to what is searched anyway.
        if !is_top && self.tree.is_link(&path) {
            if !self.tree.is_inside(&path, self.top) {
                self.note(folder.into(), Role::Remnant("a link that leads out of the folder"));
            }
            return Ok(());
        }
        let mut roles = Roles { tree: self.tree, folder: &path, is_top, files: Default::default() };
        for (name, kind) in &*self.tree.entries(&path).map_err(|e| e.in_file(&path))? {
            match kind {
                Kind::Folder => deeper.push(folder.join(name)),
                Kind::File if name == STATE && !self.follows_state_files => {}
                Kind::File => _ = roles.files.insert(name.clone(), None),
            }
        }
        Format::ALL.iter().try_for_each(|format| format.container().assign_roles(&mut roles))?;
        for (name, role) in roles.files {
            let (name, is_other) =
                (folder.join(name), |it| OTHER_SUFFIXES.split(' ').any(|s| s == it));
            match role {
                Some(role) => self.note(name, role),
                None if name.extension().is_some_and(|it| is_other(it.to_ascii_lowercase())) => {}
                None => unknown.push(name),
            }
        }
        Ok(())
    }

    /// Notes what the bytes of a file tell.
    fn identify(&mut self, name: PathBuf) -> Result<()> {
        let path = self.top.join(&name);
        let has_state = || self.tree.find(&path.with_file_name(STATE));
        let role = match format_of(self.tree, &path)? {
            Some(Format::TfCheckpoint | Format::TfCheckpointV1)
                if self.follows_state_files && has_state()? == Some(Kind::File) =>
            {
                Role::Part
            }
            Some(format) if format.container().is_model() => Role::Model,
            Some(_) => Role::Data,
            None => return Ok(()),
        };
        self.note(name, role);
        Ok(())
    }

    fn note(&mut self, name: PathBuf, role: Role) {
        let (list, obstacle) = match role {
            Role::Model => (&mut self.models, None),
            Role::Remnant(missing) => (&mut self.models, Some(missing)),
            Role::Array => (&mut self.arrays, None),
            Role::Data => (&mut self.data, None),
            Role::Part => return,
        };
        list.push(FoundPath { name, obstacle });
    }
}
