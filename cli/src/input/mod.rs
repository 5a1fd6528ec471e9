//! Opens what the user names: a path or standard input, compressed or not.

mod compression;
mod limits;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::{ErrorKind, Format, Limit, Limits, Model, Options};

use self::{compression::Compression, limits::LimitFlags};
use crate::error::{Error, Result, bail};

/// The help for a `PATH` argument.
pub const PATH_HELP: &str = "A file, a checkpoint prefix, a folder, or - for standard input";

/// The flags of a command that reads a model.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ModelFlags {
    /// Read the input as this format, without detection
    #[arg(long, value_parser = format_parser(), value_name = "FORMAT")]
    pub format: Option<Format>,
    /// Let links to shards and external data lead into this folder
    #[arg(long, value_name = "FOLDER")]
    allow_folder: Vec<PathBuf>,
    #[command(flatten)]
    pub file: FileFlags,
}

/// The flags of a command that reads any file.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct FileFlags {
    /// Read files into memory: for network file systems, and files that may change meanwhile
    #[arg(long)]
    no_mmap: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

/// How much of a model's files a command is going to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Little,
    Through,
}

pub fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name()))
        .try_map(|name| name.parse::<Format>())
}

impl ModelFlags {
    pub fn limits(&self) -> Limits {
        self.file.limits()
    }

    /// Opens a model whose tensors check their checksums when they are read.
    pub fn open(&self, path: &Path, reads: Reads) -> Result<Model> {
        self.open_as(path, self.format, reads)
    }

    pub fn open_as(&self, path: &Path, format: Option<Format>, reads: Reads) -> Result<Model> {
        let mut options = Options::new().limits(self.limits()).checksums(true);
        options = options.read_ahead(reads == Reads::Through);
        options = self.allow_folder.iter().fold(options, Options::allow_folder);
        options = format.into_iter().fold(options, Options::format);

        let piped = is_stdin(path).then(read_stdin).transpose()?;
        let plain = match &piped {
            Some(bytes) => options.load(bytes.clone()),
            None if self.file.no_mmap => options.read(path),
            // SAFETY: no program can stop another from changing a file. The manual says so, and
            // offers `--no-mmap`.
            #[allow(unsafe_code)]
            None => unsafe { options.map(path) },
        };
        // A model that was recognized is not compressed, whatever its first bytes spell.
        if plain.is_ok() && format.is_none() {
            return Ok(plain?);
        }
        let Some(Unpacked { compression, stored_len, bytes }) = self.file.unpack(path, piped)
        else {
            return Ok(plain?);
        };
        match (bytes, plain) {
            (Ok(bytes), plain) => {
                drop(plain);
                let gained = (bytes.len() as u64).saturating_sub(stored_len);
                Ok(options.limits(after_gaining(gained, self.limits())).load(bytes)?)
            }
            (Err(_), Ok(model)) => Ok(model),
            // Two bytes of zlib header are weak evidence against a model with a fault of its own.
            (Err(_), Err(error))
                if compression == Compression::Zlib
                    && format.is_none()
                    && error.kind() != ErrorKind::UnknownFormat =>
            {
                Err(error.into())
            }
            (Err(error), Err(_)) => Err(error),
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
struct Unpacked {
    compression: Compression,
    stored_len: u64,
    bytes: Result<Vec<u8>>,
}

impl FileFlags {
    pub fn limits(&self) -> Limits {
        self.limits.limits()
    }

    /// The bytes of one file or of standard input, decompressed if they are a valid stream.
    pub fn bytes(&self, path: &Path) -> Result<Bytes> {
        let piped = is_stdin(path).then(read_stdin).transpose()?;
        match (self.unpack(path, piped.clone()), piped) {
            (Some(Unpacked { bytes: Ok(bytes), .. }), _) => Ok(Bytes(Arc::new(bytes))),
            // No message starts like gzip: 0x1f has a wire type that does not exist.
            (Some(Unpacked { compression: Compression::Gzip, bytes: Err(error), .. }), _) => {
                Err(error)
            }
            (_, Some(bytes)) => Ok(bytes),
            (_, None) => self.read_file(path).map_err(|error| Error::file(path, error)),
        }
    }

    fn read_file(&self, path: &Path) -> io::Result<Bytes> {
        let file = open_regular(path)?;
        if self.no_mmap {
            return read_all(file);
        }
        // SAFETY: as for the mapping in `ModelFlags::open_as`.
        #[allow(unsafe_code)]
        Ok(Bytes(Arc::new(unsafe { memmap2::Mmap::map(&file) }?)))
    }

    fn unpack(&self, path: &Path, piped: Option<Bytes>) -> Option<Unpacked> {
        let (stored_len, mut stored): (u64, Box<dyn BufRead>) = match piped {
            Some(bytes) => (bytes.as_ref().len() as u64, Box::new(io::Cursor::new(bytes))),
            None => {
                let file = open_regular(path).ok()?;
                (file.metadata().ok()?.len(), Box::new(BufReader::new(file)))
            }
        };
        let compression = Compression::suggested_by(stored.fill_buf().ok()?)?;
        let expansion = self.limits().get(Limit::Expansion);
        let bytes = compression.decompress(path, stored, stored_len, expansion);
        Some(Unpacked { compression, stored_len, bytes })
    }
}

/// The contents of a file, mapped or in memory.
#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn read_stdin() -> Result<Bytes> {
    if io::stdin().is_terminal() {
        bail!("standard input is a terminal; pipe a file in, or give its path");
    }
    read_all(io::stdin()).map_err(|error| Error::file("standard input".as_ref(), error))
}

fn read_all(mut reader: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    Ok(Bytes(Arc::new(bytes)))
}

/// Looks before it opens, because opening a FIFO blocks.
fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}
