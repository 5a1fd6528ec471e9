//! A source as a reader.

use std::io::{self, Read, Seek, SeekFrom};

use super::{Source, read_exact};
use crate::base::error::{Error, error};

/// The error of a decoder that reads from a [`SourceReader`]: the source's own, or else `damage`.
pub(crate) fn damage_or_failure(damage: &str, cause: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match cause.kind() {
        InvalidData | InvalidInput | UnexpectedEof => error!(Malformed, "{damage}: {cause}"),
        _ => Error::io("read the file", cause),
    }
}

/// Reads a source as a file. It does not buffer.
pub(crate) struct SourceReader<S> {
    source: S,
    position: u64,
    /// Whether the source is still to be told that all of it will be read.
    is_unannounced: bool,
}

impl<S: Source> SourceReader<S> {
    pub(crate) fn new(source: S) -> Self {
        Self { source, position: 0, is_unannounced: false }
    }

    /// For reading all of it, which the first read tells the source.
    #[cfg(feature = "archives")]
    pub(crate) fn through(source: S) -> Self {
        Self { source, position: 0, is_unannounced: true }
    }
}

impl<S: Source> rawzip::ReaderAt for SourceReader<S> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = self.source.size().saturating_sub(offset).min(buffer.len() as u64) as usize;
        // Wrapped, the source's failure cannot be taken for damage in what it holds.
        read_exact(&self.source, &mut buffer[..len], offset).map(|()| len).map_err(io::Error::other)
    }
}

impl<S: Source> Read for SourceReader<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.is_unannounced) {
            self.source.will_read(std::slice::from_ref(&(0..self.source.size())));
        }
        let len = rawzip::ReaderAt::read_at(self, buffer, self.position)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl<S: Source> Seek for SourceReader<S> {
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
