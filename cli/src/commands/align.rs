//! `tensorwire align`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use tensorwire::{ErrorKind, Format, Model};

use crate::error::{Error, Result};
use crate::input::{ModelFlags, Reads};
use crate::ui::terminal;
use crate::ui::text::{Plural, Size};
use crate::{Answer, output};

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
    let external =
        if model.format() == Format::Onnx { check_external(&model, &args.out)? } else { 0 };
    let aligned = output::write_file(&args.out, &args.path, &model, |out| {
        let bar = terminal::progress("aligning", model.as_bytes().len() as u64);
        model.write_aligned(bar.wrap_write(out)).map_err(|error| match error.kind() {
            ErrorKind::Io => Error::file(&args.out, error),
            _ => error.into(),
        })
    })?;
    let (tensors, size) = (Plural(aligned.payloads, "tensor"), Size(aligned.payload_bytes));
    terminal::note(format_args!("aligned {tensors} ({size}) in {}", args.out.display()));
    if external > 0 {
        let files = Plural(external, "external data file");
        terminal::note(format_args!("left {files} unchanged, which the output needs too"));
    }
    Ok(Answer::Fine)
}

/// Counts the external data files. Their names are relative to the model, so from `out` each must
/// lead to the same data, or the output would have no weights, or another model's.
fn check_external(model: &Model, out: &Path) -> Result<u64> {
    let root = model.path().unwrap_or(Path::new(""));
    let folder = root.parent().unwrap_or(root);
    let mut count = 0;
    for file in model.files().filter(|&file| file != root) {
        count += 1;
        let needed = out.with_file_name(file.strip_prefix(folder).unwrap_or(file));
        if needed == out {
            return Err(Error::file(out, "the model keeps external data under this name"));
        }
        // With data that is missing already, or a model from a pipe, there is nothing to compare.
        let is_at_hand = model.path().is_some() && file.is_file();
        if is_at_hand && !same_data(file, &needed).map_err(|error| Error::file(&needed, error))? {
            let problem = format!(
                "the output needs the external data here: copy {} first, or write beside the input",
                file.display()
            );
            return Err(Error::file(&needed, problem));
        }
    }
    Ok(count)
}

fn same_data(original: &Path, other: &Path) -> io::Result<bool> {
    if !other.is_file() || fs::metadata(original)?.len() != fs::metadata(other)?.len() {
        return Ok(false);
    }
    if fs::canonicalize(original)? == fs::canonicalize(other)? {
        return Ok(true);
    }
    let mut buffer = vec![0; 1 << 16];
    let mut original = BufReader::with_capacity(buffer.len(), File::open(original)?);
    let mut other = File::open(other)?;
    loop {
        let chunk = original.fill_buf()?;
        let len = chunk.len();
        other.read_exact(&mut buffer[..len])?;
        if len == 0 || *chunk != buffer[..len] {
            return Ok(len == 0);
        }
        original.consume(len);
    }
}
