//! The flags that say how to open what the user names: a path, or standard input.

mod limits;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::{ErrorKind, Format, Limit, Limits, Model, Options};
use tensorwire_tools::dump::MessageFile;
use tensorwire_tools::{Input, Opener, Peeked, RecordStream};

use self::limits::LimitFlags;
pub use self::limits::size;
use crate::error::{Error, Result, bail};
use crate::ui::terminal;

/// The help for a `PATH` argument.
pub const PATH_HELP: &str =
    "A file, a checkpoint prefix, a folder, an archive, or - for standard input";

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
    /// Read files instead of mapping them: for network file systems, and files that may change meanwhile
    #[arg(long)]
    no_mmap: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

/// How much of a model's files a command is going to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Structure,
    Little,
    Through,
}

/// What a path holds.
pub enum Contents {
    Model(Box<Model>),
    Records(RecordStream),
}

const STDIN: &str = "standard input";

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
        self.open_input(path, &input(path)?, (format, self.limits()), reads)
    }

    /// As [`Self::open`], but a TFRecord file is streamed, unless it has tensors whose index takes
    /// no more than `memory`.
    pub fn open_or_stream(
        &self,
        path: &Path,
        reads: Reads,
        memory: Option<u64>,
    ) -> Result<Contents> {
        let (limits, model) = (self.limits(), |model| Contents::Model(Box::new(model)));
        let open = |input, limits| self.open_input(path, input, (self.format, limits), reads);
        if self.format.is_some_and(|format| format != Format::TfRecord) {
            return self.open(path, reads).map(model);
        }
        let input = match is_stdin(path)
            .then(|| RecordStream::peek(STDIN.as_ref(), stdin()?, &limits).map_err(Error::from))
            .transpose()?
        {
            // Standard input cannot be read again, and in memory it would not be constant.
            Some(Peeked::Records(stream)) if memory.is_some() || !stream.may_hold_tensors() => {
                return Ok(Contents::Records(stream));
            }
            Some(Peeked::Records(stream)) => stream.into_input()?,
            Some(Peeked::Other(input)) => input,
            None => Input::Path(path.into()),
        };
        let Some(stream) = RecordStream::open(&input, &limits) else {
            return open(&input, limits).map(model);
        };
        let memory = memory.unwrap_or(u64::MAX).min(limits.get(Limit::Memory));
        let is_in_the_way = |error: &tensorwire_tools::Error| {
            error.limit().is_some()
                || error.library().is_some_and(|it| it.kind() == ErrorKind::UnknownFormat)
        };
        match stream.may_hold_tensors().then(|| open(&input, limits.with(Limit::Memory, memory))) {
            Some(Err(Error::Tools(error))) if is_in_the_way(&error) => {
                Ok(Contents::Records(stream))
            }
            Some(opened) => opened.map(model),
            None => Ok(Contents::Records(stream)),
        }
    }

    fn open_input(
        &self,
        path: &Path,
        input: &Input,
        (format, limits): (Option<Format>, Limits),
        reads: Reads,
    ) -> Result<Model> {
        let options = Options::new().checksums(true).read_ahead(reads == Reads::Through);
        let options = self.allow_folder.iter().fold(options, Options::allow_folder);
        let opener =
            self.file.opener(options, format, limits).checks_members(reads != Reads::Structure);
        let opened = opener.open(input)?;
        note_unclosed(path, opened.is_unclosed);
        Ok(opened.model)
    }
}

impl FileFlags {
    pub fn limits(&self) -> Limits {
        self.limits.limits()
    }

    pub fn messages(&self, path: &Path) -> Result<MessageFile> {
        Ok(MessageFile::open(&self.opener(Options::new(), None, self.limits()), &input(path)?)?)
    }

    fn opener(&self, options: Options, format: Option<Format>, limits: Limits) -> Opener {
        let opener = Opener::new(options, format, limits);
        if self.no_mmap {
            return opener;
        }
        // SAFETY: no program can stop another from changing a file. The manual says so, and
        // offers `--no-mmap`.
        #[expect(unsafe_code)]
        unsafe {
            opener.mapping()
        }
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn input(path: &Path) -> Result<Input> {
    if !is_stdin(path) {
        return Ok(Input::Path(path.into()));
    }
    Ok(Input::read(STDIN.as_ref(), stdin()?)?)
}

fn stdin() -> Result<io::Stdin> {
    if io::stdin().is_terminal() {
        bail!("standard input is a terminal; pipe a file in, or give its path");
    }
    Ok(io::stdin())
}

pub fn note_unclosed(path: &Path, is_unclosed: bool) {
    if is_unclosed {
        terminal::note(format_args!(
            "{}: flushed but not closed; its writer may be running, or may have been killed",
            path.display()
        ));
    }
}
