//! The flags that say how to open what the user names: a path, or standard input.

mod limits;
mod url;

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::jobs::Contents;
use tensorwire::{Format, Input, Model, Options, is_url, without_secrets};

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
    #[arg(long, value_parser = one_of(Format::ALL, Format::name), value_name = "FORMAT")]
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
    /// Map files instead of reading them; the command can die of a signal if one shrinks meanwhile
    #[arg(long, overrides_with = "no_mmap")]
    mmap: bool,
    /// Read files by range, as is the default
    #[arg(long, hide_short_help = true)]
    no_mmap: bool,
    /// Set an option of the store that a URL names, such as region=eu-west-1
    #[arg(long, value_name = "KEY=VALUE", hide_short_help = true)]
    storage_option: Vec<String>,
    #[command(flatten)]
    pub limits: LimitFlags,
}

const STDIN: &str = "standard input";

/// Parses one of `all` by its name. The help lists the names.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &[T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> + use<T> {
    let by_name = HashMap::<_, _>::from_iter(all.iter().map(|&value| (name(value), value)));
    PossibleValuesParser::new(all.iter().copied().map(name)).map(move |given| by_name[&*given])
}

impl ModelFlags {
    pub fn open(&self, path: &Path) -> Result<Model> {
        self.open_as(path, self.format)
    }

    pub fn open_as(&self, path: &Path, format: Option<Format>) -> Result<Model> {
        let model = self.options().format(format).open(self.file.input(path)?)?;
        note_unclosed(path, model.is_unclosed());
        Ok(model)
    }

    /// As [`Contents::open`].
    pub fn open_or_stream(&self, path: &Path, memory: u64) -> Result<Contents> {
        let contents = match is_stdin(path) {
            true => Contents::read(STDIN.as_ref(), stdin()?, &self.options(), memory)?,
            false => Contents::open(&self.file.input(path)?, &self.options(), memory)?,
        };
        note_unclosed(path, matches!(&contents, Contents::Model(model) if model.is_unclosed()));
        Ok(contents)
    }

    fn options(&self) -> Options {
        let options = Options::new().format(self.format).limits(self.file.limits.limits());
        self.allow_folder.iter().fold(options, Options::allow_folder)
    }
}

impl FileFlags {
    pub fn input(&self, path: &Path) -> Result<Input> {
        match path {
            _ if is_stdin(path) => Ok(Input::read(STDIN.as_ref(), stdin()?)?),
            _ if is_url(path) => url::input(path, &self.storage_option),
            // SAFETY: with this flag, the user makes the promise that `run` asks for.
            #[expect(unsafe_code)]
            _ if self.mmap => Ok(unsafe { Input::from(path).mapped() }),
            _ => Ok(path.into()),
        }
    }
}

fn is_stdin(path: &Path) -> bool {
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
