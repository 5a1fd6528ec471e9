//! Opens what a user names: a path or some bytes, compressed or not.

mod compression;
mod flush;

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorwire::{ErrorKind, Format, Limit, Limits, Model, Options};

use self::compression::{Compression, Outcome};
use crate::error::is_missing;
use crate::{Error, Result};

/// What to open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input {
    /// A file; or for a model also a checkpoint's prefix or a folder.
    Path(PathBuf),
    /// The contents of one file, after what messages should call it.
    Bytes(PathBuf, Bytes),
}

impl Input {
    /// All that `reader` has. Messages call it `name`.
    pub fn read(name: &Path, reader: impl Read) -> Result<Self> {
        Ok(Self::Bytes(name.into(), read_all(reader).map_err(|error| Error::read(name, error))?))
    }

    pub(crate) fn name(&self) -> &Path {
        let (Self::Path(name) | Self::Bytes(name, _)) = self;
        name
    }
}

/// The contents of a file, mapped or in memory. Clones share them.
#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl Bytes {
    /// Takes over any owner of bytes, without a copy.
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(bytes))
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({})", self.as_ref().len())
    }
}

/// A file, or bytes in memory.
pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

/// A model, and how it was stored.
#[derive(Debug)]
#[non_exhaustive]
pub struct Opened {
    /// The model.
    pub model: Model,
    /// Whether it is a compressed TFRecord file whose writer flushed it but has not closed it.
    pub is_unclosed: bool,
}

/// Opens models as [`Options`] does, and also those that gzip or zlib has compressed.
#[derive(Clone, Debug, Default)]
pub struct Opener {
    options: Options,
    format: Option<Format>,
    limits: Limits,
    may_map: bool,
}

impl Opener {
    /// Opens with `options`, but for their format and limits, which are given here.
    pub fn new(options: Options, format: Option<Format>, limits: Limits) -> Self {
        let options = format.into_iter().fold(options.limits(limits), Options::format);
        Self { options, format, limits, may_map: false }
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

    /// Opens a model. A compressed one is decompressed into memory.
    pub fn open(&self, input: &Input) -> Result<Opened> {
        let opened = |model| Opened { model, is_unclosed: false };
        let plain = self.open_plain(input);
        // A model that was recognized is not compressed, whatever its first bytes spell.
        if plain.is_ok() && self.format.is_none() {
            return plain.map(opened);
        }
        let Some(stream) = self.unpack(input) else { return plain.map(opened) };
        // Without its checksum, a stream is no proof against a model that opens as it is.
        let is_unclosed = matches!(stream.outcome, Outcome::Unclosed(_));
        if is_unclosed && plain.is_ok() {
            return plain.map(opened);
        }
        let is_recognized = plain.as_ref().is_err_and(|error| {
            self.format.is_none()
                && error.library().is_some_and(|error| error.kind() != ErrorKind::UnknownFormat)
        });
        // Two bytes of zlib header are weak evidence against a model with a fault of its own.
        let is_doubtful =
            stream.compression == Compression::Zlib && (is_recognized || stream.may_be_chance());
        let (stored_len, truncated) = (stream.stored_len, stream.truncated());
        let bytes = match stream.bytes() {
            Ok(bytes) => bytes,
            Err(error) if plain.is_err() && !is_doubtful => return Err(error),
            Err(_) => return plain.map(opened),
        };
        drop(plain);
        let gained = (bytes.len() as u64).saturating_sub(stored_len);
        let options = self.options.clone().limits(after_gaining(gained, self.limits));
        let label = if let Input::Path(path) = input { path } else { Path::new("") };
        match options.label(label).load(bytes) {
            // Only records are whole at any length; a message would have lost its last fields.
            Ok(model) if is_unclosed && model.format() != Format::TfRecord => Err(truncated),
            Ok(model) => Ok(Opened { model, is_unclosed }),
            Err(error) => Err(error.into()),
        }
    }

    fn open_plain(&self, input: &Input) -> Result<Model> {
        let path = match input {
            Input::Bytes(_, bytes) => return Ok(self.options.load(bytes.clone())?),
            Input::Path(path) => path,
        };
        let model = match self.may_map {
            // SAFETY: the caller of `mapping` has made the promise.
            #[expect(unsafe_code)]
            true => unsafe { self.options.map(path) },
            false => self.options.open(path),
        };
        model.map_err(|error| match error.file() {
            Some(file) if file != path && is_missing(&error) => Error::MissingFile(error),
            _ => error.into(),
        })
    }

    /// The bytes of one file, decompressed if they are a valid stream.
    pub(crate) fn contents(&self, input: &Input) -> Result<Box<dyn Seekable>> {
        if let Some(stream) = self.unpack(input) {
            // No message starts like gzip: 0x1f has a wire type that does not exist.
            let is_certain = stream.compression == Compression::Gzip;
            let truncated =
                matches!(stream.outcome, Outcome::Unclosed(_)).then(|| stream.truncated());
            match truncated.map_or_else(|| stream.bytes(), Err) {
                Ok(bytes) => return Ok(Box::new(io::Cursor::new(bytes))),
                Err(error) if is_certain => return Err(error),
                Err(_) => {}
            }
        }
        Ok(match input {
            Input::Bytes(_, bytes) => Box::new(io::Cursor::new(bytes.clone())),
            Input::Path(path) => {
                Box::new(open_regular(path).map_err(|error| Error::read(path, error))?)
            }
        })
    }

    fn unpack<'a>(&self, input: &'a Input) -> Option<Unpacked<'a>> {
        let expansion = self.limits.get(Limit::Expansion);
        match input {
            Input::Bytes(name, bytes) => Unpacked::new(name, io::Cursor::new(bytes), expansion),
            Input::Path(path) => {
                Unpacked::new(path, BufReader::new(open_regular(path).ok()?), expansion)
            }
        }
    }
}

/// What is left of the limits after decompression, so that a compressed model cannot spend
/// each of them in full on top of it.
fn after_gaining(gained: u64, limits: Limits) -> Limits {
    let memory = limits.get(Limit::Memory);
    limits
        .with(Limit::Memory, memory - gained.min(memory / 2))
        .with(Limit::Expansion, limits.get(Limit::Expansion) - gained)
}

/// An input that starts like a compressed stream.
struct Unpacked<'a> {
    path: &'a Path,
    compression: Compression,
    first_byte: u8,
    stored_len: u64,
    expansion: u64,
    outcome: Outcome,
}

impl<'a> Unpacked<'a> {
    fn new(path: &'a Path, mut stored: impl BufRead + Seek, expansion: u64) -> Option<Self> {
        let stored_len = stored.seek(io::SeekFrom::End(0)).ok()?;
        stored.rewind().ok()?;
        let start = stored.fill_buf().ok()?;
        let (compression, first_byte) = (Compression::suggested_by(start)?, start[0]);
        let allowed = stored_len.saturating_add(expansion);
        let outcome = compression.decompress(stored, stored_len, allowed);
        Some(Self { path, compression, first_byte, stored_len, expansion, outcome })
    }

    /// Whether it failed, and may be no stream at all. Text and protobuf often spell the header
    /// of zlib with a small window, but what comes out of them does not start like a record.
    fn may_be_chance(&self) -> bool {
        const USUAL_WINDOW: u8 = 0x78;
        let Outcome::Failed(_, start) = &self.outcome else { return false };
        self.first_byte != USUAL_WINDOW && !has_record_header(start)
    }

    fn bytes(self) -> Result<Vec<u8>> {
        let (path, compression) = (self.path.into(), self.compression.name());
        match self.outcome {
            Outcome::Whole(bytes) | Outcome::Unclosed(bytes) => Ok(bytes),
            Outcome::TooLarge => Err(Error::Expansion { path, allowed: self.expansion }),
            Outcome::Failed(source, _) => Err(Error::Decompress { path, compression, source }),
        }
    }

    fn truncated(&self) -> Error {
        let source = io::Error::new(io::ErrorKind::UnexpectedEof, "the stream was never closed");
        Error::Decompress { path: self.path.into(), compression: self.compression.name(), source }
    }
}

/// Whether `bytes` start with the length of a record, and the right checksum for it.
fn has_record_header(bytes: &[u8]) -> bool {
    // A header alone is a truncated file, unless its checksum fails first.
    let open = |&header: &[u8; 12]| Options::new().format(Format::TfRecord).load(header);
    bytes
        .first_chunk()
        .map(open)
        .is_some_and(|opened| opened.is_err_and(|error| error.kind() == ErrorKind::Malformed))
}

fn read_all(mut reader: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    Ok(Bytes::new(bytes))
}

/// Looks before it opens, because opening a FIFO blocks.
fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}
