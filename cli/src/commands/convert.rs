//! `tensorwire convert`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tensorwire::DType;
use tensorwire::jobs::convert::{Converter, Note, Reason, Rename};

use crate::error::Result;
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP, one_of, size};
use crate::ui::terminal::{self, MessageGroup};
use crate::ui::text::{Count, Name, Plural, Size};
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
    #[arg(long, value_parser = one_of(&[DType::F16, DType::BF16, DType::F32, DType::F64], DType::name))]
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

pub fn run(args: &Args) -> Result<Answer> {
    let converter = Converter::new(&args.out)?
        .human_names(args.human_names)
        .keep_dtypes(args.keep_dtypes)
        .allow_loss(args.allow_loss)
        .renames(args.rename.clone())
        .max_shard_size(args.max_shard_size)?
        .dtype(args.dtype)?;
    let (model, filter) = (args.input.open(&args.path)?, args.filter.filter());
    let report = signals::cancelling(|bar| converter.write(&model, &filter, bar))?;

    let mut notes =
        MessageGroup::new(terminal::note, "weights have notes; `ls --weights` shows all");
    for weight in filter.select(&model)?.filter_map(|item| item.weight()) {
        weight.note().inspect(|note| notes.push(format_args!("{}: {note}", Name(weight.name()))));
    }
    notes.finish();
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
        let (say, what): (fn(String), _) = match note {
            Note::Renamed(..) => (terminal::note, "renamed"),
            Note::Widened(..) => (terminal::note, "widened"),
            Note::Overflowed(..) => (terminal::note, "overflow"),
            Note::Flushed(..) => (terminal::note, "underflow"),
            Note::Skipped(..) => (terminal::note, "skipped"),
            _ => (terminal::warning, "files are missing"),
        };
        let is_rare = matches!(note, Note::Widened(.., Reason::Rare(_)));
        let advice = if is_rare { "; --keep-dtypes keeps it" } else { "" };
        let group = kinds.entry(what).or_insert(MessageGroup::new(say, what));
        group.push(format_args!("{note}{advice}"));
    }
    kinds.into_values().for_each(|kind| _ = kind.finish());
}
