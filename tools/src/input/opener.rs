use std::path::Path;

use tensorwire::{ErrorKind, Format, Limit, Limits, Model, Options};

use super::archive::Archive;
use super::compression::Compression;
use super::sources::{Reader, Shared};
use super::unpacked::Unpacked;
use super::{Input, RecordStream, Seekable};
use crate::error::{Cause, is_missing};
use crate::{Error, Result};

/// A model, and how it was stored.
#[derive(Debug)]
#[non_exhaustive]
pub struct Opened {
    /// The model.
    pub model: Model,
    /// Whether it is a compressed TFRecord file whose writer flushed it but has not closed it.
    pub is_unclosed: bool,
}

/// What an input holds.
#[derive(Debug)]
pub enum Contents {
    /// A model.
    Model(Box<Opened>),
    /// Records, to be gone through once.
    Records(RecordStream),
}

/// Opens models as [`Options`] does, and also those that gzip or zlib has compressed, and those
/// in a tar or zip archive.
#[derive(Clone, Debug, Default)]
pub struct Opener {
    options: Options,
    format: Option<Format>,
    limits: Limits,
    may_map: bool,
    checks_members: bool,
}

impl Opener {
    /// Opens with `options`, but for their format and limits, which are given here.
    pub fn new(options: Options, format: Option<Format>, limits: Limits) -> Self {
        let options = format.into_iter().fold(options.limits(limits), Options::format);
        Self { options, format, limits, may_map: false, checks_members: true }
    }

    /// Maps files instead of reading them by range.
    ///
    /// # Safety
    ///
    /// As [`Model::map`], for everything that this opens.
    #[expect(unsafe_code)]
    pub unsafe fn mapping(self) -> Self {
        Self { may_map: true, ..self }
    }

    /// Whether opening checks the CRC-32 of the model's files in a zip archive that stores them as
    /// they are, as is the default. That reads them all.
    pub fn checks_members(self, checks_members: bool) -> Self {
        Self { checks_members, ..self }
    }

    /// Opens a model. What is compressed goes to a temporary file, unless it is small.
    pub fn open(&self, input: &Input) -> Result<Opened> {
        let opened = |model| Opened { model, is_unclosed: false };
        let plain = self.open_plain(input);
        // A model that was recognized is not compressed, whatever its first bytes spell.
        if plain.is_ok() && self.format.is_none() {
            return plain.map(opened);
        }
        // A store that has failed would only fail again.
        let has_failed = plain.as_ref().is_err_and(|error| {
            error.library().is_some_and(|it| it.kind() == ErrorKind::Io && !is_missing(it))
        });
        let file = (!has_failed || matches!(input, Input::Path(_))).then(|| self.file_of(input));
        let Some((path, stored, inner)) = file.flatten() else { return plain.map(opened) };
        let is_recognized = plain.as_ref().is_err_and(|error| {
            self.format.is_none_or(|format| format == Format::Npz)
                && inner.is_empty()
                && error.library().is_some_and(|error| error.kind() != ErrorKind::UnknownFormat)
        });
        if plain.is_err()
            && !is_recognized
            && let Some(model) = self.in_archive(path, &stored, &inner)?
        {
            return Ok(opened(model));
        }
        let Some(stream) = Unpacked::new(path, &stored, &self.limits) else {
            return plain.map(opened);
        };
        // Two bytes of zlib header are weak evidence against a model with a fault of its own.
        let is_doubtful =
            stream.compression == Compression::Zlib && (is_recognized || stream.may_be_chance);
        let (is_unclosed, truncated) = (stream.is_unclosed, stream.truncated());
        let contents = match stream.contents {
            // Without its checksum, a stream is no proof against a model that opens as it is.
            Ok(contents) if !(is_unclosed && plain.is_ok()) => contents,
            Err(error) if plain.is_err() && !is_doubtful => return Err(error),
            Ok(_) | Err(_) => return plain.map(opened),
        };
        let label = if let Input::Source(..) = input { Path::new("") } else { path };
        let alone = self.options.clone().label(label).load_source(contents.clone());
        let model = match alone {
            Ok(model) if inner.is_empty() => model,
            alone => match self.in_archive(path, &contents, &inner)? {
                Some(model) => model,
                None if inner.is_empty() => alone?,
                None => plain?,
            },
        };
        // Only records are whole at any length; a message would have lost its last fields.
        if is_unclosed && model.format() != Format::TfRecord {
            return Err(truncated);
        }
        Ok(Opened { model, is_unclosed })
    }

    /// As [`open`](Self::open), but a TFRecord file is streamed, unless it holds plain tensors whose
    /// index takes no more than `memory`.
    pub fn open_or_stream(&self, input: &Input, memory: u64) -> Result<Contents> {
        let model = |opened| Contents::Model(Box::new(opened));
        let may_be_records = self.format.is_none_or(|format| format == Format::TfRecord);
        let stream = may_be_records.then(|| RecordStream::open(input, &self.limits)).transpose()?;
        let Some(stream) = stream.flatten() else { return self.open(input).map(model) };
        let limits = self.limits.with(Limit::Memory, memory.min(self.limits.get(Limit::Memory)));
        let small = Self { options: self.options.clone().limits(limits), ..self.clone() };
        match stream.may_hold_tensors().then(|| small.open(input)) {
            Some(Err(error))
                if matches!(error.kind(), ErrorKind::Limit(_) | ErrorKind::UnknownFormat) =>
            {
                Ok(Contents::Records(stream))
            }
            Some(opened) => opened.map(model),
            None => Ok(Contents::Records(stream)),
        }
    }

    fn in_archive(&self, path: &Path, file: &Shared, inner: &str) -> Result<Option<Model>> {
        let archive = Archive::new(path, file, &self.limits, self.checks_members)?;
        archive.map(|archive| archive.open(inner, &self.options)).transpose()
    }

    fn open_plain(&self, input: &Input) -> Result<Model> {
        let path = match input {
            Input::Source(_, source) => return Ok(self.options.load_source(source.clone())?),
            Input::Path(path) | Input::Store(path, _) => path,
        };
        let model = match (input, self.may_map) {
            (Input::Store(_, store), _) => {
                self.options.open_in(store.clone(), &path.to_string_lossy())
            }
            // SAFETY: the caller of `mapping` has made the promise.
            #[expect(unsafe_code)]
            (_, true) => unsafe { self.options.map(path) },
            (_, false) => self.options.open(path),
        };
        model.map_err(|error| match error.file() {
            Some(file) if file != path && is_missing(&error) => Error(Cause::MissingFile(error)),
            _ => error.into(),
        })
    }

    /// The regular file that `input` is or lies in, its path, and the name within it.
    fn file_of<'a>(&self, input: &'a Input) -> Option<(&'a Path, Shared, String)> {
        let given = input.name();
        let path = match input {
            Input::Source(..) => given,
            Input::Path(_) => given.ancestors().find(|path| path.exists())?,
            // Each try is a request.
            Input::Store(..) => {
                given.ancestors().find(|it| is_named_as_archive(it)).unwrap_or(given)
            }
        };
        let mut file = input.file(path).ok()?;
        // A stream is read once, and its pages need not stay.
        if self.may_map
            && matches!(input, Input::Path(_))
            && super::sources::head(&file, 3)
                .is_ok_and(|head| Compression::suggested_by(&head).is_none())
        {
            // SAFETY: the caller of `mapping` has made the promise.
            #[expect(unsafe_code)]
            let mapped = unsafe { self.options.map_source(path) };
            file = mapped.ok()?;
        }
        Some((path, file, given.strip_prefix(path).ok()?.to_string_lossy().into()))
    }

    /// The bytes of one file, decompressed if they are a valid stream. Of an archive, those of its
    /// model's root file.
    pub(crate) fn contents(&self, input: &Input) -> Result<Box<dyn Seekable>> {
        let Some((path, mut stored, inner)) = self.file_of(input) else {
            return Ok(Box::new(Reader::new(input.file(input.name())?)));
        };
        if let Some(stream) = Unpacked::new(path, &stored, &self.limits) {
            // No message starts like gzip: 0x1f has a wire type that does not exist.
            let is_certain = stream.compression == Compression::Gzip;
            match stream.is_unclosed.then(|| stream.truncated()).map_or(stream.contents, Err) {
                Ok(contents) => stored = contents,
                Err(error) if is_certain => return Err(error),
                Err(_) => {}
            }
        }
        Ok(Box::new(Reader::new(match Archive::new(path, &stored, &self.limits, true)? {
            Some(archive) => archive.root_file(&inner, &self.options)?,
            None if inner.is_empty() => stored,
            None => input.file(input.name())?,
        })))
    }
}

fn is_named_as_archive(path: &Path) -> bool {
    path.extension()
        .is_some_and(|suffix| ["tar", "gz", "tgz", "zip"].iter().any(|it| suffix == *it))
}
