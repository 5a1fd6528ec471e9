//! `tensorwire align`.

use std::path::PathBuf;

use tensorwire_tools::align;

use crate::error::Result;
use crate::input::{ModelFlags, Reads};
use crate::ui::terminal;
use crate::ui::text::{Plural, Size};
use crate::{Answer, signals};

/// Rewrite an ONNX model or a GraphDef so that large tensors start on 64 bytes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire align model.onnx aligned.onnx
  tensorwire align frozen.pb aligned.pb")]
pub struct Args {
    /// An ONNX model or a GraphDef, or - for standard input
    path: PathBuf,
    /// The file to write
    out: PathBuf,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let model = args.input.open(&args.path, Reads::Through)?;
    let report = signals::cancelling(|bar| align::write(&model, Some(&args.path), &args.out, bar))?;
    let (tensors, size) = (Plural(report.tensors, "tensor"), Size(report.bytes));
    terminal::note(format_args!("aligned {tensors} ({size}) in {}", args.out.display()));
    if report.external_files > 0 {
        let files = Plural(report.external_files, "external data file");
        terminal::note(format_args!("left {files} unchanged, which the output needs too"));
    }
    Ok(Answer::Fine)
}
