//! The `tensorwire` command: arguments and presentation. `tensorwire::jobs` does the work.

mod commands;
mod error;
mod filter;
mod input;
mod signals;
mod ui;

use std::ffi::OsString;

use clap::Parser;
use console::{Color, StyledObject, style};

use self::commands::{
    align, audit, completions, convert, diff, dump, info, ls, mutate, show, verify,
};
use self::ui::terminal;

const AFTER_HELP: &str = "\
PATH is a file, a checkpoint's prefix, index or shard, a folder, an archive, a URL,
or - for standard input.

Examples:
  tensorwire ls model.onnx
  tensorwire verify training/ckpt-9
  tensorwire show training/ dense/kernel --slice 0:2,:
  tensorwire diff saved_model/ model.onnx
  tensorwire convert training/ weights.safetensors

Exit status: 0 fine, 1 damaged (verify), different (diff) or a finding (audit), 2 could not answer.";

/// Reads the tensors in TensorFlow and ONNX files
#[derive(Parser)]
#[command(name = "tensorwire", version, after_help = AFTER_HELP, max_term_width = 100)]
enum Command {
    Ls(ls::Args),
    Show(show::Args),
    Info(info::Args),
    Verify(verify::Args),
    Audit(audit::Args),
    Diff(diff::Args),
    Convert(convert::Args),
    Align(align::Args),
    Dump(dump::Args),
    Mutate(mutate::Args),
    Completions(completions::Args),
}

/// How a command ended, once it has said all that it has to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    Fine = 0,
    /// Damaged, or different.
    No = 1,
    /// Something could not be read.
    Unknown = 2,
}

impl Answer {
    /// Picks this answer's word, and gives it its colour.
    fn word(self, words: [&str; 3]) -> StyledObject<&str> {
        let colour = [Color::Green, Color::Red, Color::Yellow][self as usize];
        style(words[self as usize]).fg(colour).bold()
    }
}

/// Runs a command line, which starts with the program's name, and returns the exit status.
///
/// It takes over the process: it handles signals, and exits on a bad command line.
///
/// # Safety
///
/// If the arguments include `--mmap`, as [`tensorwire::Model::map`] for the files that they name.
#[expect(unsafe_code)]
pub unsafe fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Command::parse_from(arguments) {
        Command::Ls(args) => ls::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Info(args) => info::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Align(args) => align::run(&args),
        Command::Dump(args) => dump::run(&args),
        Command::Mutate(args) => mutate::run(&args),
        Command::Completions(args) => completions::run(&args),
    };
    let answer = result.unwrap_or_else(|error| {
        if error.is_closed_pipe() {
            return Answer::Fine;
        }
        terminal::error(error);
        Answer::Unknown
    });
    answer as u8
}

#[test]
fn the_flags_are_consistent() {
    <Command as clap::CommandFactory>::command().debug_assert();
}
