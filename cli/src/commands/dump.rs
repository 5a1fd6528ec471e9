//! `tensorwire dump`.

use std::error::Error as _;
use std::io::{self, Write};
use std::path::PathBuf;

use tensorwire::Options;
use tensorwire::jobs::dump::{self, Dumper, Framing};

use crate::Answer;
use crate::error::Result;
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
    #[arg(long = "type", value_name = "NAME", value_parser = dump::message_types())]
    message_type: Option<String>,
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

pub fn run(args: &Args) -> Result<Answer> {
    let framing = match (args.delimited, args.records) {
        (true, _) => Framing::Delimited,
        (_, true) => Framing::Records,
        _ => Framing::Single,
    };
    let dumper = Dumper::new()
        .message_type(args.message_type.as_deref())?
        .framing(framing)
        .elide_above(args.elide);
    let options = Options::new().limits(args.input.limits.limits());
    let mut out = terminal::stdout();
    let written = dumper.write(args.input.input(&args.path)?, &options, &mut out);
    // The messages before a damaged one still go out.
    out.flush()?;
    written.map(|()| Answer::Fine).map_err(|error| {
        match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
            Some(cause) if error.file().is_none() => {
                io::Error::new(cause.kind(), cause.to_string()).into()
            }
            _ => error.into(),
        }
    })
}
