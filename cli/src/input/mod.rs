//! The flags that say how to open what the user names: a path, or standard input.

mod limits;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::{Format, Limits, Model, Options};
use tensorwire_tools::dump::MessageFile;
use tensorwire_tools::{Input, Opener};

use self::limits::LimitFlags;
pub use self::limits::size;
use crate::error::{Result, bail};
use crate::ui::terminal;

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
    /// Read files instead of mapping them: for network file systems, and files that may change meanwhile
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
        let options = Options::new().checksums(true).read_ahead(reads == Reads::Through);
        let options = self.allow_folder.iter().fold(options, Options::allow_folder);
        let opened = self.file.opener(options, format).open(&input(path)?)?;
        if opened.is_unclosed {
            terminal::note(format_args!(
                "{}: flushed but not closed; its writer may be running, or may have been killed",
                path.display()
            ));
        }
        Ok(opened.model)
    }
}

impl FileFlags {
    pub fn limits(&self) -> Limits {
        self.limits.limits()
    }

    pub fn messages(&self, path: &Path) -> Result<MessageFile> {
        Ok(MessageFile::open(&self.opener(Options::new(), None), &input(path)?)?)
    }

    fn opener(&self, options: Options, format: Option<Format>) -> Opener {
        let opener = Opener::new(options, format, self.limits());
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
    if io::stdin().is_terminal() {
        bail!("standard input is a terminal; pipe a file in, or give its path");
    }
    Ok(Input::read("standard input".as_ref(), io::stdin())?)
}
