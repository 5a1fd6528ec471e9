//! `tensorwire dump`.

use std::io::Write;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::{ErrorKind, Message, RawFields, onnx, tf};

use crate::Answer;
use crate::error::{Error, Result};
use crate::input::FileFlags;
use crate::ui::terminal;

/// Print a protobuf message in text format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire dump saved_model.pb | less
  tensorwire dump input.pb --type tensorflow.TensorProto
  tensorwire dump memory.log --type tensorflow.TensorDescription --delimited")]
pub struct Args {
    /// A file, or - for standard input
    path: PathBuf,
    /// The message's full protobuf name; without it, fields print by number
    #[arg(long = "type", value_name = "NAME", value_parser = type_parser())]
    print: Option<Print>,
    /// Read a stream in which each message follows its length
    #[arg(long)]
    delimited: bool,
    #[command(flatten)]
    input: FileFlags,
}

/// [`print()`] for one type of message.
type Print = fn(&Args, &[u8], &mut dyn Write) -> Result<()>;

macro_rules! types {
    ($($module:ident::{$($type:ident),* $(,)?})*) => {
        &[$($((
            $module::$type::NAME,
            |args, bytes, out| print::<$module::$type>(args, bytes, out),
        ),)*)*]
    };
}

const TYPES: &[(&str, Print)] = types! {
    tf::{
        TensorProto, TensorShapeProto, Dim, ResourceHandleProto, DtypeAndShape,
        VariantTensorDataProto, TensorDescription, AllocationDescription, TensorInfo, CooSparse,
        CompositeTensor, TypeSpecProto, SignatureDef, ModelSpec, Int64Value,
    }
    onnx::{
        TensorProto, Segment, SparseTensorProto, ValueInfoProto, TypeProto, TensorType,
        SparseTensorType, SequenceType, MapType, OptionalType, OpaqueType, TensorShapeProto,
        Dimension, DenotationConstProto, OperatorSetIdProto, StringStringEntryProto,
    }
};

fn type_parser() -> impl TypedValueParser<Value = Print> {
    PossibleValuesParser::new(TYPES.iter().map(|&(name, _)| name)).try_map(|wanted| {
        TYPES
            .iter()
            .find(|&&(name, _)| name == wanted)
            .map(|&(_, print)| print)
            .ok_or("no such type")
    })
}

pub fn run(args: &Args) -> Result<Answer> {
    let bytes = args.input.bytes(&args.path)?;
    if bytes.as_ref().is_empty() && args.print.is_none() && !args.delimited {
        return Err(Error::file(&args.path, "the file is empty"));
    }
    let print = args.print.unwrap_or(|args, bytes, out| print::<RawFields>(args, bytes, out));
    let mut out = terminal::stdout();
    let printed = print(args, bytes.as_ref(), &mut out);
    // The messages before a damaged one still go out.
    out.flush()?;
    printed.map(|()| Answer::Fine)
}

fn print<'a, M: Message<'a>>(args: &Args, bytes: &'a [u8], out: &mut dyn Write) -> Result<()> {
    let limits = args.input.limits();
    let in_file = |error: tensorwire::Error| {
        let hint = match error.kind() {
            ErrorKind::Malformed if !args.delimited => "; if it is a stream, add --delimited",
            _ => "",
        };
        Error::file(&args.path, format_args!("{}{hint}", Error::from(error)))
    };
    if !args.delimited {
        return Ok(write!(out, "{}", M::decode_with(bytes, &limits).map_err(in_file)?)?);
    }
    let mut messages = M::decode_delimited_with(bytes, &limits);
    for index in 0u64.. {
        let start = messages.rest();
        let Some(message) = messages.next().transpose().map_err(in_file)? else { break };
        let prefix = 1 + start.iter().take_while(|&&byte| byte >= 0x80).count();
        let len = start.len() - messages.rest().len() - prefix;
        write!(out, "# message {index}: {len} bytes\n{message}")?;
    }
    Ok(())
}
