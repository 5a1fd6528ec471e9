//! A tar or zip archive as a store. Each member is a source, and nothing is written under its name.

mod members;
mod stored;
mod tar;

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use self::members::{Member, Members};
use self::stored::StoredMember;
use super::reader::damage_or_failure;
use super::zip::{self, Contents};
use super::{Source, Store, head, listing, relative, spill, tree};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;

/// The names of its members start with the archive's own path.
pub(crate) struct Archive {
    path: String,
    whole: Arc<dyn Source>,
    pub members: Members,
    limits: Limits,
    /// Whether a deflated member with a wrong checksum fails to open, and not only to verify.
    checksums: bool,
    opened: Mutex<OpenMembers>,
}

#[derive(Default)]
struct OpenMembers {
    /// By their offset in the archive, since links give a member many names.
    sources: HashMap<u64, Result<Arc<dyn Source>>>,
    /// The bytes that they have been decompressed to.
    spilled: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Tar,
    Zip,
}

impl Kind {
    /// The kind of archive that `file` starts as.
    pub(crate) fn of(file: &dyn Source) -> Result<Option<Self>> {
        Ok(match &*head(file, tar::HEADER_LEN as u64)? {
            // A writer that might have had to split the archive puts a mark in front.
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', _, _, b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            head => tar::starts(head).then_some(Self::Tar),
        })
    }
}

impl Archive {
    pub(crate) fn new(
        path: &Path,
        kind: Kind,
        whole: Arc<dyn Source>,
        limits: Limits,
        checksums: bool,
    ) -> Result<Self> {
        let mut members = Members::new(Budget::new(&limits));
        match kind {
            Kind::Tar => tar::list(&whole, &mut members)?,
            Kind::Zip => list_zip(&whole, &mut members, &limits)?,
        }
        let (path, opened) = (tree::name_of(path), Mutex::default());
        Ok(Self { path, whole, members, limits, checksums, opened })
    }

    /// The path in this store of `inner`: a member, a prefix, a folder, or nothing for the whole.
    pub(crate) fn path_of(&self, inner: &Path) -> Result<String> {
        let mut inner = members::normal_name(inner.as_os_str().as_encoded_bytes())?;
        // Most archives have one folder around everything.
        while let [only] = &self.members.list(&inner)?[..] {
            inner = [&inner, "/", only].concat().trim_matches('/').into();
            if !only.ends_with('/') {
                break;
            }
        }
        Ok(format!("{}/{inner}", self.path))
    }

    /// `name` without the archive's own path.
    fn inner<'n>(&self, name: &'n str) -> Option<&'n str> {
        let rest = name.strip_prefix(&self.path)?;
        rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
    }

    fn read(&self, contents: &Contents, spilled: &mut u64) -> Result<Arc<dyn Source>> {
        let (stored, sum) = (contents.stored.clone(), contents.sum);
        if !contents.is_deflated.clone()? {
            return Ok(Arc::new(StoredMember::new(self.whole.clone(), stored, sum)));
        }
        self.whole.will_read(std::slice::from_ref(&stored));
        let reader = zip::read(&self.whole, stored, true, 32 << 10);
        let plain = spill::spill(reader, self.whole.size(), spilled, &self.limits)?;
        let member = StoredMember::new(plain.clone(), 0..plain.size(), sum);
        self.checksums.then(|| member.check_sum()).transpose()?;
        Ok(Arc::new(member))
    }
}

fn list_zip(whole: &dyn Source, members: &mut Members, limits: &Limits) -> Result<()> {
    const FOLDER: u32 = 0o04;
    const LINK: u32 = 0o12;
    let directory = zip::directory(whole, &mut Budget::new(limits))?;
    for zip::Member { name, mode, contents, .. } in directory.members {
        match (mode >> 12, &contents.is_deflated) {
            (FOLDER, _) if contents.len == 0 => {}
            // A link's contents are its target.
            (LINK, &Ok(is_deflated)) => {
                let (reader, mut target) =
                    (zip::read(whole, contents.stored, is_deflated, 512), vec![]);
                let read = reader.take(relative::LONGEST as u64 + 1).read_to_end(&mut target);
                read.map_err(|cause| damage_or_failure("cannot read a link", cause))?;
                members.add(&name, Member::Link(listing::text_of(&target)))?;
            }
            _ => members.add(&name, Member::File(contents))?,
        }
    }
    Ok(())
}

impl Store for Archive {
    fn open(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the archive has no such member");
        let contents = self.members.file(self.inner(name).ok_or_else(missing)?);
        let contents = contents.map_err(io::Error::other)?.ok_or_else(missing)?;
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let OpenMembers { sources, spilled } = &mut *opened;
        let source =
            sources.entry(contents.stored.start).or_insert_with(|| self.read(contents, spilled));
        source.clone().map_err(io::Error::other)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.inner(folder)
            .map_or(Ok(Vec::new()), |it| self.members.list(it).map_err(io::Error::other))
    }
}
