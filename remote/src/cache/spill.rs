//! A temporary file for speculative blocks that were evicted, so that they are not fetched twice.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::range_map::{Address, RangeMap};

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
        file.write_all(bytes)?;
        self.ranges.0.insert(address, (address.1 + bytes.len() as u64, position));
        Ok(())
    }

    /// Reads into the front of `buffer`, if `address` is in the file.
    pub fn read(&mut self, address: Address, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let Some((block, file)) = self.ranges.at(address).zip(self.file.as_mut()) else {
            return Ok(None);
        };
        let position = self.ranges.0[&(address.0, block.start)].1 + (address.1 - block.start);
        let len = buffer.len().min((block.end - address.1) as usize);
        file.seek(SeekFrom::Start(position))?;
        file.read_exact(&mut buffer[..len]).map(|()| Some(len))
    }
}
