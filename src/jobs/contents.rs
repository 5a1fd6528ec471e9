//! Chooses between opening a model and going through a file of records once.

use std::io::{self, Read};
use std::path::Path;

use super::RecordPass;
use crate::format::tf::record::stream::Start;
use crate::io::reader::SourceReader;
use crate::{Error, ErrorKind, Format, Input, Limit, Model, Options, Result};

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
        let head = crate::io::head(&file, Start::LEN).map_err(|e| e.in_file(input.name()))?;
        let (Some(start), limits) = (Start::of(&head), options.limits) else {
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

    /// As [`open`](Self::open), whose errors it has, for a pipe that messages call `name`. Unless
    /// it is streamed, all of it is held in memory. With any bound on `memory`, records never are.
    pub fn read(
        name: &Path,
        mut pipe: impl Read + Send + 'static,
        options: &Options,
        memory: u64,
    ) -> Result<Self> {
        let mut head = Vec::new();
        pipe.by_ref()
            .take(Start::LEN)
            .read_to_end(&mut head)
            .map_err(|e| Error::io("read it", e).in_file(name))?;
        let start = Start::of(&head)
            .filter(|it| may_be_records(options) && (memory < u64::MAX || !it.is_like_tensor));
        let stored = io::Cursor::new(head).chain(pipe);
        match start {
            Some(start) => {
                Ok(Self::Records(RecordPass::new(name, stored, 0, start, options.limits).into()))
            }
            None => Self::open(&Input::read(name, stored)?, options, memory),
        }
    }
}

fn may_be_records(options: &Options) -> bool {
    options.format.is_none_or(|format| format == Format::TfRecord)
}
