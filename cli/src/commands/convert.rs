//! `tensorwire convert`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::DType;
use tensorwire::jobs::convert::{Converter, Note, Reason, Rename};
use tensorwire::tf::CheckpointWriter;

use crate::error::Result;
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP, size};
use crate::ui::terminal::{self, Repeated};
use crate::ui::text::{Count, Plural, Size};
use crate::ui::weight;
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
    /// Accept dropped tensors, values that overflow to infinity, and a graph without its variables
    #[arg(long)]
    allow_loss: bool,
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
        .allow_loss(args.allow_loss)
        .object_graph(!args.filter.filter().excludes(CheckpointWriter::OBJECT_GRAPH));
    let converter = args.rename.iter().cloned().fold(converter, Converter::rename);
    let converter =
        args.max_shard_size.into_iter().try_fold(converter, Converter::max_shard_size)?;
    let converter = args.dtype.into_iter().try_fold(converter, Converter::dtype)?;
    let model = args.input.open(&args.path)?;
    let items = args.filter.filter().select(&model)?;
    let report = signals::cancelling(|bar| converter.write(&model, items.clone(), bar))?;

    weight::print_notes(items);
    print_notes(&report.notes);
    let skipped = match report.skipped.len() as u64 {
        0 => String::new(),
        count => format!("; skipped {}", Count(count)),
    };
    let (tensors, size) = (Plural(report.tensors, "tensor"), Size(report.nbytes));
    terminal::note(format_args!("wrote {tensors}, {size}, to {}{skipped}", args.out.display()));
    Ok(Answer::Fine)
}

/// Prints the first notes of each kind.
fn print_notes(notes: &[Note<'_>]) {
    let mut kinds = BTreeMap::new();
    for note in notes {
        let (say, what, advice): (fn(String), _, _) = match note {
            Note::Renamed(..) => (terminal::note, "renamed", ""),
            Note::Widened(.., Reason::Rare(_)) => {
                (terminal::note, "widened", "; --keep-dtypes keeps it")
            }
            Note::Widened(..) => (terminal::note, "widened", ""),
            Note::Overflowed(..) => (terminal::note, "overflow", ""),
            Note::Flushed(..) => (terminal::note, "underflow", ""),
            Note::Skipped(..) => (terminal::note, "skipped", ""),
            _ => (terminal::warning, "files are missing", ""),
        };
        kinds.entry(what).or_insert(Repeated::new(say, what)).push(format_args!("{note}{advice}"));
    }
    kinds.into_values().for_each(|kind| _ = kind.finish());
}
