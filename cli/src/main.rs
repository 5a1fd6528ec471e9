//! The `tensorwire` command.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    // SAFETY: a user who gives `--mmap` promises that the files do not change.
    #[expect(unsafe_code)]
    unsafe { tensorwire_cli::run(env::args_os()) }.into()
}
