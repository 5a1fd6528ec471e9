//! The files of one model, and how much of each is in memory.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::disk::{Opened, Pinned, Stamp};
use super::folder::Folder;
use super::{MayMap, Source, read_range};
use crate::base::error::{Error, Result, error};

/// So many of a model's files are opened along with it. Of the others only a stamp is taken.
const OPENED_AT_ONCE: usize = 64;
/// A model with more files maps one only if a tensor is borrowed from it. Linux allows a process
/// 65,530 mappings, and two models may be open.
const MAPPED_FOR_COPIES: usize = 4096;

/// How the values that a tensor borrows get into memory.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Map(MayMap),
    /// Their whole file is read.
    Whole,
    /// Only they are read.
    Ranges,
}

impl Access {
    pub(crate) fn may_map(self) -> Option<MayMap> {
        match self {
            Self::Map(may_map) => Some(may_map),
            Self::Whole | Self::Ranges => None,
        }
    }
}

/// Where the files that a model names come from.
pub(crate) enum Siblings {
    Disk(Folder),
    Resolver(Box<Resolve>),
    Nowhere,
}

type Resolve = dyn Fn(&str) -> io::Result<Arc<dyn Source>> + Send + Sync;

/// The file that was opened, another file, or a decompressed block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileId(u32);

impl FileId {
    pub(crate) const ROOT: Self = Self(0);
}

/// A range of a file, not yet checked against the file's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Extent {
    pub file: FileId,
    pub offset: u64,
    pub len: u64,
}

impl Extent {
    #[inline]
    pub(crate) fn end(self) -> u64 {
        self.offset.saturating_add(self.len)
    }

    #[inline]
    pub(crate) fn range(self) -> Range<u64> {
        self.offset..self.end()
    }
}

pub(crate) struct Files {
    root: Arc<dyn Source>,
    access: Access,
    siblings: Siblings,
    /// What errors call a root that has no path.
    pub label: PathBuf,
    /// In the order of their ids.
    files: Vec<File>,
    ids: HashMap<PathBuf, FileId>,
    /// Links give one file many names, which must not multiply its memory.
    loaded: Mutex<HashMap<Stamp, Arc<dyn Source>>>,
}

#[derive(Default)]
struct File {
    /// Relative to the model's folder.
    name: PathBuf,
    /// As the user would write it. Empty for bytes in memory.
    path: PathBuf,
    /// What had that name when the model was opened.
    stamp: Option<Stamp>,
    /// Of a decompressed block, the stored one.
    compressed: Option<Extent>,
    /// What the model says that the whole file hashes to.
    checksums: BTreeSet<Box<[u8]>>,
    contents: OnceLock<Result<Contents>>,
    /// A file on disk, once it is mapped or read.
    whole: OnceLock<Result<Arc<dyn Source>>>,
}

enum Contents {
    Disk(Arc<Pinned>),
    Given(Arc<dyn Source>),
}

impl Files {
    pub(crate) fn new(
        root: Arc<dyn Source>,
        path: PathBuf,
        access: Access,
        from: Siblings,
    ) -> Self {
        let contents = Ok(Contents::Given(root.clone())).into();
        let files = Vec::from([File { path, contents, ..File::default() }]);
        let (label, ids, loaded) = Default::default();
        Self { root, access, siblings: from, label, files, ids, loaded }
    }

    #[inline]
    pub(crate) fn root(&self) -> &dyn Source {
        &*self.root
    }

    pub(crate) fn shared_root(&self) -> Arc<dyn Source> {
        self.root.clone()
    }

    /// The stored files that can be opened, each with its name unless it is the root.
    pub(crate) fn opened(&self) -> impl Iterator<Item = (FileId, Option<&Path>, &dyn Source)> {
        let stored = (0..).map(FileId).zip(&self.files).filter(|(_, it)| it.compressed.is_none());
        stored.filter_map(|(id, file)| {
            let name = (id != FileId::ROOT).then_some(&*file.name);
            Some((id, name, self.contents(id).ok()?.source()))
        })
    }

    #[inline]
    pub(crate) fn access(&self) -> Access {
        self.access
    }

    pub(crate) fn siblings(&self) -> &Siblings {
        &self.siblings
    }

    /// How many files the model names.
    pub(crate) fn named(&self) -> usize {
        self.ids.len()
    }

    pub(crate) fn id(&self, name: &Path) -> Option<FileId> {
        self.ids.get(name).copied()
    }

    /// Adds a file that the model names. From now on, no other can take its place on disk.
    pub(crate) fn add(&mut self, name: PathBuf) -> FileId {
        let mut file = File { path: self.path_of(&name), name, ..File::default() };
        if let Siblings::Disk(folder) = &self.siblings {
            let stamp = || folder.join(&file.name).metadata().ok().map(|found| Stamp::of(&found));
            file.stamp = (self.named() >= OPENED_AT_ONCE).then(stamp).flatten();
            if file.stamp.is_none() {
                let pinned = folder.open(&file.name).and_then(|opened| self.pin(&file, opened));
                file.contents = checked(pinned, &file.path).into();
            }
        }
        self.ids.insert(file.name.clone(), self.next_id());
        self.push(file)
    }

    /// A mapping pins a file without using up a descriptor.
    fn pin(&self, file: &File, opened: Opened) -> Result<Contents> {
        let mapped = self.access.may_map().and_then(|may_map| opened.contents(Some(may_map)).ok());
        Ok(Contents::Disk(Arc::new(match mapped {
            Some(mapping) => {
                file.whole.get_or_init(|| Ok(mapping));
                Pinned::closed(&opened)
            }
            None => Pinned::new(opened),
        })))
    }

    /// Notes a checksum of a whole file, and returns whether it is a new one.
    pub(crate) fn declare_checksum(&mut self, id: FileId, checksum: &[u8]) -> bool {
        let known = &mut self.files[id.0 as usize].checksums;
        !known.contains(checksum) && known.insert(checksum.into())
    }

    pub(crate) fn declared_checksums(
        &self,
    ) -> impl Iterator<Item = (FileId, &BTreeSet<Box<[u8]>>)> + Clone {
        let all = (0..).map(FileId).zip(self.files.iter().map(|file| &file.checksums));
        all.filter(|(_, checksums)| !checksums.is_empty())
    }

    /// Adds advice to the error of the first file on disk that is missing, if one is.
    pub(crate) fn advise_on_missing(&mut self, advice: impl FnOnce() -> Option<String>) {
        let mut errors = self.files.iter_mut().filter_map(|f| f.contents.get_mut()?.as_mut().err());
        if let Siblings::Disk(_) = self.siblings
            && let Some(error) = errors.find(|error| error.is_not_found())
        {
            *error = error.clone().with_advice(advice());
        }
    }

    /// Keeps what the block at `compressed` decompresses to, as a file of its own.
    pub(crate) fn add_block(&mut self, bytes: Vec<u8>, compressed: Extent) {
        let contents = Ok(Contents::Given(Arc::new(bytes))).into();
        self.push(File { compressed: Some(compressed), contents, ..File::default() });
    }

    /// The id of the next file or block to be added.
    pub(crate) fn next_id(&self) -> FileId {
        FileId(self.files.len() as u32)
    }

    fn push(&mut self, file: File) -> FileId {
        let id = self.next_id();
        self.files.push(file);
        id
    }

    #[inline]
    fn file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }

    /// Where the block was stored, if this is a decompressed one.
    #[inline]
    pub(crate) fn compressed(&self, id: FileId) -> Option<Extent> {
        self.file(id).compressed
    }

    /// A name in the model, as the user would write it.
    pub(crate) fn path_of(&self, name: &Path) -> PathBuf {
        self.path(FileId::ROOT).with_file_name(name)
    }

    #[inline]
    pub(crate) fn path(&self, id: FileId) -> &PathBuf {
        &self.file(self.compressed(id).map_or(id, |block| block.file)).path
    }

    /// What an error calls the file.
    #[inline]
    pub(crate) fn name_in_errors(&self, id: FileId) -> &PathBuf {
        let path = self.path(id);
        if path.as_os_str().is_empty() { &self.label } else { path }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|file| file.compressed.is_none()).map(|file| &*file.path)
    }

    /// Opens a file beside the root file, without adding it to the model's.
    pub(crate) fn open(&self, name: &Path) -> Result<Arc<dyn Source>> {
        Ok(self.find(name, None)?.shared())
    }

    /// Adds a file that [`Self::open`] has found. Nothing is read from it again.
    pub(crate) fn add_opened(&mut self, name: PathBuf, source: Arc<dyn Source>) -> FileId {
        let (path, contents) = (self.path_of(&name), Ok(Contents::Given(source)).into());
        self.ids.insert(name.clone(), self.next_id());
        self.push(File { name, path, contents, ..File::default() })
    }

    fn find(&self, name: &Path, stamp: Option<Stamp>) -> Result<Contents> {
        let found = match &self.siblings {
            Siblings::Disk(folder) => folder.open(name).and_then(|opened| {
                stamp.map_or(Ok(()), |stamp| stamp.confirm(&opened))?;
                Ok(Contents::Disk(Arc::new(Pinned::closed(&opened))))
            }),
            Siblings::Resolver(resolve) => resolve(&name.to_string_lossy())
                .map(Contents::Given)
                .map_err(|e| Error::io("resolve the file", e)),
            Siblings::Nowhere => {
                let cause = io::Error::new(io::ErrorKind::NotFound, "the model came from memory");
                Err(Error::io("open the file", cause))
            }
        };
        checked(found, &self.path_of(name))
    }

    #[inline]
    fn contents(&self, id: FileId) -> Result<&Contents> {
        let file = self.file(id);
        let contents = file.contents.get_or_init(|| self.find(&file.name, file.stamp));
        contents.as_ref().map_err(Error::clone)
    }

    /// The whole file in memory, where it stays; or as it was given, by a user's source.
    #[inline]
    pub(crate) fn whole(&self, id: FileId) -> Result<&Arc<dyn Source>> {
        let file = self.file(id);
        match self.contents(id)? {
            Contents::Given(source) => Ok(source),
            Contents::Disk(pinned) => {
                let load = || self.load(pinned).map_err(|e| e.in_file(&file.path));
                file.whole.get_or_init(load).as_ref().map_err(Error::clone)
            }
        }
    }

    /// A file whose structure is to be read, in the way that the root file is.
    pub(crate) fn like_root(&self, id: FileId) -> Result<Arc<dyn Source>> {
        match self.access {
            Access::Map(_) | Access::Whole => self.whole(id).cloned(),
            Access::Ranges => self.contents(id).map(Contents::shared),
        }
    }

    fn load(&self, pinned: &Pinned) -> Result<Arc<dyn Source>> {
        let load = || pinned.with_file(|opened| opened.contents(self.access.may_map()))?;
        let Some(identity) = pinned.identity() else { return load() };
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(whole) = loaded.get(&identity) {
            return Ok(whole.clone());
        }
        Ok(loaded.entry(identity).or_insert(load()?).clone())
    }

    /// The file to copy values from. It is in memory only if that costs none.
    #[inline]
    pub(crate) fn source(&self, id: FileId) -> Result<&dyn Source> {
        let is_mapped = self.access.may_map().is_some() && self.named() <= MAPPED_FOR_COPIES;
        if is_mapped || matches!(self.file(id).whole.get(), Some(Ok(_))) {
            return Ok(&**self.whole(id)?);
        }
        self.contents(id).map(Contents::source)
    }

    /// Neither maps nor reads the file.
    #[inline]
    pub(crate) fn size(&self, id: FileId) -> Result<u64> {
        Ok(self.contents(id)?.source().size())
    }

    /// Checks that an extent lies inside its file.
    #[inline]
    pub(crate) fn check(&self, extent: Extent) -> Result<()> {
        let size = self.size(extent.file)?;
        // As in TensorFlow, the offset of an empty extent does not matter.
        if extent.len > 0 && extent.end() > size {
            return Err(too_short(extent, size).in_file(self.path(extent.file)));
        }
        Ok(())
    }

    /// The size of the files that have been opened so far, each counted once.
    pub(crate) fn size_so_far(&self) -> u64 {
        let mut seen = HashSet::new();
        let stored = self.files.iter().filter(|file| file.compressed.is_none());
        let opened = stored.filter_map(|file| file.contents.get()?.as_ref().ok());
        let distinct = opened.filter(|contents| match contents {
            Contents::Disk(pinned) => pinned.identity().is_none_or(|stamp| seen.insert(stamp)),
            Contents::Given(_) => true,
        });
        distinct.fold(0, |sum, contents| sum.saturating_add(contents.source().size()))
    }
}

impl Contents {
    #[inline]
    fn source(&self) -> &dyn Source {
        match self {
            Self::Disk(pinned) => &**pinned,
            Self::Given(source) => &**source,
        }
    }

    fn shared(&self) -> Arc<dyn Source> {
        match self {
            Self::Disk(pinned) => pinned.clone(),
            Self::Given(source) => source.clone(),
        }
    }
}

pub(crate) const LFS_POINTER: &[u8] = b"version https://git-lfs";
pub(crate) const LFS_POINTER_IS: &str = "a Git LFS pointer; `git lfs pull` fetches the real file";

/// External data has no checksum, so the text of a Git LFS pointer could pass for small values.
fn checked(found: Result<Contents>, path: &Path) -> Result<Contents> {
    /// The specification of Git LFS keeps pointers below this.
    const LONGEST_POINTER: u64 = 1024;
    let check = |contents: Contents| {
        let source = contents.source();
        let len = LFS_POINTER.len() as u64;
        if (len..=LONGEST_POINTER).contains(&source.size())
            && read_range(source, 0..len)? == LFS_POINTER
        {
            let what = LFS_POINTER_IS;
            return Err(error!(UnknownFormat, "cannot read tensors from this file: it is {what}"));
        }
        Ok(contents)
    };
    found.and_then(check).map_err(|e| e.in_file(path))
}

#[cold]
fn too_short(Extent { offset, len, .. }: Extent, size: u64) -> Error {
    error!(Malformed, "the file is too short: {len} bytes are needed here, but it ends at {size}")
        .at_offset(offset)
}
