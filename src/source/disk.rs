//! Opens files that a stranger may have named, and maps or reads them.

use alloc::{sync::Arc, vec::Vec};
use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;

use super::Bytes;
use crate::error::{Error, Result, error};

/// A promise that files do not change while they are mapped.
#[derive(Clone, Copy)]
pub(crate) struct MayMap {
    #[cfg_attr(not(unix), expect(dead_code))]
    read_ahead: bool,
}

impl MayMap {
    /// # Safety
    ///
    /// No file that is mapped with this may be written or truncated while the mapping lives.
    #[expect(unsafe_code)]
    pub(crate) unsafe fn promise(read_ahead: bool) -> Self {
        Self { read_ahead }
    }

    fn map(self, file: &File) -> std::io::Result<memmap2::Mmap> {
        // SAFETY: whoever made `self` has promised that the file does not change.
        #[expect(unsafe_code)]
        let mapping = unsafe { memmap2::Mmap::map(file) }?;
        #[cfg(unix)]
        if self.read_ahead {
            // Advice that is not taken only costs time.
            _ = mapping.advise(memmap2::Advice::Sequential);
        }
        Ok(mapping)
    }
}

/// An open, regular file.
pub(crate) struct Opened {
    pub file: File,
    pub metadata: Metadata,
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
        Ok(Self { file, metadata })
    }

    /// The contents: mapped if that is promised to be sound, else read into memory.
    pub(crate) fn contents(&self, may_map: Option<MayMap>) -> Result<Bytes> {
        match may_map {
            // An empty file cannot be mapped.
            Some(may_map) if self.metadata.len() > 0 => {
                Ok(Arc::new(may_map.map(&self.file).map_err(|e| Error::io("map the file", e))?))
            }
            _ => Ok(Arc::new(self.read(0, self.metadata.len())?)),
        }
    }

    /// Reads a range, which lies inside the file.
    pub(crate) fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if !usize::try_from(len).is_ok_and(|len| bytes.try_reserve_exact(len).is_ok()) {
            return Err(error!(OutOfMemory, "no memory to read {len} bytes"));
        }
        self.read_into(offset, len, &mut bytes).map(|()| bytes)
    }

    /// Replaces the contents of `bytes` with a range of the file. Moves the file's position.
    pub(crate) fn read_into(&self, offset: u64, len: u64, bytes: &mut Vec<u8>) -> Result<()> {
        use std::io::{Seek, SeekFrom};
        bytes.clear();
        let read = (&self.file)
            .seek(SeekFrom::Start(offset))
            .and_then(|_| (&self.file).take(len).read_to_end(bytes));
        if read.map_err(|e| Error::io("read the file", e))? as u64 != len {
            return Err(error!(Io, "the file has shrunk since it was opened"));
        }
        Ok(())
    }

    /// What is equal for two names of one file, where the system tells.
    pub(crate) fn identity(&self) -> Option<(u64, u64)> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            Some((self.metadata.dev(), self.metadata.ino())).filter(|&(_, inode)| inode != 0)
        }
        #[cfg(not(unix))]
        None
    }
}

fn check_regular(metadata: &Metadata) -> Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(error!(Forbidden, "this is a folder, not a regular file")),
        _ => Err(error!(Forbidden, "this is a pipe, socket or device, not a regular file")),
    }
}

/// Up to `most` bytes from the start of a file.
pub(crate) fn read_start(path: &Path, most: u64) -> Result<Vec<u8>> {
    let opened = Opened::new(path)?;
    opened.read(0, opened.metadata.len().min(most))
}
