//! `tensorwire align`.

use std::path::PathBuf;

use tensorwire::jobs::align::{self, ExternalData};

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
    /// Align external data too, in the new file OUT.data
    #[arg(long)]
    rewrite_data: bool,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let model = args.input.open(&args.path)?;
    let external = if args.rewrite_data { ExternalData::Rewrite } else { ExternalData::Leave };
    let report = signals::cancelling(|bar| align::write(&model, &args.out, external, bar))?;
    let (tensors, size) = (Plural(report.tensors, "tensor"), Size(report.bytes));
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
