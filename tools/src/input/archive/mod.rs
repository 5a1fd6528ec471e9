//! A model in a tar or zip archive. Each member is a source, and nothing is written under its name.

mod members;
mod tar;
mod zip;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tensorwire::{Limits, Model, Options, Store};

use self::members::{Contents, Form, Members};
use super::sources::{self, Part, Shared};
use super::{spill, unpacked};
use crate::error::{ArchiveFault, Cause, is_missing};
use crate::{Error, Result};

pub struct Archive {
    path: PathBuf,
    whole: Shared,
    members: Members,
    limits: Limits,
    /// Whether to check the checksum of a member that is read in place.
    checks_all: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By where they start, since links give a member many names.
    opened: HashMap<u64, Shared>,
    /// The bytes that members have been decompressed to.
    spilled: u64,
    /// By name. The library would only know these as files that cannot be read.
    failures: HashMap<String, Error>,
}

impl Archive {
    /// Lists `whole`, if it is an archive.
    pub fn new(
        path: &Path,
        whole: &Shared,
        limits: &Limits,
        checks_all: bool,
    ) -> Result<Option<Self>> {
        let head = sources::head(whole, 512).map_err(|error| Error::read(path, error))?;
        let list = match () {
            () if zip::starts(&head) => zip::list,
            () if tar::starts(&head) => tar::list,
            () => return Ok(None),
        };
        let mut members = Members::new(limits);
        list(whole, &mut members).map_err(|fault| fault.of(path))?;
        let (path, whole, state) = (path.into(), whole.clone(), Mutex::default());
        Ok(Some(Self { path, whole, members, limits: *limits, checks_all, state }))
    }

    /// Opens the model at `inner`, which is a member, a prefix, a folder, or empty for the whole.
    pub fn open(self, inner: &str, options: &Options) -> Result<Model> {
        let (root, archive) = (self.root(inner, options)?, Arc::new(self));
        let store = archive.clone();
        let model = options
            .open_with(&root, move |name| Store::open(&*store, name))
            .map_err(|error| archive.explain(error, &root))?;
        // What is wrong with the archive is told now, and not as a fault of some tensors.
        let mut checked = HashSet::new();
        for file in model.files() {
            archive.check(&file.to_string_lossy(), &mut checked)?;
        }
        Ok(model)
    }

    /// The root file of that model, whether or not it opens.
    pub fn root_file(self, inner: &str, options: &Options) -> Result<Shared> {
        let root = self.root(inner, options)?;
        let failure = |cause| {
            self.state().failures.remove(&root).unwrap_or(Error::read(root.as_ref(), cause))
        };
        Store::open(&self, &root).map_err(failure)
    }

    fn root(&self, inner: &str, options: &Options) -> Result<String> {
        /// Archives that are a model of a kind that is not read, and a member that tells each.
        const FOREIGN: [(&str, &str); 2] = [
            (
                "model.weights.h5",
                "a Keras .keras file, whose weights are in HDF5; export a SavedModel",
            ),
            ("data.pkl", "a PyTorch file, whose tensors are described by a Python pickle"),
        ];
        let mut inner = members::checked_name(inner.as_bytes()).map_err(|it| it.of(&self.path))?;
        // Most archives have one folder around everything.
        while let [only] = &self.members.list(&inner)[..] {
            inner = [&inner, "/", only].concat().trim_matches('/').into();
        }
        let path = format!("{}/{inner}", self.path.display());
        options.root_in(self, &path).map_err(|error| {
            let has =
                |telling| self.members.names().any(|it| it.rsplit('/').next() == Some(telling));
            match FOREIGN.into_iter().find(|&(telling, _)| has(telling)) {
                Some((_, what)) => ArchiveFault::Refused(format!(
                    "cannot read tensors from this file: it is {what}"
                ))
                .of(&self.path),
                None => self.explain(error, &path),
            }
        })
    }

    /// What an error from opening `path` means.
    fn explain(&self, error: tensorwire::Error, path: &str) -> Error {
        let file = error.file().unwrap_or(path.as_ref()).to_string_lossy();
        let failure = self.state().failures.remove(&*file);
        let is_lost = is_missing(&error) && file != path;
        failure.unwrap_or_else(|| {
            if is_lost { Error(Cause::MissingFile(error)) } else { error.into() }
        })
    }

    /// Unpacks a file of the model, or checks its checksum. One that is missing is no fault here.
    fn check(&self, name: &str, checked: &mut HashSet<u64>) -> Result<()> {
        let Some(contents) = self.contents(name) else { return Ok(()) };
        let Ok(source) = Store::open(self, name) else {
            return self.state().failures.remove(name).map_or(Ok(()), Err);
        };
        if let Form::Stored(Some(sum)) = contents.form
            && self.checks_all
            && checked.insert(contents.stored.start)
        {
            let mut reader = io::BufReader::with_capacity(
                256 << 10,
                zip::checked(sources::Reader::through(source), sum),
            );
            io::copy(&mut reader, &mut io::sink())
                .map_err(|it| ArchiveFault::from(it).of(name.as_ref()))?;
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `name` without the archive's own path.
    fn inner<'n>(&self, name: &'n str) -> Option<&'n str> {
        let rest = name.strip_prefix(&*self.path.to_string_lossy())?;
        rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
    }

    fn contents(&self, name: &str) -> Option<&Contents> {
        self.members.file(self.inner(name)?)
    }

    fn read(&self, path: &Path, contents: &Contents, spilled: &mut u64) -> Result<Shared> {
        let stored: Shared = Arc::new(Part(self.whole.clone(), contents.stored.clone()));
        match &contents.form {
            Form::Stored(_) => Ok(stored),
            Form::Deflated(sum) => {
                let allowed = spill::allowance(self.whole.size(), &self.limits) - *spilled;
                let in_memory = (spill::IN_MEMORY as u64).saturating_sub(*spilled) as usize;
                let mut plain = flate2::read::DeflateDecoder::new(sources::Reader::through(stored));
                let source = spill::spill(zip::checked(&mut plain, *sum), allowed, in_memory);
                // An attempt that fails has cost as much.
                *spilled += plain.total_out().min(allowed);
                source.map_err(|it| unpacked::explain(it, path, "the member", &self.limits))
            }
            Form::Unreadable(why) => Err(ArchiveFault::Refused(why.clone()).of(path)),
        }
    }
}

impl Store for Archive {
    fn open(&self, name: &str) -> io::Result<Shared> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the archive has no such member");
        let (contents, mut state) = (self.contents(name).ok_or_else(missing)?, self.state());
        let State { opened, spilled, failures } = &mut *state;
        if let Some(source) = opened.get(&contents.stored.start) {
            return Ok(source.clone());
        }
        match failures.remove(name).map_or_else(|| self.read(name.as_ref(), contents, spilled), Err)
        {
            Ok(source) => Ok(opened.entry(contents.stored.start).or_insert(source).clone()),
            Err(error) => {
                Err(io::Error::other(failures.entry(name.into()).or_insert(error).to_string()))
            }
        }
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self.inner(folder).map(|inner| self.members.list(inner)).unwrap_or_default())
    }
}
