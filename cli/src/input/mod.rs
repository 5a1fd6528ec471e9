//! The flags that say how to open what the user names: a path, or standard input.

mod limits;
mod url;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::{Format, Limits, Model, Options};
use tensorwire_tools::dump::MessageFile;
use tensorwire_tools::{Contents, Input, Opener, Peeked, RecordStream, is_url, without_secrets};

use self::limits::LimitFlags;
pub use self::limits::size;
use crate::error::{Result, bail};
use crate::ui::terminal;

/// The help for a `PATH` argument.
pub const PATH_HELP: &str =
    "A file, a checkpoint prefix, a folder, an archive, a URL, or - for standard input";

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
    /// Set an option of the store that a URL names, such as region=eu-west-1
    #[arg(long, value_name = "KEY=VALUE", hide_short_help = true)]
    storage_option: Vec<String>,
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
        let opened = self.opener(format, reads).open(&self.file.input(path)?)?;
        note_unclosed(path, opened.is_unclosed);
        Ok(opened.model)
    }

    /// As [`Opener::open_or_stream`]. With a bound on `memory`, standard input is never held.
    pub fn open_or_stream(
        &self,
        path: &Path,
        reads: Reads,
        memory: Option<u64>,
    ) -> Result<Contents> {
        let is_piped = is_stdin(path) && self.format.is_none_or(|it| it == Format::TfRecord);
        let input = match is_piped {
            false => self.file.input(path)?,
            true => match RecordStream::peek(STDIN.as_ref(), stdin()?, &self.limits())? {
                Peeked::Records(stream) if memory.is_none() && stream.may_hold_tensors() => {
                    stream.into_input()?
                }
                Peeked::Records(stream) => return Ok(Contents::Records(stream)),
                Peeked::Other(input) => input,
            },
        };
        let contents =
            self.opener(self.format, reads).open_or_stream(&input, memory.unwrap_or(u64::MAX))?;
        note_unclosed(path, matches!(&contents, Contents::Model(opened) if opened.is_unclosed));
        Ok(contents)
    }

    fn opener(&self, format: Option<Format>, reads: Reads) -> Opener {
        let options = Options::new().checksums(true).read_ahead(reads == Reads::Through);
        let options = self.allow_folder.iter().fold(options, Options::allow_folder);
        self.file.opener(options, format).checks_members(reads != Reads::Structure)
    }
}

impl FileFlags {
    pub fn limits(&self) -> Limits {
        self.limits.limits()
    }

    pub fn input(&self, path: &Path) -> Result<Input> {
        match path {
            _ if is_stdin(path) => Ok(Input::read(STDIN.as_ref(), stdin()?)?),
            _ if is_url(path) => url::input(path, &self.storage_option),
            _ => Ok(Input::Path(path.into())),
        }
    }

    pub fn messages(&self, path: &Path) -> Result<MessageFile> {
        Ok(MessageFile::open(&self.opener(Options::new(), None), &self.input(path)?)?)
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

pub fn check_stdin_once(paths: &[impl AsRef<Path>]) -> Result<()> {
    if paths.iter().filter(|path| is_stdin(path.as_ref())).count() > 1 {
        bail!("standard input can be read only once");
    }
    Ok(())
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
            without_secrets(path).display()
        ));
    }
}
