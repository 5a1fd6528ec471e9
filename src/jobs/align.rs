//! Rewrites an ONNX model or a GraphDef so that its large tensors start on 64 bytes.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::base::error::error;
use crate::base::progress;
use crate::jobs::output::{Failure, Outputs, bad_output};
use crate::jobs::verify;
use crate::{Error, Format, Model, Progress, Remedy, Result, Selection};

/// What becomes of an ONNX model's external data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExternalData {
    /// The output names the same files, which must be found from its folder too.
    Leave,
    /// It is aligned too, in one new file whose name is the output's and `.data`.
    Rewrite,
}

/// What [`write()`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The tensors that are now aligned.
    pub tensors: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The files of external data that were left as they are, and which the output needs too.
    pub external_files: u64,
    /// The new file of external data.
    pub data: Option<PathBuf>,
}

/// Writes `model` to `out`, whole or not at all.
///
/// `out` may not be a file of the model.
pub fn write(
    model: &Model,
    out: &Path,
    external: ExternalData,
    progress: &dyn Progress,
) -> Result<Report> {
    let outputs = Outputs::new(model.input_files(), progress);
    let len = model.root_file().size();
    if external == ExternalData::Rewrite && external_files(model).next().is_some() {
        // The new file has no checksum, so damage would no longer show.
        verify::check_declared_checksums(model, progress)?;
        let values = model.entries().map(|entry| Selection::from(entry).bytes());
        let len = values.fold(0, u64::saturating_add).max(len);
        return progress::during(progress, "aligning", len, || with_data(model, out, &outputs));
    }
    let external_files = check_external(model, out)?;
    let aligned = progress::during(progress, "aligning", len, || {
        outputs.write(out, |file| Ok(model.write_aligned(file)?))
    })?;
    Ok(Report {
        tensors: aligned.payloads,
        bytes: aligned.payload_bytes,
        external_files,
        data: None,
    })
}

fn with_data(model: &Model, out: &Path, outputs: &Outputs<'_>) -> Result<Report> {
    let name = out.file_name().and_then(OsStr::to_str);
    let name = name.ok_or_else(|| bad_output(out, "ONNX needs a file name in UTF-8"))?;
    let location = format!("{name}.data");
    let path = out.with_file_name(&location);
    let (root, (data, aligned)) = outputs.stage(out, |root| {
        outputs
            .stage(&path, |data| Ok(model.write_aligned_with_data(root, &location, data)?))
            .map_err(Failure::Other)
    })?;
    outputs.commit([data, root])?;
    let (tensors, bytes) = (aligned.payloads, aligned.payload_bytes);
    Ok(Report { tensors, bytes, external_files: 0, data: Some(path) })
}

fn external_files(model: &Model) -> impl Iterator<Item = &Path> {
    model.files().filter(|&file| model.format() == Format::Onnx && Some(file) != model.path())
}

/// Counts the external data files. Their names are relative to the model, so from `out` each must
/// lead to the same data, or the output would have no weights, or another model's.
fn check_external(model: &Model, out: &Path) -> Result<u64> {
    let root = model.path().unwrap_or(Path::new(""));
    let folder = root.parent().unwrap_or(root);
    let mut count = 0;
    for file in external_files(model) {
        count += 1;
        let needed = out.with_file_name(file.strip_prefix(folder).unwrap_or(file));
        if needed == out {
            return Err(bad_output(out, "the model keeps external data under this name"));
        }
        // With data that is missing already, or a model from a pipe, there is nothing to compare.
        let is_at_hand = model.path().is_some() && file.is_file();
        if is_at_hand
            && !same_data(file, &needed)
                .map_err(|error| Error::io("read the file", error).in_file(&needed))?
        {
            let error = error!(
                Mismatch,
                "the output needs the external data here: copy {} first, or write beside the input",
                file.display()
            );
            return Err(error.with_remedy(Remedy::RewriteData).in_file(&needed));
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
