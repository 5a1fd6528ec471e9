//! Files on disk, which a stranger may have named and which may be replaced at any time.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::{MayMap, Memory, Source, read_range};
use crate::base::error::{Error, Result, error};

/// Whether files on disk are brought into memory whole, and how.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    /// Never: only the ranges that are asked for are read.
    Ranges,
    /// By reading them.
    Read,
    Map(MayMap),
    /// By mapping them, but for views alone. Copies are read by range, and so never raise a signal.
    MapViews(MayMap),
}

/// An open, regular file.
pub(crate) struct OpenFile {
    pub file: File,
    metadata: Metadata,
    path: PathBuf,
}

impl OpenFile {
    /// Opens `path` without ever blocking on a FIFO or a device.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io("open the file", cause);
        // Merely opening a device can have effects, so its path is checked before its handle.
        check_regular(&path.metadata().map_err(failed)?)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            libc::O_NONBLOCK | libc::O_NOCTTY,
        );
        let file = options.read(true).open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        check_regular(&metadata)?;
        Ok(Self { file, metadata, path: std::path::absolute(path).map_err(failed)? })
    }

    fn confirm_unchanged(&self) -> io::Result<()> {
        // `cp` overwrites a file in place, which a handle does not guard against.
        let now = self.file.metadata()?;
        let is_same =
            (now.len(), now.modified().ok()) == (self.size(), self.metadata.modified().ok());
        if is_same { Ok(()) } else { Err(changed()) }
    }

    /// The whole file in memory.
    pub(crate) fn contents(&self, access: Access) -> Result<Arc<dyn Source>> {
        Ok(match access {
            // An empty file cannot be mapped.
            Access::Map(may_map) | Access::MapViews(may_map) if self.size() > 0 => {
                Arc::new(Memory(may_map.map(&self.file, self.size())?))
            }
            _ => Arc::new(read_range(self, 0..self.size())?.into_owned()),
        })
    }

    /// Reads without checking that the file is unchanged: whoever maps it has promised that.
    pub(crate) fn peek(&self, buffer: &mut [u8], offset: u64) -> bool {
        read_at(&self.file, buffer, offset).is_ok_and(|len| len == buffer.len())
    }
}

impl Source for OpenFile {
    fn size(&self) -> u64 {
        self.metadata.len()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = read_at(&self.file, buffer, offset)?;
        self.confirm_unchanged().map(|()| len)
    }
}

fn check_regular(metadata: &Metadata) -> Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(error!(Forbidden, "this is a folder, not a regular file")),
        _ => Err(error!(Forbidden, "this is a pipe, socket or device, not a regular file")),
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset)
}

#[cfg(not(any(unix, windows)))]
fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    // Threads share a file's position.
    static POSITION: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = POSITION.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read(&mut file, buffer)
}

/// What tells a file from one that has taken its name, or even its inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    /// The device, the inode, and when the inode last changed, which no program can set.
    pub inode: Option<(u64, u64, i64, i64)>,
}

impl Stamp {
    pub(crate) fn of(OpenFile { metadata: file, .. }: &OpenFile) -> Self {
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (file.ino() != 0).then(|| (file.dev(), file.ino(), file.ctime(), file.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let inode = None;
        Self { len: file.len(), modified: file.modified().ok(), inode }
    }
}

fn changed() -> io::Error {
    io::Error::other("it has changed since it was opened")
}

/// A file that another program is to open by its path.
#[derive(Clone, Debug)]
pub(crate) struct RealFile {
    /// Absolute, and with no link in it.
    pub path: PathBuf,
    pub has_hard_links: bool,
    stamp: Stamp,
}

impl RealFile {
    /// The file that `path` leads to, unless `is_known` says that it is not the one that was read.
    pub(super) fn find(path: &Path, is_known: impl FnOnce(&Stamp) -> bool) -> Result<Self> {
        let path = path.canonicalize().map_err(|cause| Error::io("open the file", cause))?;
        let opened = OpenFile::new(&path)?;
        #[cfg(unix)]
        let has_hard_links = std::os::unix::fs::MetadataExt::nlink(&opened.metadata) > 1;
        #[cfg(not(unix))]
        let has_hard_links = true;
        let file = Self { path, has_hard_links, stamp: Stamp::of(&opened) };
        if is_known(&file.stamp) { Ok(file) } else { Err(Error::io("read the file", changed())) }
    }

    /// Fails if the path now leads to another file, or the file has been written to.
    pub(crate) fn check(&self) -> Result<()> {
        let again = Self::find(&self.path, |stamp| *stamp == self.stamp);
        again.map(drop).map_err(|error| error.in_file(&self.path))
    }
}

/// The files that all models together hold open. macOS allows a process 256 by default.
const MOST_HANDLES: usize = 128;
static HANDLES: AtomicUsize = AtomicUsize::new(0);

/// One particular file, whatever becomes of its name.
///
/// Without a handle, each read opens it again, and fails unless it finds the same file.
pub(crate) struct PinnedFile {
    path: PathBuf,
    stamp: Stamp,
    handle: Option<OpenFile>,
    access: Access,
    whole: OnceLock<Result<Arc<dyn Source>>>,
}

impl PinnedFile {
    /// With `keep_open` it keeps the handle, unless too many files are open already.
    pub(crate) fn new(opened: OpenFile, access: Access, keep_open: bool) -> Self {
        let add_one = |count| (count < MOST_HANDLES).then_some(count + 1);
        let keeps = keep_open && HANDLES.fetch_update(Relaxed, Relaxed, add_one).is_ok();
        let (path, stamp) = (opened.path.clone(), Stamp::of(&opened));
        Self { path, stamp, handle: keeps.then_some(opened), access, whole: OnceLock::new() }
    }

    fn with_file<R>(&self, work: impl FnOnce(&OpenFile) -> io::Result<R>) -> io::Result<R> {
        if let Some(opened) = &self.handle {
            return work(opened);
        }
        // An error with no kind cannot be taken for a file that was missing all along.
        let opened =
            OpenFile::new(&self.path).map_err(|error| io::Error::other(error.to_string()))?;
        if Stamp::of(&opened) == self.stamp { work(&opened) } else { Err(changed()) }
    }
}

impl Drop for PinnedFile {
    fn drop(&mut self) {
        HANDLES.fetch_sub(self.handle.is_some().into(), Relaxed);
    }
}

impl Source for PinnedFile {
    fn size(&self) -> u64 {
        self.stamp.len
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.with_file(|opened| opened.read_at(buffer, offset))
    }

    fn in_memory(&self) -> Option<&[u8]> {
        let whole = self.whole.get().filter(|_| !matches!(self.access, Access::MapViews(_)));
        whole?.as_ref().ok()?.in_memory()
    }

    fn lend(&self) -> io::Result<Option<&[u8]>> {
        if let Access::Ranges = self.access {
            return Ok(None);
        }
        let whole = self.whole.get_or_init(|| {
            let contents =
                self.with_file(|it| it.confirm_unchanged().map(|()| it.contents(self.access)));
            contents.map_err(|cause| Error::io("read the file", cause))?
        });
        whole
            .as_ref()
            .map(|whole| whole.in_memory())
            .map_err(|error| io::Error::other(error.clone()))
    }
}
