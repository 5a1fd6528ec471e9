//! Files on disk, which a stranger may have named and which may be replaced at any time.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use super::{MayMap, Memory, Source, read_range};
use crate::base::error::{Error, Result, error};

/// An open, regular file.
pub(crate) struct Opened {
    pub file: File,
    pub metadata: Metadata,
    path: PathBuf,
}

impl Opened {
    /// Opens `path` without ever blocking on a FIFO or a device.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io("open the file", cause);
        // Merely opening a device can have effects, so look first. The handle has the last word.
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

    /// The contents: mapped if that is promised to be sound, else read into memory.
    pub(crate) fn contents(&self, may_map: Option<MayMap>) -> Result<Arc<dyn Source>> {
        Ok(match may_map {
            // An empty file cannot be mapped.
            Some(may_map) if self.size() > 0 => Arc::new(Memory(may_map.map(&self.file)?)),
            _ => Arc::new(read_range(self, 0..self.size())?.into_owned()),
        })
    }

    /// Reads with no check that the file is as it was, which whoever maps it has promised.
    pub(crate) fn peek(&self, buffer: &mut [u8], offset: u64) -> bool {
        read_at(&self.file, buffer, offset).is_ok_and(|len| len == buffer.len())
    }
}

impl Source for Opened {
    fn size(&self) -> u64 {
        self.metadata.len()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = read_at(&self.file, buffer, offset)?;
        // `cp` overwrites a file in place, which a handle does not guard against.
        let now = self.file.metadata()?;
        if (now.len(), now.modified().ok()) != (self.size(), self.metadata.modified().ok()) {
            return Err(changed());
        }
        Ok(len)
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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    /// The device, the inode, and when the inode last changed, which no program can set.
    inode: Option<(u64, u64, i64, i64)>,
}

impl Stamp {
    pub(super) fn of(file: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (file.ino() != 0).then(|| (file.dev(), file.ino(), file.ctime(), file.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let inode = None;
        Self { len: file.len(), modified: file.modified().ok(), inode }
    }

    /// Refuses any other file than the one that was stamped.
    pub(super) fn confirm(self, opened: &Opened) -> Result<()> {
        if self != Self::of(&opened.metadata) {
            return Err(Error::io("open the file", changed()));
        }
        Ok(())
    }
}

fn changed() -> io::Error {
    io::Error::other("it has changed since the model was opened")
}

/// The files that all models together hold open. macOS allows a process 256 by default.
const MOST_HELD: usize = 128;
static HELD: AtomicUsize = AtomicUsize::new(0);

/// One particular file, whatever becomes of its name.
///
/// It is held open while few others are. Otherwise each read opens it again, and fails unless it
/// finds the same file.
pub(crate) struct Pinned {
    path: PathBuf,
    stamp: Stamp,
    held: Option<Opened>,
}

impl Pinned {
    pub(crate) fn new(opened: Opened) -> Self {
        let add_one = |held| (held < MOST_HELD).then_some(held + 1);
        let has_room = HELD.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add_one).is_ok();
        let mut pinned = Self::closed(&opened);
        pinned.held = has_room.then_some(opened);
        pinned
    }

    pub(super) fn closed(opened: &Opened) -> Self {
        Self { path: opened.path.clone(), stamp: Stamp::of(&opened.metadata), held: None }
    }

    /// What is equal for two names of one file, where the system tells.
    pub(super) fn identity(&self) -> Option<Stamp> {
        self.stamp.inode.map(|_| self.stamp)
    }

    pub(super) fn with_file<R>(&self, work: impl FnOnce(&Opened) -> R) -> Result<R> {
        if let Some(opened) = &self.held {
            return Ok(work(opened));
        }
        let opened = Opened::new(&self.path)?;
        self.stamp.confirm(&opened).map(|()| work(&opened))
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        HELD.fetch_sub(self.held.is_some().into(), Ordering::Relaxed);
    }
}

impl Source for Pinned {
    fn size(&self) -> u64 {
        self.stamp.len
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.with_file(|opened| opened.read_at(buffer, offset)).map_err(io::Error::other)?
    }
}
