//! The table of one model's files.

#[cfg(feature = "sha1")]
mod sha1;
mod verify;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::disk::RealFile;
use super::siblings::Siblings;
use super::{Extent, FileId, Source, lfs};
use crate::base::error::{Error, Result, error};

/// A model holds its first so many files open or mapped. Later ones are opened for each read.
const OPENED_AT_ONCE: usize = 64;

pub(crate) struct Files {
    root: Arc<dyn Source>,
    pub siblings: Siblings,
    /// The compressed file that a root with no path came out of.
    pub label: PathBuf,
    /// Whether a checksum covers each value in the files beside the root.
    pub has_checksums: bool,
    /// In the order of their ids.
    files: Vec<File>,
    ids: HashMap<PathBuf, FileId>,
    #[cfg(feature = "sha1")]
    digests: sha1::Digests,
}

#[derive(Default)]
struct File {
    /// Relative to the model's folder.
    name: PathBuf,
    /// As the user would write it. Empty for bytes in memory.
    path: PathBuf,
    /// Where a decompressed block was stored.
    compressed: Option<Extent>,
    /// What the model says that the whole file hashes to.
    checksums: BTreeSet<Box<[u8]>>,
    source: OnceLock<Result<Arc<dyn Source>>>,
    /// Whether this file and the root have passed [`Files::verify`].
    is_verified: AtomicBool,
}

impl Files {
    pub(crate) fn new(root: Arc<dyn Source>, path: PathBuf, siblings: Siblings) -> Self {
        let files = vec![File { path, source: Ok(root.clone()).into(), ..File::default() }];
        Self {
            root,
            siblings,
            label: PathBuf::new(),
            has_checksums: false,
            files,
            ids: HashMap::new(),
            #[cfg(feature = "sha1")]
            digests: Default::default(),
        }
    }

    #[inline]
    pub(crate) fn root(&self) -> &Arc<dyn Source> {
        &self.root
    }

    /// The files as they are stored, which leaves out decompressed blocks.
    pub(crate) fn stored(&self) -> impl Iterator<Item = FileId> {
        (0..self.next_id().0).map(FileId).filter(|&id| self.compressed(id).is_none())
    }

    /// The name by which the model knows the file. The root file has none.
    pub(crate) fn name(&self, id: FileId) -> &Path {
        &self.file(id).name
    }

    /// Adds a file that the model names, unless the format has `opened` it already. One on disk is
    /// opened now, so that no other can take its place.
    pub(crate) fn add(&mut self, name: PathBuf, opened: Option<Arc<dyn Source>>) -> FileId {
        let on_disk = || {
            self.siblings
                .is_disk()
                .then(|| self.open_sibling(&name, self.named_count() < OPENED_AT_ONCE))
        };
        let source = opened.map(Ok).or_else(on_disk).map_or_else(OnceLock::new, OnceLock::from);
        let (id, path) = (self.next_id(), self.path_of(&name));
        self.ids.insert(name.clone(), id);
        self.files.push(File { name, path, source, ..File::default() });
        id
    }

    /// Keeps what the block at `compressed` decompresses to, as a file of its own.
    pub(crate) fn add_block(&mut self, bytes: Vec<u8>, compressed: Extent) {
        let source = Ok(Arc::new(bytes) as _).into();
        self.files.push(File { compressed: Some(compressed), source, ..File::default() });
    }

    /// Adds advice to the error of the first file on disk that is missing, if one is.
    pub(crate) fn advise_on_missing(&mut self, advice: impl FnOnce() -> Option<String>) {
        let mut errors = self.files.iter_mut().filter_map(|f| f.source.get_mut()?.as_mut().err());
        if let Some(error) = errors.find(|error| error.is_not_found() && self.siblings.is_disk()) {
            *error = error.clone().with_advice(advice());
        }
    }

    /// Opens a file beside the root file, without adding it to the model's.
    pub(crate) fn open(&self, name: &Path) -> Result<Arc<dyn Source>> {
        self.open_sibling(name, false)
    }

    fn open_sibling(&self, name: &Path, keep_open: bool) -> Result<Arc<dyn Source>> {
        let file = self.siblings.open(name, keep_open);
        file.and_then(|file| lfs::refuse_pointer(&file, self.has_checksums).map(|()| file))
            .map_err(|error| error.in_file(&self.path_of(name)))
    }

    #[inline]
    pub(crate) fn shared(&self, id: FileId) -> Result<&Arc<dyn Source>> {
        let file = self.file(id);
        file.source.get_or_init(|| self.open(&file.name)).as_ref().map_err(Error::clone)
    }

    #[inline]
    pub(crate) fn source(&self, id: FileId) -> Result<&dyn Source> {
        self.shared(id).map(|source| &**source)
    }

    /// The file's source, if it has been opened before.
    #[inline]
    pub(crate) fn opened(&self, id: FileId) -> Option<&dyn Source> {
        self.file(id).source.get()?.as_deref().ok()
    }

    /// As [`Source::lend`].
    #[inline]
    pub(crate) fn lend(&self, id: FileId) -> Result<Option<&[u8]>> {
        self.source(id)?.lend().map_err(|cause| self.failed(id, cause))
    }

    #[cold]
    fn failed(&self, id: FileId, cause: std::io::Error) -> Error {
        Error::io("read the file", cause).in_file(self.name_in_errors(id))
    }

    /// Where the file is on disk. Nothing if it is in a store, an archive or memory.
    pub(crate) fn real_file(&self, id: FileId) -> Result<Option<RealFile>> {
        let Siblings::Disk(folder) = &self.siblings else { return Ok(None) };
        let name = (id != FileId::ROOT).then(|| self.name(id));
        folder.real_file(name, self.shared(id)?).map(Some).map_err(|e| e.in_file(self.path(id)))
    }

    /// The size of the files that have been opened so far. One with several names counts once.
    pub(crate) fn size_so_far(&self) -> u64 {
        let mut seen = HashSet::new();
        let opened = self.stored().filter_map(|id| self.file(id).source.get()?.as_ref().ok());
        let distinct = opened.filter(|source| seen.insert(Arc::as_ptr(source).addr()));
        distinct.fold(0, |sum, source| sum.saturating_add(source.size()))
    }

    /// How many files the model names.
    pub(crate) fn named_count(&self) -> usize {
        self.ids.len()
    }

    pub(crate) fn id(&self, name: &Path) -> Option<FileId> {
        self.ids.get(name).copied()
    }

    /// The id of the next file or block to be added.
    pub(crate) fn next_id(&self) -> FileId {
        FileId(self.files.len() as u32)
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

    /// Checks that an extent lies inside its file.
    #[inline]
    pub(crate) fn check(&self, extent: Extent) -> Result<()> {
        let size = self.source(extent.file)?.size();
        // As in TensorFlow, the offset of an empty extent does not matter.
        if extent.len > 0 && extent.end() > size {
            return Err(too_short(extent, size).in_file(self.path(extent.file)));
        }
        Ok(())
    }
}

#[cold]
fn too_short(Extent { offset, len, .. }: Extent, size: u64) -> Error {
    error!(Malformed, "the file is too short: {len} bytes are needed here, but it ends at {size}")
        .at_offset(offset)
}
