//! `tensorwire convert`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::DType;
use tensorwire::jobs::convert::{Change, Converter, Note, Reason, Rename};
use tensorwire::tf::CheckpointWriter;

use crate::error::Result;
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP, size};
use crate::ui::terminal::{self, Repeated};
use crate::ui::text::{Count, Plural, Size};
use crate::ui::{caveats, weight};
use crate::{Answer, signals};

/// Write the tensors as safetensors, npz or a TensorFlow checkpoint
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire convert model.onnx model.safetensors
  tensorwire convert model.onnx state_dict.safetensors --weights
  tensorwire convert training/ weights.npz --human-names --drop-optimizer
  tensorwire convert model.onnx half.safetensors --dtype bfloat16
  tensorwire convert training/ serving/ckpt.index --drop-optimizer
  tensorwire convert model.onnx bert.npz --weights --rename '*=bert.*'")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    path: PathBuf,
    /// The file to write, which ends in .safetensors or .npz, or in .index for a checkpoint
    out: PathBuf,
    /// Cast floating-point tensors to this dtype
    #[arg(long, value_parser = float_parser())]
    dtype: Option<DType>,
    /// Keep the rarer floats of 4, 6 and 8 bits in safetensors, instead of widening them
    #[arg(long)]
    keep_dtypes: bool,
    /// Name variables as the checkpoint's object graph does: dense/kernel
    #[arg(long)]
    human_names: bool,
    /// Rename each tensor whose whole name matches FROM; each * in TO is the text of one in FROM
    #[arg(long, value_name = "FROM=TO")]
    rename: Vec<Rename>,
    /// Split a checkpoint into shards of at most this size, such as 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_shard_size: Option<u64>,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

fn float_parser() -> impl TypedValueParser<Value = DType> {
    PossibleValuesParser::new([DType::F16, DType::BF16, DType::F32, DType::F64].map(DType::name))
        .try_map(|name| name.parse::<DType>())
}

pub fn run(args: &Args) -> Result<Answer> {
    let converter = Converter::new(&args.out)?
        .human_names(args.human_names)
        .keep_dtypes(args.keep_dtypes)
        .object_graph(!args.filter.filter().excludes(CheckpointWriter::OBJECT_GRAPH));
    let converter = args.rename.iter().cloned().fold(converter, Converter::rename);
    let converter =
        args.max_shard_size.into_iter().try_fold(converter, Converter::max_shard_size)?;
    let converter = args.dtype.into_iter().try_fold(converter, Converter::dtype)?;
    let model = args.input.open(&args.path)?;
    let items = args.filter.filter().select(&model)?;
    let report = signals::cancelling(|bar| converter.write(&model, items.clone(), bar))?;

    weight::print_notes(items);
    caveats::missing(&report.missing);
    let skipped = match print_notes(&report.notes) {
        0 => String::new(),
        count => format!("; skipped {}", Count(count)),
    };
    let (tensors, size) = (Plural(report.tensors, "tensor"), Size(report.bytes));
    terminal::note(format_args!("wrote {tensors}, {size}, to {}{skipped}", args.out.display()));
    Ok(Answer::Fine)
}

/// Prints the first notes of each kind, and returns how many tensors were skipped.
fn print_notes(notes: &[Note<'_>]) -> u64 {
    let [mut renamed, mut widened, mut overflowed, mut flushed, mut other, mut skipped] =
        ["renamed", "widened", "overflow", "underflow", "changed", "skipped"]
            .map(|what| Repeated::new(terminal::note, what));
    for note in notes {
        match note.change {
            Change::Renamed(_) => renamed.push(note),
            Change::Widened(_, Reason::Rare) => {
                widened.push(format_args!("{note}; --keep-dtypes keeps it"));
            }
            Change::Widened(..) => widened.push(note),
            Change::Overflowed(_) => overflowed.push(note),
            Change::Flushed(_) => flushed.push(note),
            Change::Skipped(_) => skipped.push(note),
            _ => other.push(note),
        }
    }
    for kind in [renamed, widened, overflowed, flushed, other] {
        kind.finish();
    }
    skipped.finish()
}
