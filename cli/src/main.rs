//! The `tensorwire` command.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    tensorwire_cli::run(env::args_os()).into()
}
