//! `tensorwire mutate`.

use std::io::Write;
use std::path::PathBuf;

use tensorwire::escape::Safe;
use tensorwire::jobs::mutate;

use crate::error::Result;
use crate::input::ModelFlags;
use crate::ui::{json, terminal};
use crate::{Answer, signals};

/// Write damaged variants of a model that still parse, to test a loader with
#[derive(clap::Args)]
#[command(after_help = "\
Each variant is a whole copy of the model, with one protobuf field changed and the lengths and
checksums around it mended. The output has a line for each: its path, the field and the change.

Examples:
  tensorwire mutate model.onnx corpus
  tensorwire mutate saved_model/ corpus --start 1000 --count 20")]
pub struct Args {
    /// An ONNX or TensorFlow model, a checkpoint, a TFRecord file or a message
    path: PathBuf,
    /// The folder to make, which gets a numbered folder for each variant
    out: PathBuf,
    /// How many variants to write
    #[arg(long, default_value_t = 50)]
    count: u32,
    /// The number of the first variant. A number always gives the same variant of a model
    #[arg(long, default_value_t = 0)]
    start: u32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let (model, start) = (args.input.open(&args.path)?, u64::from(args.start));
    let numbers = start..start + u64::from(args.count);
    let variants = signals::cancelling(|bar| mutate::write(&model, &args.out, numbers, bar))?;
    let mut out = terminal::stdout();
    if args.json {
        let mut object = json::Object::new(&mut out);
        object.list("variants")?;
        variants.iter().try_for_each(|variant| object.item(variant))?;
        object.finish()?;
    } else {
        for it in &variants {
            let path = it.path.to_string_lossy();
            writeln!(out, "{}\t{}\t{}", Safe(&path), Safe(&it.field), Safe(&it.change))?;
        }
    }
    out.flush()?;
    Ok(Answer::Fine)
}
