//! The files of one model. Shards and external data are opened on first use.

use alloc::{boxed::Box, vec::Vec};
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::{Bytes, foreign};
use crate::error::{Error, Result, error};
use crate::index::{FileId, Piece};
use crate::source::disk::{MayMap, Opened};
use crate::source::folder::Folder;

pub(super) type Resolver = Box<dyn Fn(&str) -> io::Result<Bytes> + Send + Sync>;

/// Where the files that a model names come from.
pub(super) enum Source {
    Disk(Folder, Option<MayMap>),
    Resolver(Resolver),
    Nowhere,
}

pub(super) struct Files {
    pub root: Bytes,
    /// The root file as the user would write it. Empty for bytes in memory.
    pub path: PathBuf,
    source: Source,
    others: Vec<Other>,
    /// Links give one file many names, which must not multiply its memory.
    loaded: Mutex<HashMap<(u64, u64), Bytes>>,
}

struct Other {
    name: PathBuf,
    path: PathBuf,
    /// The length, and the identity if there is one.
    measured: OnceLock<Result<Measure>>,
    bytes: OnceLock<Result<Bytes>>,
}

type Measure = (u64, Option<(u64, u64)>);

impl Files {
    pub(super) fn new(root: Bytes, path: PathBuf, source: Source) -> Self {
        Self { root, path, source, others: Vec::new(), loaded: Mutex::default() }
    }

    /// Sets the other files, in the order of their ids.
    pub(super) fn register(&mut self, names: &HashMap<PathBuf, FileId>) {
        let mut names: Vec<_> = names.iter().collect();
        names.sort_unstable_by_key(|&(_, id)| id);
        let others = names.into_iter().map(|(name, _)| Other {
            name: name.clone(),
            path: self.path_of(name),
            measured: OnceLock::new(),
            bytes: OnceLock::new(),
        });
        self.others = others.collect();
    }

    pub(super) fn root(&self) -> &[u8] {
        (*self.root).as_ref()
    }

    /// A name in the model, as the user would write it.
    pub(super) fn path_of(&self, name: &Path) -> PathBuf {
        self.path.with_file_name(name)
    }

    pub(super) fn path(&self, file: FileId) -> &Path {
        file.other().map_or(&self.path, |i| &self.others[i].path)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        core::iter::once(&*self.path).chain(self.others.iter().map(|other| &*other.path))
    }

    /// Whether a folder beside the root file holds a checkpoint's data.
    pub(super) fn has_shards_in(&self, name: &str) -> bool {
        let Source::Disk(folder, _) = &self.source else { return false };
        let entries = folder.join(name.as_ref()).read_dir().into_iter().flatten().flatten();
        entries.into_iter().any(|entry| entry.file_name().to_string_lossy().contains(".data-"))
    }

    /// The contents of a file that the model names.
    pub(super) fn load(&self, name: &Path) -> Result<Bytes> {
        let bytes = match &self.source {
            Source::Disk(folder, may_map) => {
                folder.open(name).and_then(|opened| self.contents(&opened, *may_map))
            }
            Source::Resolver(resolve) => {
                resolve(&name.to_string_lossy()).map_err(|e| Error::io("resolve the file", e))
            }
            Source::Nowhere => {
                let cause = io::Error::new(io::ErrorKind::NotFound, "the model came from memory");
                Err(Error::io("open the file", cause))
            }
        };
        bytes
            .and_then(|bytes| refuse_pointer((*bytes).as_ref()).map(|()| bytes))
            .map_err(|e| e.in_file(&self.path_of(name)))
    }

    fn contents(&self, opened: &Opened, may_map: Option<MayMap>) -> Result<Bytes> {
        let Some(identity) = opened.identity() else { return opened.contents(may_map) };
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = loaded.get(&identity) {
            return Ok(bytes.clone());
        }
        Ok(loaded.entry(identity).or_insert(opened.contents(may_map)?).clone())
    }

    /// The contents of a file, which stay for as long as the model lives.
    pub(super) fn bytes(&self, file: FileId) -> Result<&[u8]> {
        let Some(other) = file.other().map(|i| &self.others[i]) else { return Ok(self.root()) };
        match other.bytes.get_or_init(|| self.load(&other.name)) {
            Ok(bytes) => Ok((**bytes).as_ref()),
            Err(error) => Err(error.clone()),
        }
    }

    /// Hands over a file that was loaded while the index was built.
    pub(super) fn adopt(&self, file: FileId, bytes: Bytes) {
        if let Some(i) = file.other() {
            self.others[i].bytes.get_or_init(|| Ok(bytes));
        }
    }

    /// The bytes of a piece.
    pub(super) fn piece(&self, piece: &Piece) -> Result<&[u8]> {
        slice(self.bytes(piece.file)?, piece).map_err(|e| e.in_file(self.path(piece.file)))
    }

    /// Checks that a piece lies inside its file, without loading the file from disk.
    pub(super) fn check(&self, piece: &Piece) -> Result<()> {
        check_range(self.measure(piece.file)?.0, piece)
            .map_err(|e| e.in_file(self.path(piece.file)))
    }

    fn measure(&self, file: FileId) -> Result<Measure> {
        let (Source::Disk(folder, _), Some(i)) = (&self.source, file.other()) else {
            return Ok((self.bytes(file)?.len() as u64, None));
        };
        let Other { name, path, measured, .. } = &self.others[i];
        let measure = || {
            let opened = folder.open(name)?;
            if opened.metadata.len() <= MAX_POINTER_LEN as u64 {
                refuse_pointer(&opened.read(0, opened.metadata.len())?)?;
            }
            Ok((opened.metadata.len(), opened.identity()))
        };
        measured.get_or_init(|| measure().map_err(|e: Error| e.in_file(path))).clone()
    }

    /// The size of the root file and of each other one that has been measured or loaded, once.
    pub(super) fn size_so_far(&self) -> u64 {
        let mut seen = std::collections::HashSet::new();
        let lens = self.others.iter().filter_map(|other| {
            match (other.measured.get(), other.bytes.get()) {
                (Some(&Ok((len, identity))), _) => {
                    identity.is_none_or(|id| seen.insert(id)).then_some(len)
                }
                (None, Some(Ok(bytes))) => Some((**bytes).as_ref().len() as u64),
                _ => None,
            }
        });
        lens.fold(self.root().len() as u64, u64::saturating_add)
    }

    /// Calls `visit` with each chunk of a piece. A file that is not mapped and not yet in memory
    /// stays out of it.
    pub(super) fn stream(
        &self,
        piece: &Piece,
        chunk_len: usize,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let unloaded =
            piece.file.other().map(|i| &self.others[i]).filter(|o| o.bytes.get().is_none());
        let (Source::Disk(folder, None), Some(other)) = (&self.source, unloaded) else {
            return self.piece(piece).map(|bytes| bytes.chunks(chunk_len).for_each(visit));
        };
        self.check(piece)?;
        let mut stream = || {
            let (opened, end) = (folder.open(&other.name)?, piece.offset + piece.len);
            let mut chunk = Vec::with_capacity(piece.len.min(chunk_len as u64) as usize);
            for offset in (piece.offset..end).step_by(chunk_len) {
                opened.read_into(offset, (end - offset).min(chunk_len as u64), &mut chunk)?;
                visit(&chunk);
            }
            Ok(())
        };
        stream().map_err(|e: Error| e.in_file(&other.path))
    }
}

/// The bytes of a piece of `file`.
pub(super) fn slice<'a>(file: &'a [u8], piece: &Piece) -> Result<&'a [u8]> {
    check_range(file.len() as u64, piece)?;
    let start = piece.offset.min(file.len() as u64) as usize;
    Ok(&file[start..][..piece.len as usize])
}

/// As in TensorFlow, the offset of an empty piece does not matter.
fn check_range(file_len: u64, &Piece { offset, len, .. }: &Piece) -> Result<()> {
    if len > 0 && offset.checked_add(len).is_none_or(|end| end > file_len) {
        let error = error!(
            Malformed,
            "the file is too short: {len} bytes are needed here, but it ends at {file_len}"
        );
        return Err(error.at_offset(offset));
    }
    Ok(())
}

/// The specification of Git LFS keeps pointers below this.
const MAX_POINTER_LEN: usize = 1024;

/// External data has no checksum, so the text of a pointer could pass for a small tensor's values.
fn refuse_pointer(bytes: &[u8]) -> Result<()> {
    let is_pointer = bytes.len() <= MAX_POINTER_LEN && bytes.starts_with(foreign::LFS_POINTER);
    is_pointer.then(|| foreign::identify(bytes)).flatten().map_or(Ok(()), Err)
}
