//! `tensorwire completions`.

use std::io::Write;

use clap::CommandFactory;

use crate::ui::terminal;
use crate::{Answer, Command, error::Result};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire completions bash > ~/.local/share/bash-completion/completions/tensorwire
  tensorwire completions fish > ~/.config/fish/completions/tensorwire.fish")]
pub struct Args {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<Answer> {
    // The generator panics if a write fails, so it gets a writer that cannot.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "tensorwire", &mut script);
    let mut out = terminal::stdout();
    out.write_all(&script)?;
    out.flush()?;
    Ok(Answer::Fine)
}
