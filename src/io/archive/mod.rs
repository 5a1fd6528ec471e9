//! A tar or zip archive as a store. Each member is a source, and nothing is written under its name.

mod members;
mod stored;
mod tar;
mod zip;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use self::members::{Contents, Form, Members};
use self::stored::StoredMember;
use super::reader::SourceReader;
use super::{Source, Store, head, spill, tree};
use crate::base::error::{Result, error};
use crate::base::limits::Limits;

/// The names of its members start with the archive's own path.
pub(crate) struct Archive {
    path: String,
    whole: Arc<dyn Source>,
    members: Members,
    limits: Limits,
    opened: Mutex<OpenMembers>,
}

#[derive(Default)]
struct OpenMembers {
    /// By where they start, since links give a member many names.
    sources: HashMap<u64, Result<Arc<dyn Source>>>,
    /// The bytes that they have been decompressed to.
    spilled: u64,
}

impl Archive {
    /// Lists `whole`, if it is an archive.
    pub(crate) fn new(
        path: &Path,
        whole: &Arc<dyn Source>,
        limits: &Limits,
    ) -> Result<Option<Self>> {
        let list = match head(whole, 512)? {
            head if zip::starts(&head) => zip::list,
            head if tar::starts(&head) => tar::list,
            _ => return Ok(None),
        };
        let mut members = Members::new(limits);
        list(whole, &mut members)?;
        let (path, whole) = (tree::name_of(path), whole.clone());
        Ok(Some(Self { path, whole, members, limits: *limits, opened: Mutex::default() }))
    }

    /// The name of each file and link, without the archive's path.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.members.names()
    }

    /// The path in this store of `inner`: a member, a prefix, a folder, or nothing for the whole.
    pub(crate) fn path_of(&self, inner: &str) -> Result<String> {
        let mut inner = members::checked_name(inner.as_bytes())?;
        // Most archives have one folder around everything.
        while let [only] = &self.members.list(&inner)[..] {
            inner = [&inner, "/", only].concat().trim_matches('/').into();
        }
        Ok(format!("{}/{inner}", self.path))
    }

    /// `name` without the archive's own path.
    fn inner<'n>(&self, name: &'n str) -> Option<&'n str> {
        let rest = name.strip_prefix(&self.path)?;
        rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
    }

    fn read(&self, contents: &Contents, spilled: &mut u64) -> Result<Arc<dyn Source>> {
        let stored = |sum| StoredMember::new(&self.whole, contents.stored.clone(), sum);
        match contents.form {
            Form::Stored(sum) => Ok(Arc::new(stored(sum))),
            Form::Deflated(sum) => {
                let allowed = spill::allowance(self.whole.size(), &self.limits) - *spilled;
                let in_memory = (spill::IN_MEMORY as u64).saturating_sub(*spilled) as usize;
                let mut plain =
                    flate2::read::DeflateDecoder::new(SourceReader::through(stored(None)));
                let source =
                    spill::spill(zip::checked(&mut plain, sum), allowed, in_memory, &self.limits);
                // An attempt that fails has cost as much.
                *spilled += plain.total_out().min(allowed);
                source
            }
            Form::Unreadable(ref why) => Err(error!(UnknownFormat, "{why}")),
        }
    }
}

impl Store for Archive {
    fn open(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the archive has no such member");
        let contents = self.inner(name).and_then(|it| self.members.file(it)).ok_or_else(missing)?;
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let OpenMembers { sources, spilled } = &mut *opened;
        let source =
            sources.entry(contents.stored.start).or_insert_with(|| self.read(contents, spilled));
        source.clone().map_err(io::Error::other)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self.inner(folder).map(|inner| self.members.list(inner)).unwrap_or_default())
    }
}
