//! Rewrites an ONNX model or a GraphDef so that its large tensors start on 64 bytes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use tensorwire::{ErrorKind, Format, Model};

use crate::output::{self, Failure};
use crate::progress::{self, Progress};
use crate::{Error, Result};

/// What [`write()`] did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The tensors that are now aligned.
    pub tensors: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The files of external data, which are left as they are and which the output needs too.
    pub external_files: u64,
}

/// Writes `model` to `out`, whole or not at all.
///
/// `out` may be neither a file of the model nor `source`, from which it was decompressed.
pub fn write(
    model: &Model,
    source: Option<&Path>,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Report> {
    let is_onnx = model.format() == Format::Onnx;
    let external_files = if is_onnx { check_external(model, out)? } else { 0 };
    let on_disk = model.path().and_then(|path| path.metadata().ok());
    let len = on_disk.map_or(model.as_bytes().len() as u64, |file| file.len());
    let aligned = progress::during(progress, "aligning", len, || {
        output::write_file(out, model.files().chain(source), progress, |file| {
            model.write_aligned(file).map_err(|source| match (source.kind(), source.file()) {
                (ErrorKind::Io, None) => Failure::Other(Error::InFile { path: out.into(), source }),
                _ => source.into(),
            })
        })
    })?;
    Ok(Report { tensors: aligned.payloads, bytes: aligned.payload_bytes, external_files })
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
            return Err(Error::bad_output(out, "the model keeps external data under this name"));
        }
        // With data that is missing already, or a model from a pipe, there is nothing to compare.
        let is_at_hand = model.path().is_some() && file.is_file();
        if is_at_hand && !same_data(file, &needed).map_err(|error| Error::read(&needed, error))? {
            return Err(Error::ExternalData { needed, original: file.into() });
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
