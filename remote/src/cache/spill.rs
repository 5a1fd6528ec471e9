//! A temporary file for the evicted blocks of a scan, so that they are not fetched twice.

use std::fs::File;
use std::io;
use std::ops::Range;
#[cfg(unix)]
use std::os::unix::fs::FileExt;
#[cfg(windows)]
use std::os::windows::fs::FileExt;
use std::sync::Arc;

use super::range_map::{Address, RangeMap};

/// No protobuf message is longer, and only those have values between their headers.
const LARGEST_FILE: u64 = 2 << 30;

#[derive(Default)]
pub struct Spill {
    /// Where each range lies in the file.
    pub ranges: RangeMap<u64>,
    file: Option<Arc<File>>,
    len: u64,
}

/// Bytes of the file. They never change, so threads read them without the cache's lock.
pub struct Spilled(Arc<File>, Range<u64>);

impl Spill {
    pub fn add(&mut self, address: Address, bytes: &[u8]) -> io::Result<()> {
        if self.len >= LARGEST_FILE {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        let file = self.file.insert(file);
        #[cfg(unix)]
        let len = file.write_at(bytes, self.len)? as u64;
        #[cfg(windows)]
        let len = file.seek_write(bytes, self.len)? as u64;
        // After a short write, the rest is fetched again.
        self.ranges.0.extend((len > 0).then_some((address, (address.1 + len, self.len))));
        self.len += len;
        Ok(())
    }

    /// The rest of the range that holds `address`.
    pub fn find(&self, address: Address) -> io::Result<Spilled> {
        let found = self.ranges.at(address).zip(self.file.clone());
        let ((range, &start), file) = found.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(Spilled(file, start + (address.1 - range.start)..start + (range.end - range.start)))
    }
}

impl Spilled {
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(file, range) = self;
        let len = (range.end - range.start).min(buffer.len() as u64) as usize;
        #[cfg(unix)]
        return file.read_at(&mut buffer[..len], range.start);
        #[cfg(windows)]
        return file.seek_read(&mut buffer[..len], range.start);
    }
}
