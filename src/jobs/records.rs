//! One pass over a TFRecord file of any size, and the choice between that and opening a model.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::base::progress;
use crate::format::tf::record::start::FileStart;
use crate::io::compression::Decompressor;
use crate::io::reader::SourceReader;
use crate::tf::{Record, RecordKind, RecordReader};
use crate::{Error, ErrorKind, Format, Input, Limit, Limits, Model, Options, Progress, Result};

/// A file of records that a job can go through once. See [`Contents`].
#[derive(Debug)]
pub struct RecordPass {
    name: PathBuf,
    reader: RecordReader<Decompressor<Box<dyn Read + Send>>>,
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

/// What a [`RecordPass`] found in one record.
pub(crate) enum Step<'a> {
    Sound(Record<'a>, RecordKind),
    /// A record that is damaged, or sound but too large to look into.
    Unread(u64, crate::Error),
}

impl RecordPass {
    fn new(
        name: &Path,
        stored: impl Read + Send + 'static,
        size: u64,
        start: FileStart,
        limits: Limits,
    ) -> Self {
        // Plain tensors take no more memory than their file, which a model would hold too.
        let is_bounded = start.compression.is_some() || !start.is_like_tensor;
        let for_records = if is_bounded { limits } else { limits.with(Limit::Memory, u64::MAX) };
        let plain = Decompressor::new(start.compression, Box::new(stored) as _, for_records);
        Self {
            name: name.into(),
            reader: RecordReader::new(plain).limits(for_records),
            size,
            limits,
        }
    }

    /// Its path, unless it is a pipe.
    pub(super) fn file(&self) -> Option<PathBuf> {
        (self.size > 0).then(|| self.name.clone())
    }

    /// Goes on after a record that is damaged, unless its length is. Records of
    /// [`RecordKind::Other`] are only checked and counted.
    pub(crate) fn run<E: From<Error>>(
        self,
        progress: &dyn Progress,
        activity: &'static str,
        mut visit: impl FnMut(Step<'_>) -> Result<(), E>,
    ) -> Result<RecordTotals, E> {
        let (path, mut reader) = (self.name, self.reader);
        progress::during(progress, activity, self.size, || {
            let (mut totals, mut oversized, mut reported) = (RecordTotals::default(), None, 0);
            loop {
                let stored = reader.reader.stored_len;
                if stored > reported {
                    progress.advance(stored - std::mem::replace(&mut reported, stored));
                }
                if progress.is_cancelled() {
                    return Err(progress::cancelled().into());
                }
                let number = reader.number;
                let is_opaque = totals.kind == Some(RecordKind::Other);
                let passed = match (!is_opaque).then(|| reader.next_record()) {
                    Some(Ok(Some(record))) => {
                        totals.kind = totals.kind.or_else(|| record.kind());
                        totals.kind.map_or(Ok(()), |kind| visit(Step::Sound(record, kind)))?;
                        Ok(Some(record.bytes().len() as u64))
                    }
                    Some(Err(error)) if error.kind() == ErrorKind::Limit(Limit::Memory) => {
                        let passed = reader.skip_record();
                        oversized =
                            oversized.or(passed.is_ok().then_some(Step::Unread(number, error)));
                        passed
                    }
                    Some(ended) => ended.map(|_| None),
                    None => reader.skip_record(),
                };
                // An oversized record is a problem only once another shows that they hold tensors.
                if totals.kind.is_some_and(|kind| kind != RecordKind::Other) {
                    oversized.take().map_or(Ok(()), &mut visit)?;
                }
                match passed {
                    Ok(None) => break,
                    Ok(Some(len)) => totals.bytes += len,
                    Err(error) if error.is_damage() && reader.reader.failure.is_none() => {
                        visit(Step::Unread(number, error))?
                    }
                    Err(error) => return Err(error.in_file(&path).into()),
                }
                totals.count += 1;
                if reader.number == number {
                    break;
                }
            }
            Ok(RecordTotals { is_unclosed: reader.reader.is_unclosed, ..totals })
        })
    }
}

/// What an input holds.
#[derive(Debug)]
pub enum Contents {
    /// A model.
    Model(Box<Model>),
    /// Records, of which only the start has been read.
    Records(Box<RecordPass>),
}

impl Contents {
    /// Opens a model. A TFRecord file is streamed, unless it holds plain tensors whose index takes
    /// no more than `memory`: a model reads those in pieces, where a stream holds each whole.
    ///
    /// # Errors
    ///
    /// As [`Options::open`].
    pub fn open(input: &Input, options: &Options, memory: u64) -> Result<Self> {
        let model =
            |options: &Options| options.open(input.clone()).map(|it| Self::Model(it.into()));
        let file = match may_be_records(options).then(|| input.file()) {
            Some(Ok(file)) => file,
            // A store that has failed would only fail again.
            Some(Err(error)) if !input.is_on_disk() && error.is_store_failure() => {
                return Err(error);
            }
            _ => return model(options),
        };
        let head = crate::io::head(&file, FileStart::LEN).map_err(|e| e.in_file(input.name()))?;
        let (Some(start), limits) = (FileStart::of(&head), options.limits) else {
            return model(options);
        };
        let small = limits.with(Limit::Memory, memory.min(limits.get(Limit::Memory)));
        match start.is_like_tensor.then(|| model(&options.clone().limits(small))) {
            Some(Err(error))
                if matches!(error.kind(), ErrorKind::Limit(_) | ErrorKind::UnknownFormat) => {}
            Some(opened) => return opened,
            None => {}
        }
        let (size, stored) = (file.size(), SourceReader::through(file.clone()));
        Ok(Self::Records(RecordPass::new(input.name(), stored, size, start, limits).into()))
    }

    /// As [`open`](Self::open), for a pipe that messages call `name`. A model is read into memory.
    /// Records are streamed, unless they are plain tensors and `memory` is `u64::MAX`.
    pub fn read(
        name: &Path,
        mut pipe: impl Read + Send + 'static,
        options: &Options,
        memory: u64,
    ) -> Result<Self> {
        let mut head = Vec::new();
        pipe.by_ref()
            .take(FileStart::LEN)
            .read_to_end(&mut head)
            .map_err(|e| Error::io("read it", e).in_file(name))?;
        let start = FileStart::of(&head)
            .filter(|it| may_be_records(options) && (memory < u64::MAX || !it.is_like_tensor));
        let stored = io::Cursor::new(head).chain(pipe);
        let Some(start) = start else {
            return Self::open(&Input::read(name, stored)?, options, memory);
        };
        Ok(Self::Records(RecordPass::new(name, stored, 0, start, options.limits).into()))
    }
}

fn may_be_records(options: &Options) -> bool {
    options.format.is_none_or(|format| format == Format::TfRecord)
}

#[test]
fn a_stream_gives_the_tensors_that_a_model_lists() {
    use tensorwire_testing::testdata::{cases, path};

    use crate::tf::Records;
    use crate::{DType, Tensor};

    fn contents(tensor: &Tensor<'_>) -> (DType, Vec<u64>, Vec<Vec<u8>>) {
        let mut pieces = Vec::new();
        match tensor.dtype().size() {
            Some(size) => {
                pieces.push(vec![0; tensor.len() as usize * size]);
                tensor.cursor().unwrap().read_bytes(&mut pieces[0]).unwrap();
            }
            None => pieces.extend(tensor.strings().unwrap().map(Vec::from)),
        }
        (tensor.dtype(), tensor.shape().into(), pieces)
    }
    for case in cases().filter(|case| case.format.name() == "tf-record") {
        let file = std::fs::read(path(case.name)).unwrap();
        let records = || Records::new(&file).map(Result::unwrap);
        let (kind, mut found) = (records().find_map(|record| record.kind()).unwrap(), Vec::new());
        for record in records() {
            let note = |name: &[u8], tensor: Result<Tensor<'_>>| {
                found.push((name.to_vec(), contents(&tensor.unwrap())));
            };
            record.for_each_tensor(kind, &Limits::new(), note).unwrap();
        }
        let model = crate::Model::from_bytes(file.clone()).unwrap();
        let listed =
            model.entries().map(|it| (it.name_bytes().into(), contents(&it.tensor().unwrap())));
        assert_eq!(found, Vec::from_iter(listed), "{}", case.name);
    }
}
