//! Rewrites an ONNX model or a GraphDef so that its large tensors start on 64 bytes.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::base::error::error;
use crate::base::progress;
use crate::io::reader::SourceReader;
use crate::jobs::output::{FileWriter, Outputs, bad_output, file_key};
use crate::jobs::verify;
use crate::{Aligned, Error, Format, Model, Progress, Remedy, Result, Selection, Source};

/// What [`write()`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The tensors that are now aligned.
    pub aligned: Aligned,
    /// The files of external data that were left as they are, and which the output needs too.
    pub external_files: u64,
    /// The new file of external data.
    pub data: Option<PathBuf>,
}

/// Writes `model` to `out`, whole or not at all, and over no file of the model.
///
/// With `rewrite_data`, an ONNX model's external data is aligned too, in one new file whose name is
/// that of `out` and `.data`. Otherwise `out` names the old files, and must find them too.
pub fn write(
    model: &Model,
    out: &Path,
    rewrite_data: bool,
    progress: &dyn Progress,
) -> Result<Report> {
    let (outputs, len) = (Outputs::new(out, Some(model), progress)?, model.root_file().size());
    let files = external_files(model).count() as u64;
    if rewrite_data && files > 0 {
        return with_data(model, out, &outputs, progress);
    }
    external_files(model).try_for_each(|file| check_external(model, file, out))?;
    let write = || outputs.write(|file| Ok(model.write_aligned(file)?));
    let aligned = progress::during(progress, "aligning", len, write)?;
    Ok(Report { aligned, external_files: files, data: None })
}

fn with_data(
    model: &Model,
    out: &Path,
    outputs: &Outputs<'_>,
    progress: &dyn Progress,
) -> Result<Report> {
    let name = out.file_name().and_then(OsStr::to_str);
    let name = name.ok_or_else(|| bad_output(out, "ONNX needs a file name in UTF-8"))?;
    let location = format!("{name}.data");
    let path = out.with_file_name(&location);
    let check_owner = || {
        let place = outputs.locate(&path);
        if place.exists() && !outputs.old_parts(Format::Onnx).contains(&place) {
            let reason = "it may be another model's data: remove it, or name another output";
            return Err(bad_output(&path, reason));
        }
        Ok(Vec::new())
    };
    // Before the long work, and again at its end.
    outputs.lock().and_then(|_lock| check_owner())?;
    // The new file has no checksum, so damage would no longer show.
    verify::check_declared_checksums(model, progress)?;
    let values = model.entries().map(|entry| Selection::from(entry).bytes());
    let len = values.fold(0, u64::saturating_add).max(model.root_file().size());
    let (root, (data, aligned)) = progress::during(progress, "aligning", len, || {
        outputs.stage(out, |root| {
            let fill = |data: &mut FileWriter<'_>| {
                Ok(model.write_aligned_with_data(root, &location, data)?)
            };
            Ok(outputs.stage(&path, fill)?)
        })
    })?;
    outputs.commit(vec![data, root], check_owner)?;
    Ok(Report { aligned, external_files: 0, data: Some(path) })
}

fn external_files(model: &Model) -> impl Iterator<Item = &Path> {
    model.files().filter(|&file| model.format() == Format::Onnx && Some(file) != model.path())
}

/// The name of an external `file` is relative to the model, so from `out` it must lead to the same
/// data, or the output would have no weights, or another model's.
fn check_external(model: &Model, file: &Path, out: &Path) -> Result<()> {
    let name = model.path().and_then(|root| file.strip_prefix(root.parent()?).ok()).unwrap_or(file);
    let needed = out.with_file_name(name);
    if needed == out {
        return Err(bad_output(out, "the model keeps external data under this name"));
    }
    let key = file_key(&model.input.anchor.locate(file));
    if model.path().is_none() || key.is_some_and(|it| Some(it) == file_key(&needed)) {
        return Ok(());
    }
    let original = match model.open_file(&name.to_string_lossy()) {
        // The input lacks it too.
        Err(error) if error.is_not_found() => return Ok(()),
        opened => opened?,
    };
    if same_data(&*original, &needed).map_err(|e| Error::io("read the file", e).in_file(&needed))? {
        return Ok(());
    }
    let error = error!(
        Mismatch,
        "the output needs the external data here: copy {} first, or write beside the input",
        file.display()
    );
    Err(error.with_remedy(Remedy::RewriteData).in_file(&needed))
}

fn same_data(original: &dyn Source, other: &Path) -> io::Result<bool> {
    if !other.metadata().is_ok_and(|it| it.is_file() && it.len() == original.size()) {
        return Ok(false);
    }
    let (mut original, mut other) = (SourceReader::through(original), File::open(other)?);
    let (mut ours, mut theirs) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let len = original.read(&mut ours)?;
        other.read_exact(&mut theirs[..len])?;
        if len == 0 || ours[..len] != theirs[..len] {
            return Ok(len == 0);
        }
    }
}
