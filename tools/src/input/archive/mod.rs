//! A model in a tar or zip archive. Each member is a source, and nothing is written under its name.

mod members;
mod root;
mod tar;
mod zip;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tensorwire::{Limits, Model, Options};

use self::members::{Contents, Members};
use super::sources::{self, Part, Shared};
use super::{spill, unpacked};
use crate::error::{ArchiveFault, is_missing};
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
    /// The first, which the library would only know as a file that cannot be read.
    failure: Option<Error>,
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
        let root = root::find(&self.members, inner).map_err(|fault| fault.of(&self.path))?;
        let prefix = format!("{}/", self.path.display());
        let (name, archive) = (format!("{prefix}{root}"), Arc::new(self));
        let resolve = {
            let archive = archive.clone();
            move |name: &str| archive.member(name.strip_prefix(&prefix).unwrap_or(name))
        };
        let model = options.open_with(&name, resolve.clone());
        // What is wrong with the archive is told now, and not as a fault of some tensors.
        for file in model.iter().flat_map(Model::files) {
            _ = resolve(&file.to_string_lossy());
        }
        let failure = archive.state().failure.take();
        let is_lost =
            |error: &tensorwire::Error| is_missing(error) && error.file() != Some(name.as_ref());
        let explain =
            |error| if is_lost(&error) { Error::MissingFile(error) } else { error.into() };
        failure.map_or_else(|| model.map_err(explain), Err)
    }

    /// The root file of that model, whether or not it opens.
    pub fn root_file(self, inner: &str) -> Result<Shared> {
        let root = root::find(&self.members, inner).map_err(|fault| fault.of(&self.path))?;
        let failure = |cause| self.state().failure.take().unwrap_or(Error::read(&self.path, cause));
        self.member(&root).map_err(failure)
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn member(&self, name: &str) -> io::Result<Shared> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the archive has no such member");
        let (contents, mut state) = (self.members.file(name).ok_or_else(missing)?, self.state());
        if let Some(failure) = &state.failure {
            return Err(io::Error::other(failure.to_string()));
        }
        if let Some(source) = state.opened.get(&contents.stored.start) {
            return Ok(source.clone());
        }
        match self.read(&self.path.join(name), contents, &mut state.spilled) {
            Ok(source) => Ok(state.opened.entry(contents.stored.start).or_insert(source).clone()),
            Err(error) => Err(io::Error::other(state.failure.insert(error).to_string())),
        }
    }

    fn read(&self, path: &Path, contents: &Contents, spilled: &mut u64) -> Result<Shared> {
        let stored: Shared = Arc::new(Part(self.whole.clone(), contents.stored.clone()));
        let explain = |failure| unpacked::explain(failure, path, "the member", &self.limits);
        match &contents.form {
            members::Form::Stored(Some(sum)) if self.checks_all => {
                let mut checked = zip::checked(sources::Reader::new(stored.clone()), *sum);
                let read = io::copy(
                    &mut io::BufReader::with_capacity(256 << 10, &mut checked),
                    &mut io::sink(),
                );
                read.map(|_| stored).map_err(|cause| ArchiveFault::from(cause).of(path))
            }
            members::Form::Stored(_) => Ok(stored),
            members::Form::Deflated(sum) => {
                let allowed = spill::allowance(self.whole.size(), &self.limits) - *spilled;
                let in_memory = (spill::IN_MEMORY as u64).saturating_sub(*spilled) as usize;
                let plain = flate2::read::DeflateDecoder::new(sources::Reader::new(stored));
                let source =
                    spill::spill(zip::checked(plain, *sum), allowed, in_memory).map_err(explain)?;
                *spilled += source.size();
                Ok(source)
            }
            members::Form::Unreadable(why) => Err(ArchiveFault::Refused(why.clone()).of(path)),
        }
    }
}
