//! A TFRecord file from front to back in constant memory, whether or not it is compressed.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::RecordReader;
use super::framing::{HEADER_LEN, has_header};
use crate::base::error::Result;
use crate::base::limits::{Limit, Limits};
use crate::format::tf::{Column, ExampleParser};
use crate::io::compression::{Compression, Decompressor};
use crate::io::input::Input;
use crate::io::reader::SourceReader;

/// The records of a file that gzip or zlib may have compressed, to be gone through once.
#[derive(Debug)]
pub struct RecordStream {
    name: PathBuf,
    pub(crate) reader: RecordReader<Decompressor<Box<dyn Read + Send>>>,
}

/// How a file of records starts.
#[derive(Clone, Copy)]
pub(crate) struct FileStart {
    pub compression: Option<Compression>,
    pub is_like_tensor: bool,
}

impl FileStart {
    /// So many bytes, compressed or not, hold the start of the first record.
    pub(crate) const LEN: u64 = 4 << 10;

    /// How `head` starts, if it is with a record, plain or compressed.
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        const DTYPE_TAG: u8 = 0x08;
        [None, Compression::suggested_by(head)].into_iter().find_map(|compression| {
            let (decompressor, mut plain) =
                (Decompressor::new(compression, head, Limits::new()), Vec::new());
            // What came out before a failure still counts.
            _ = decompressor.take(HEADER_LEN as u64 + 1).read_to_end(&mut plain);
            let is_like_tensor = plain.get(HEADER_LEN) == Some(&DTYPE_TAG);
            has_header(&plain).then_some(Self { compression, is_like_tensor })
        })
    }
}

impl RecordStream {
    /// Opens one file. [`Limit::Work`] does not apply, since the caller asks for each batch.
    ///
    /// # Errors
    ///
    /// If it cannot be opened or read.
    pub fn open(input: impl Into<Input>, limits: &Limits) -> Result<Self> {
        let input = input.into();
        let file = input.file()?;
        let head = crate::io::head(&file, FileStart::LEN).map_err(|e| e.in_file(input.name()))?;
        // A file with no records, or with a damaged first one, tells only by its first bytes.
        let compression =
            FileStart::of(&head).map_or(Compression::suggested_by(&head), |it| it.compression);
        let limits = limits.with(Limit::Work, u64::MAX);
        Ok(Self::new(input.name(), Box::new(SourceReader::through(file)), compression, limits))
    }

    pub(crate) fn new(
        name: &Path,
        stored: Box<dyn Read + Send>,
        compression: Option<Compression>,
        limits: Limits,
    ) -> Self {
        let reader =
            RecordReader::new(Decompressor::new(compression, stored, limits)).limits(limits);
        Self { name: name.into(), reader }
    }

    /// As [`RecordReader::checksums`].
    #[must_use]
    pub fn checksums(self, checksums: bool) -> Self {
        Self { reader: self.reader.checksums(checksums), ..self }
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Parses up to `len` more records as Examples, unless none is left.
    ///
    /// # Errors
    ///
    /// As [`RecordReader::next_batch`] and [`ExampleParser::parse`].
    pub fn parse<'a>(
        &'a mut self,
        parser: &'a ExampleParser,
        len: usize,
    ) -> Result<Option<Vec<Column<'a>>>> {
        let columns =
            self.reader.next_batch(len).and_then(|it| it.map(|it| parser.parse(it)).transpose());
        columns.map_err(|error| error.in_file(&self.name))
    }
}
