//! `tensorwire align`.

use std::path::PathBuf;

use tensorwire::jobs::align;

use crate::error::Result;
use crate::input::ModelFlags;
use crate::ui::terminal;
use crate::ui::text::{Plural, Size};
use crate::{Answer, signals};

/// Rewrite an ONNX model or a GraphDef so that large tensors start on 64 bytes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire align model.onnx aligned.onnx
  tensorwire align large.onnx aligned/large.onnx --rewrite-data
  tensorwire align frozen.pb aligned.pb")]
pub struct Args {
    /// An ONNX model or a GraphDef, or - for standard input
    path: PathBuf,
    /// The file to write
    out: PathBuf,
    /// Align external data too, in OUT.data, which must be new or belong to the old OUT
    #[arg(long)]
    rewrite_data: bool,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let model = args.input.open(&args.path)?;
    let report =
        signals::cancelling(|bar| align::write(&model, &args.out, args.rewrite_data, bar))?;
    let (tensors, size) =
        (Plural(report.aligned.payloads, "tensor"), Size(report.aligned.payload_bytes));
    let data = report.data.map_or(String::new(), |data| format!(" and {}", data.display()));
    terminal::note(format_args!("aligned {tensors} ({size}) in {}{data}", args.out.display()));
    if report.external_files > 0 {
        let files = Plural(report.external_files, "external data file");
        let advice = "--rewrite-data aligns external data as well";
        terminal::note(format_args!(
            "left {files} unchanged, which the output needs too; {advice}"
        ));
    }
    Ok(Answer::Fine)
}
