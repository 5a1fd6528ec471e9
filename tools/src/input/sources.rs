//! A part of a source as a source, and a source as a reader.

use std::io::{self, Read, Seek, SeekFrom};
use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use tensorwire::Source;

pub type Shared = Arc<dyn Source>;

/// A range that lies inside another source.
pub struct Part(pub Shared, pub Range<u64>);

impl Source for Part {
    fn size(&self) -> u64 {
        self.1.end - self.1.start
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, self.1.start + offset)
    }

    fn in_memory(&self) -> Option<&[u8]> {
        self.0.in_memory()?.get(self.1.start as usize..self.1.end as usize)
    }

    fn range_size(&self) -> usize {
        self.0.range_size()
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        self.0.concurrency()
    }

    fn will_read(&self, ranges: &[Range<u64>]) {
        let inside = |at: u64| self.1.start + at.min(self.size());
        self.0.will_read(&Vec::from_iter(ranges.iter().map(|it| inside(it.start)..inside(it.end))));
    }
}

/// Reads a source as a file. It does not buffer.
pub struct Reader {
    source: Shared,
    position: u64,
    is_unannounced: bool,
}

impl Reader {
    pub fn new(source: Shared) -> Self {
        Self { source, position: 0, is_unannounced: false }
    }

    /// For reading all of it, which the first read tells the source.
    pub fn through(source: Shared) -> Self {
        Self { source, position: 0, is_unannounced: true }
    }
}

/// Up to `len` bytes from the start.
pub fn head(source: &Shared, len: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    Reader::new(source.clone()).take(len).read_to_end(&mut head).map(|_| head)
}

impl rawzip::ReaderAt for Reader {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self.source.size().saturating_sub(offset).min(buffer.len() as u64) as usize {
            0 => Ok(0),
            len => self.source.read_at(&mut buffer[..len], offset),
        }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.is_unannounced) {
            self.source.will_read(std::slice::from_ref(&(0..self.source.size())));
        }
        let len = rawzip::ReaderAt::read_at(self, buffer, self.position)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.source.size().checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
