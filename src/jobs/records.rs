//! One pass over a TFRecord file of any size, which goes on after damaged records.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::progress;
use crate::format::tf::record::stream::Start;
use crate::io::compression::Decompressor;
use crate::tf::{Record, RecordKind, RecordReader, RecordStream};
use crate::{Error, ErrorKind, Limit, Limits, Progress, Result};

/// A file of records that a job can go through once. See [`Contents`](super::Contents).
#[derive(Debug)]
pub struct RecordPass {
    stream: RecordStream,
    /// 0 if it is not known.
    size: u64,
    pub(super) limits: Limits,
}

/// What a [`RecordPass`] has seen of the whole.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct RecordTotals {
    /// What the first sound record that is not empty shows them to be.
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
    Unread(u64, crate::Error),
}

impl RecordPass {
    pub(super) fn new(
        name: &Path,
        stored: impl Read + Send + 'static,
        size: u64,
        start: Start,
        limits: Limits,
    ) -> Self {
        // Plain tensors take no more memory than their file, which a model would hold too.
        let is_bounded = start.compression.is_some() || !start.is_like_tensor;
        let for_records = if is_bounded { limits } else { limits.with(Limit::Memory, u64::MAX) };
        Self {
            stream: RecordStream::new(name, Box::new(stored), start.compression, for_records),
            size,
            limits,
        }
    }

    /// Its path, unless it is a pipe.
    pub(super) fn file(&self) -> Option<PathBuf> {
        (self.size > 0).then(|| self.stream.name().into())
    }

    /// Goes on after a record that is damaged, unless its length is. Records of
    /// [`RecordKind::Other`] are only checked and counted.
    pub(crate) fn run<E: From<Error>>(
        self,
        progress: &dyn Progress,
        activity: &'static str,
        visit: impl FnMut(Step<'_>) -> Result<(), E>,
    ) -> Result<RecordTotals, E> {
        let (path, mut reader, mut told) = (self.stream.name().to_owned(), self.stream.reader, 0);
        let advance = |stored: u64| {
            if stored > told {
                progress.advance(stored - std::mem::replace(&mut told, stored));
            }
            if progress.is_cancelled() { Err(progress::cancelled()) } else { Ok(()) }
        };
        let totals = progress::during(progress, activity, self.size, || {
            read_all(&mut reader, &path, advance, visit)
        })?;
        Ok(RecordTotals { is_unclosed: reader.reader.is_unclosed(), ..totals })
    }
}

fn read_all<R: Read, E: From<Error>>(
    reader: &mut RecordReader<Decompressor<R>>,
    path: &Path,
    mut advance: impl FnMut(u64) -> Result<()>,
    mut visit: impl FnMut(Step<'_>) -> Result<(), E>,
) -> Result<RecordTotals, E> {
    let (mut totals, mut oversized) = (RecordTotals::default(), None);
    loop {
        advance(reader.reader.stored_len())?;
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
            Err(error) if error.is_damage() && !reader.reader.has_failed() => {
                visit(Step::Unread(number, error))?
            }
            Err(error) => return Err(error.in_file(path).into()),
        }
        totals.count += 1;
        if reader.number() == number {
            return Ok(totals);
        }
    }
}
