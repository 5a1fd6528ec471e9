//! A TFRecord file from front to back in constant memory, whether or not it is compressed.

use std::error::Error as _;
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use tensorwire::tf::{Column, ExampleParser, Record, RecordKind, RecordReader, Records};
use tensorwire::{ErrorKind, Limit, Limits};

use super::compression::{Compression, Decompressor};
use super::{Input, sources};
use crate::error::Cause;
use crate::{Error, Progress, Result, progress};

/// So many bytes, compressed or not, hold the start of the first record.
pub(super) const HEAD: u64 = 4 << 10;
/// A record's length, and the checksum of that.
const RECORD_HEADER: usize = 12;

type Stored = io::Chain<io::Cursor<Vec<u8>>, Box<dyn Read + Send>>;

/// The records of a file that gzip or zlib may have compressed, to be gone through once.
pub struct RecordStream {
    name: PathBuf,
    stored: Stored,
    /// 0 if it is not known.
    size: u64,
    start: Start,
    limits: Limits,
}

/// What a reader has turned out to hold.
#[derive(Debug)]
pub enum Peeked {
    /// Records, of which only the start has been read.
    Records(RecordStream),
    /// Anything else, now in memory.
    Other(Input),
}

/// How a file of records starts.
#[derive(Clone, Copy)]
pub(super) struct Start {
    compression: Option<Compression>,
    is_like_tensor: bool,
}

/// What a pass over a [`RecordStream`] has seen of the whole.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct RecordTotals {
    /// What the first sound record that is not empty shows them to be.
    #[serde(serialize_with = "kind_name")]
    pub kind: Option<RecordKind>,
    /// The records, damaged ones too.
    pub count: u64,
    /// What the sound ones hold.
    pub bytes: u64,
    /// Whether they are compressed by a writer that has flushed the file but has not closed it.
    #[serde(skip)]
    pub is_unclosed: bool,
}

/// One step of such a pass.
pub(crate) enum Step<'a> {
    Sound(Record<'a>, RecordKind),
    /// A record that is damaged, or sound but too large to look into.
    Unread(u64, tensorwire::Error),
}

impl RecordStream {
    /// Opens one file, if it starts with a record.
    ///
    /// # Errors
    ///
    /// If there is a file, or a store does not tell, and it cannot be read.
    pub fn open(input: &Input, limits: &Limits) -> Result<Option<Self>> {
        use io::ErrorKind::{NotFound, PermissionDenied};
        match Self::open_any(input, limits) {
            Ok((stream, is_records)) => Ok(is_records.then_some(stream)),
            Err(Error(Cause::Read { path, source }))
                if !matches!(source.kind(), NotFound | PermissionDenied) =>
            {
                Err(Error::read(&path, source))
            }
            Err(_) => Ok(None),
        }
    }

    fn open_any(input: &Input, limits: &Limits) -> Result<(Self, bool)> {
        let (name, source) = (input.name(), input.file(input.name())?);
        let head = sources::head(&source, HEAD).map_err(|error| Error::read(name, error))?;
        let (found, size) = (first_record(&head), source.size());
        // A file with no records, or with a damaged first one, tells only by this.
        let compression = Compression::suggested_by(&head);
        let start = found.unwrap_or(Start { compression, is_like_tensor: false });
        let stored =
            io::Cursor::new(Vec::new()).chain(Box::new(sources::Reader::through(source)) as _);
        Ok((Self { name: name.into(), stored, size, start, limits: *limits }, found.is_some()))
    }

    /// Takes over `reader`, which messages call `name`.
    #[doc(hidden)]
    pub fn peek(
        name: &Path,
        mut reader: impl Read + Send + 'static,
        limits: &Limits,
    ) -> Result<Peeked> {
        let mut head = Vec::new();
        reader
            .by_ref()
            .take(HEAD)
            .read_to_end(&mut head)
            .map_err(|error| Error::read(name, error))?;
        let start = first_record(&head);
        let stored = io::Cursor::new(head).chain(Box::new(reader) as _);
        Ok(match start {
            Some(start) => {
                Peeked::Records(Self { name: name.into(), stored, size: 0, start, limits: *limits })
            }
            None => Peeked::Other(Input::read(name, stored)?),
        })
    }

    /// Whether the first record starts as a tensor does. A model reads those in pieces, however
    /// large they are, where a stream holds each whole.
    #[doc(hidden)]
    pub fn may_hold_tensors(&self) -> bool {
        self.start.is_like_tensor
    }

    /// Reads the rest into memory.
    #[doc(hidden)]
    pub fn into_input(self) -> Result<Input> {
        Input::read(&self.name, self.stored)
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub(crate) fn limits(&self) -> Limits {
        self.limits
    }

    /// Goes on after a record that is damaged, unless its length is. Records of
    /// [`RecordKind::Other`] are only checked and counted.
    pub(crate) fn pass<E: From<Error>>(
        self,
        progress: &dyn Progress,
        activity: &'static str,
        visit: impl FnMut(Step<'_>) -> Result<(), E>,
    ) -> Result<RecordTotals, E> {
        let (size, limits, start) = (self.size, self.limits, self.start);
        // Plain tensors take no more memory than their file, which a model would hold too.
        let is_bounded = start.compression.is_some() || !start.is_like_tensor;
        let held = if is_bounded { limits } else { limits.with(Limit::Memory, u64::MAX) };
        let RecordBatches { reader, origin } = self.batches(held);
        let (explain, mut told) = (|error| origin.explain(error), 0);
        let advance = || {
            let stored = origin.meter.stored.load(Relaxed);
            if stored > told {
                progress.advance(stored - std::mem::replace(&mut told, stored));
            }
            if progress.is_cancelled() { Err(Error(Cause::Cancelled)) } else { Ok(()) }
        };
        let totals = progress::during(progress, activity, size, || {
            read_all(reader, explain, advance, visit)
        })?;
        Ok(RecordTotals { is_unclosed: origin.meter.is_unclosed.load(Relaxed), ..totals })
    }

    fn batches(self, held: Limits) -> RecordBatches {
        let Self { name, stored, start: Start { compression, .. }, limits, .. } = self;
        let (meter, work) = (Arc::<Meter>::default(), limits.get(Limit::Work));
        let stored = Counting { stored, meter: meter.clone() };
        let reader: Box<dyn Read + Send> = match compression {
            None => Box::new(stored),
            Some(it) => Box::new(Bounded {
                decompressor: Decompressor::new(it, stored),
                produced: 0,
                work,
                meter: meter.clone(),
            }),
        };
        RecordBatches {
            reader: RecordReader::new(reader).limits(held),
            origin: Origin { name, compression, work, meter },
        }
    }
}

/// The records of a file that gzip or zlib may have compressed, in batches.
pub struct RecordBatches {
    reader: RecordReader<Box<dyn Read + Send>>,
    origin: Origin,
}

/// What the bytes come from.
struct Origin {
    name: PathBuf,
    compression: Option<Compression>,
    work: u64,
    meter: Arc<Meter>,
}

#[derive(Default)]
struct Meter {
    stored: AtomicU64,
    is_unclosed: AtomicBool,
}

impl RecordBatches {
    /// Opens one file. [`Limit::Work`] does not apply, since the caller asks for each batch.
    pub fn open(input: &Input, limits: &Limits, checksums: bool) -> Result<Self> {
        let (stream, _) = RecordStream::open_any(input, &limits.with(Limit::Work, u64::MAX))?;
        let Self { reader, origin } = stream.batches(*limits);
        Ok(Self { reader: reader.checksums(checksums), origin })
    }

    /// Parses up to `len` more records, unless none is left.
    pub fn parse<'a>(
        &'a mut self,
        parser: &'a ExampleParser,
        len: usize,
    ) -> Result<Option<Vec<Column<'a>>>> {
        let columns =
            self.reader.next_batch(len).and_then(|it| it.map(|it| parser.parse(it)).transpose());
        columns.map_err(|error| self.origin.explain(error))
    }
}

impl fmt::Debug for RecordBatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RecordBatches").field(&self.origin.name).finish()
    }
}

fn read_all<E: From<Error>>(
    mut reader: RecordReader<impl Read>,
    explain: impl Fn(tensorwire::Error) -> Error,
    mut advance: impl FnMut() -> Result<()>,
    mut visit: impl FnMut(Step<'_>) -> Result<(), E>,
) -> Result<RecordTotals, E> {
    let (mut totals, mut oversized) = (RecordTotals::default(), None);
    loop {
        advance()?;
        let number = reader.number();
        let is_opaque = totals.kind == Some(RecordKind::Other);
        let passed = match (!is_opaque).then(|| reader.next_record()) {
            Some(Ok(Some(record))) => {
                totals.kind = totals.kind.or_else(|| record.kind());
                totals.kind.map_or(Ok(()), |kind| visit(Step::Sound(record, kind)))?;
                Ok(Some(record.bytes().len() as u64))
            }
            Some(Err(error)) if error.kind() == ErrorKind::Limit(Limit::Memory) => {
                let passed = reader.skip_record();
                oversized = oversized.or(passed.is_ok().then_some(Step::Unread(number, error)));
                passed
            }
            Some(ended) => ended.map(|_| None),
            None => reader.skip_record(),
        };
        // Its checksum is all there is to check, unless another record shows that it has tensors.
        if totals.kind.is_some_and(|kind| kind != RecordKind::Other) {
            oversized.take().map_or(Ok(()), &mut visit)?;
        }
        match passed {
            Ok(None) => return Ok(totals),
            Ok(Some(len)) => totals.bytes += len,
            Err(error) if crate::error::is_corrupt(&error) => visit(Step::Unread(number, error))?,
            Err(error) => return Err(explain(error).into()),
        }
        totals.count += 1;
        if reader.number() == number {
            return Ok(totals);
        }
    }
}

impl Origin {
    /// What a failure to read means.
    fn explain(&self, error: tensorwire::Error) -> Error {
        let cause = error.source().and_then(|it| it.downcast_ref::<io::Error>());
        let (path, compression) = (self.name.clone(), self.compression);
        match (cause, compression) {
            (Some(cause), Some(_)) if cause.kind() == io::ErrorKind::QuotaExceeded => {
                Error(Cause::Work { path, allowed: self.work })
            }
            (Some(cause), Some(compression)) => {
                let place = error.record().unwrap_or(0);
                let source =
                    io::Error::new(cause.kind(), format!("{cause} (after {place} records)"));
                Error(Cause::Decompress { path, compression: compression.name(), source })
            }
            _ => Error(Cause::InFile { path, source: error }),
        }
    }
}

/// How `head` starts, if it is with a record, plain or compressed.
pub(super) fn first_record(head: &[u8]) -> Option<Start> {
    const DTYPE_TAG: u8 = 0x08;
    let start = |bytes: &[u8], compression| {
        // A header alone is a truncated file, unless its checksum fails first.
        let header = Records::new(bytes.get(..RECORD_HEADER)?).next()?;
        let is_like_tensor = bytes.get(RECORD_HEADER) == Some(&DTYPE_TAG);
        header
            .is_err_and(|error| error.kind() == ErrorKind::Malformed)
            .then_some(Start { compression, is_like_tensor })
    };
    start(head, None).or_else(|| {
        let (compression, mut plain) = (Compression::suggested_by(head)?, Vec::new());
        // What came out before a failure still counts.
        _ = Decompressor::new(compression, head)
            .take(RECORD_HEADER as u64 + 1)
            .read_to_end(&mut plain);
        start(&plain, Some(compression))
    })
}

struct Counting {
    stored: Stored,
    meter: Arc<Meter>,
}

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stored
            .read(buffer)
            .inspect(|&len| _ = self.meter.stored.fetch_add(len as u64, Relaxed))
    }
}

/// Decompresses until that has made `work` bytes more than it took.
struct Bounded {
    decompressor: Decompressor<Counting>,
    produced: u64,
    work: u64,
    meter: Arc<Meter>,
}

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.decompressor.read(buffer)?;
        self.meter.is_unclosed.store(self.decompressor.is_unclosed(), Relaxed);
        self.produced += len as u64;
        if self.produced.saturating_sub(self.decompressor.stored_len()) > self.work {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        Ok(len)
    }
}

fn kind_name<S: serde::Serializer>(kind: &Option<RecordKind>, out: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&kind.map(RecordKind::name), out)
}

impl fmt::Debug for RecordStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordStream").field("name", &self.name).finish_non_exhaustive()
    }
}
