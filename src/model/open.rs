//! Builds the index of a model, with the reader of its format.

use alloc::vec::Vec;
use core::error::Error as _;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use super::files::Files;
use super::{Bytes, Format, Model, Options, detect, foreign};
use crate::error::{Error, ErrorKind, Result};
use crate::index::{Builder, FileId};
use crate::tf::checkpoint::{v1, v2};
use crate::{onnx, tf};

/// `mapped` is the file that the root is a mapping of, if it is one.
pub(super) fn open(mut files: Files, mapped: Option<&File>, options: &Options) -> Result<Model> {
    let (root, limits) = (files.root(), &options.limits);
    let name = Path::new(files.path.file_name().unwrap_or_default());
    let mut loaded = Vec::new();
    let mut build = || {
        let format = options.format.map_or_else(|| detect::detect(root, name, limits), Ok)?;
        let mut index = Builder::new(root, limits);
        index.mapped = mapped;
        let listed = list(format, &mut index, &files, name, &mut loaded);
        // A format that was named for an error page fails somewhere inside; say what the file is.
        listed.map_err(|error| match error.kind() {
            ErrorKind::Malformed => foreign::identify(root).unwrap_or(error),
            _ => error,
        })?;
        Ok((format, index.finish()))
    };
    let (format, index) = build().map_err(|e: Error| e.within(root).in_file(&files.path))?;
    files.register(&index.files);
    loaded.into_iter().for_each(|(id, bytes)| files.adopt(id, bytes));
    let (limits, checksums) = (options.limits, options.checksums);
    let (by_name, human_names) = (OnceLock::new(), OnceLock::new());
    Ok(Model {
        format,
        files,
        index,
        limits,
        checksums,
        by_name,
        by_offset: OnceLock::new(),
        optimizer_state: OnceLock::new(),
        human_names,
    })
}

/// Files that had to be loaded for this are added to `loaded`.
fn list(
    format: Format,
    index: &mut Builder<'_>,
    files: &Files,
    name: &Path,
    loaded: &mut Vec<(FileId, Bytes)>,
) -> Result<()> {
    match format {
        Format::TfTensor => tf::list::bare_tensor(index),
        Format::TfGraph => tf::graph::graph(index),
        Format::TfMetaGraph => tf::graph::meta_graph(index),
        Format::TfSavedModel => {
            tf::graph::saved_model(index).and_then(|()| variables(index, files))
        }
        Format::TfCheckpoint => {
            v2::index(index, files.root(), &files.path, &tf::locate::index_prefix(name))
        }
        Format::TfCheckpointV1 => v1_shards(index, files, name, loaded),
        Format::TfRecord => tf::record::records(index),
        Format::TfPredictRequest => tf::list::predict_request(index),
        Format::TfPredictResponse => tf::list::predict_response(index),
        Format::Onnx => onnx::walk::model(index),
        Format::OnnxTensor => onnx::walk::bare_tensor(index),
    }
}

/// Lists a SavedModel's variables. A TF1 export that has none has no index either.
fn variables(index: &mut Builder<'_>, files: &Files) -> Result<()> {
    let name = Path::new("variables/variables.index");
    let is_missing = |error: &Error| {
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        cause.is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
    };
    let bytes = match files.load(name) {
        Err(error) if is_missing(&error) && !files.has_shards_in("variables") => return Ok(()),
        loaded => loaded?,
    };
    index.file(name.into())?;
    let (bytes, path) = ((*bytes).as_ref(), files.path_of(name));
    v2::index(index, bytes, &path, &tf::locate::index_prefix(name))
        .map_err(|e| e.within(bytes).in_file(&path))
}

fn v1_shards(
    index: &mut Builder<'_>,
    files: &Files,
    name: &Path,
    loaded: &mut Vec<(FileId, Bytes)>,
) -> Result<()> {
    let mut variables = v1::Variables::default();
    variables.read(index, files.root(), FileId::ROOT, &files.path)?;
    for name in tf::locate::other_v1_shards(name) {
        let (bytes, path) = (files.load(&name)?, files.path_of(&name));
        let (id, table) = (index.file(name)?, (*bytes).as_ref());
        variables.read(index, table, id, &path).map_err(|e| e.within(table).in_file(&path))?;
        loaded.push((id, bytes));
    }
    variables.finish(index)
}
