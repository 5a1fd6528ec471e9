//! `tensorwire dump`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::jobs::dump::{self, Dumper, Framing, MessageType};

use crate::Answer;
use crate::error::{Error, Raise, Result};
use crate::input::{FileFlags, size};
use crate::ui::terminal;

/// Print a protobuf message in text format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire dump model.onnx --type onnx.ModelProto --elide
  tensorwire dump saved_model/ --type tensorflow.SavedModel | less
  tensorwire dump unknown.pb
  tensorwire dump train.tfrecord --type tensorflow.Example --records
  tensorwire dump memory.log --type tensorflow.TensorDescription --delimited")]
pub struct Args {
    /// A file, a model's folder, or - for standard input
    path: PathBuf,
    /// The message's full protobuf name; without it, fields print by number
    #[arg(long = "type", value_name = "NAME", value_parser = type_parser())]
    message_type: Option<MessageType>,
    /// Read a stream in which each message follows its length
    #[arg(long)]
    delimited: bool,
    /// Read a TFRecord file, in which each record is a message
    #[arg(long, conflicts_with = "delimited")]
    records: bool,
    /// Print only the size of strings and lists of numbers that take over SIZE [default: 256]
    #[arg(long, value_name = "SIZE", value_parser = size, num_args = 0..=1, default_missing_value = "256")]
    elide: Option<u64>,
    #[command(flatten)]
    input: FileFlags,
}

fn type_parser() -> impl TypedValueParser<Value = MessageType> {
    PossibleValuesParser::new(MessageType::all().map(MessageType::name))
        .try_map(|name| MessageType::named(&name).ok_or("no such type"))
}

pub fn run(args: &Args) -> Result<Answer> {
    let framing = match (args.delimited, args.records) {
        (true, _) => Framing::Delimited,
        (_, true) => Framing::Records,
        _ => Framing::Single,
    };
    let dumper = Dumper::new().message_type(args.message_type).framing(framing);
    let dumper =
        args.elide.into_iter().fold(dumper.limits(args.input.limits()), Dumper::elide_above);

    let mut file = args.input.messages(&args.path)?;
    let mut out = terminal::stdout();
    let written = dumper.write(&mut file, &mut out);
    // The messages before a damaged one still go out.
    out.flush()?;
    written.map_err(|error| advised(error, file.path(), framing))?;
    Ok(Answer::Fine)
}

fn advised(error: dump::Error, path: &Path, framing: Framing) -> Error {
    let advice = match error {
        dump::Error::Write(error) => return Error::Write(error),
        dump::Error::Limit(limit, _) => format!("; {}", Raise(limit)),
        dump::Error::Records => "; --records prints them, and `tensorwire ls` lists tensors".into(),
        dump::Error::Checkpoint(_) => "; `tensorwire ls` lists the checkpoint's tensors".into(),
        dump::Error::Arrays(_) => "; `tensorwire ls` lists its tensors".into(),
        dump::Error::Malformed(_) if framing == Framing::Single => {
            "; if it is a stream, add --delimited".into()
        }
        _ => String::new(),
    };
    Error::file(path, format_args!("{error}{advice}"))
}
