//! A temporary file for bytes that were fetched on a guess, so that they are not fetched twice.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::blocks::{Blocks, Place};

#[derive(Default)]
pub struct Saved {
    /// Where each lies in the file.
    pub blocks: Blocks<u64>,
    file: Option<File>,
}

impl Saved {
    pub fn add(&mut self, place: Place, bytes: &[u8]) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        let position = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        self.blocks.0.insert(place, (place.1 + bytes.len() as u64, position));
        Ok(())
    }

    /// Reads into the front of `buffer`, if `place` is here.
    pub fn read(&mut self, place: Place, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let Some((block, file)) = self.blocks.at(place).zip(self.file.as_mut()) else {
            return Ok(None);
        };
        let position = self.blocks.0[&(place.0, block.start)].1 + (place.1 - block.start);
        let len = buffer.len().min((block.end - place.1) as usize);
        file.seek(SeekFrom::Start(position))?;
        file.read_exact(&mut buffer[..len]).map(|()| Some(len))
    }
}
