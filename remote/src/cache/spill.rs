//! A temporary file for the evicted blocks of a scan, so that they are not fetched twice.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::range_map::{Address, RangeMap};

/// No protobuf message is longer, and only those have values between their headers.
const LARGEST_FILE: u64 = 2 << 30;

#[derive(Default)]
pub struct Spill {
    /// Where each range lies in the file.
    pub ranges: RangeMap<u64>,
    file: Option<File>,
}

impl Spill {
    pub fn add(&mut self, address: Address, bytes: &[u8]) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        let position = file.seek(SeekFrom::End(0))?;
        if position >= LARGEST_FILE {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        file.write_all(bytes)?;
        self.ranges.0.insert(address, (address.1 + bytes.len() as u64, position));
        Ok(())
    }

    /// Reads from the range that holds `address` into the front of `buffer`.
    pub fn read(&self, address: Address, buffer: &mut [u8]) -> io::Result<usize> {
        let found = self.ranges.at(address).zip(self.file.as_ref());
        let ((range, position), mut file) = found.ok_or(io::ErrorKind::UnexpectedEof)?;
        let len = (range.end - address.1).min(buffer.len() as u64) as usize;
        file.seek(SeekFrom::Start(position + (address.1 - range.start)))?;
        file.read_exact(&mut buffer[..len]).map(|()| len)
    }
}
