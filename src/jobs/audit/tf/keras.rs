//! Finds Lambda layers, whose Python code Keras runs when it loads them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use serde::de::IgnoredAny;

use super::Loader;
use crate::base::error::error;
use crate::io::read_range;
use crate::jobs::audit::{Kind, Report, ops};
use crate::jobs::report::excerpt;
use crate::proto::{self, Fields};
use crate::{Limit, Limits, Model, Result, Source};

pub(in crate::jobs::audit) const METADATA_FILE: &str = "keras_metadata.pb";

/// Searches `keras_metadata.pb`, and the object graph, where exports before TensorFlow 2.5 keep
/// the same JSON.
pub(in crate::jobs::audit) fn find_lambdas(model: &Model, loaders: &[Loader], report: &mut Report) {
    let mut search = LambdaSearch { report, reported: HashSet::new() };
    match model.open_file(METADATA_FILE) {
        Err(error) if error.is_not_found() => {}
        opened => {
            let path = model.catalog.files().path_of(METADATA_FILE.as_ref());
            let searched = opened.and_then(|it| search.in_file(&*it, &path, model.limits()));
            search.report.attempt(searched.map_err(|error| error.in_file(&path)));
        }
    }
    for (identifier, json) in loaders.iter().flat_map(|loader| &loader.metadata) {
        search.in_json(json, model.path());
        if identifier.starts_with("_tf_keras") {
            search.report.attempt(check_syntax(json, model.path()));
        }
    }
}

/// Reports each layer once, though a model's description repeats those of its layers.
struct LambdaSearch<'r> {
    report: &'r mut Report,
    reported: HashSet<String>,
}

impl LambdaSearch<'_> {
    fn in_file(&mut self, file: &dyn Source, path: &Path, limits: &Limits) -> Result<()> {
        const NODES: u32 = 1;
        const METADATA: u32 = 5;
        limits.check(Limit::Memory, file.size(), "the description of the layers")?;
        let bytes = read_range(file, 0..file.size())?;
        let mut nodes = Fields::new(&bytes, limits);
        while let Some(node) = nodes.next_message(NODES).map_err(|error| error.within(&bytes))? {
            let json = node.last_bytes(METADATA).and_then(|it| proto::text(it.unwrap_or_default()));
            let json = json.map_err(|error| error.within(&bytes))?;
            self.in_json(json, Some(path));
            self.report.attempt(check_syntax(json, Some(path)));
        }
        Ok(())
    }

    /// Scans pairs of strings and builds no tree, so no depth or repeated key can hide a layer.
    fn in_json(&mut self, json: &str, file: Option<&Path>) {
        let (mut is_pending, mut layer) = (false, Cow::Borrowed(""));
        let mut found = |layer: &str| {
            let layer = excerpt(layer);
            if self.reported.insert(layer.clone()) {
                self.report.add(Kind::Code, "runs Python code when Keras loads the model", |it| {
                    (it.op, it.node) = (Some("Lambda".into()), Some(layer));
                    it.file = file.map(Into::into);
                });
            }
        };
        for (key, value) in string_members(json) {
            match (&*key, &*value) {
                // A layer's name follows its class, and comes before its function.
                ("class_name", class) if class.rsplit('>').next() == Some("Lambda") => {
                    is_pending = true;
                }
                ("class_name", "__lambda__")
                | ("function_type" | "output_shape_type", "lambda") => {
                    found(&layer);
                }
                ("function", symbol) if has_effects(symbol) => found(&layer),
                ("name", _) => {
                    layer = value;
                    if std::mem::take(&mut is_pending) {
                        found(&layer);
                    }
                }
                _ => {}
            }
        }
        if is_pending {
            found(&layer);
        }
    }
}

/// Whether a function of TensorFlow's Python API does more than compute. Keras calls the one that a
/// `TFOpLambda` layer names, whatever nodes were traced from it.
fn has_effects(symbol: &str) -> bool {
    const PARTS: &str = "data distribute gfile lite load_file_system_library load_library \
        load_op_library matching_files models numpy_function print profiler py_func py_function \
        read_file saved_model summary train utils write_file write_graph";
    match symbol.split_once("raw_ops.") {
        Some((_, op)) => ops::TENSORFLOW.get(&("", op)).is_none_or(|op| !op.kinds.is_empty()),
        None => symbol.split('.').any(|part| PARTS.split(' ').any(|it| it == part)),
    }
}

/// Each `"key": "value"` in the text, in order.
fn string_members(json: &str) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let (mut rest, mut previous) = (json, "\"\"");
    std::iter::from_fn(move || {
        loop {
            let (between, from_quote) = rest.split_at(rest.find('"')?);
            let mut is_escaped = false;
            let end = from_quote.bytes().skip(1).position(|byte| {
                let is_end = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                is_end
            })?;
            let literal;
            (literal, rest) = from_quote.split_at(end + 2);
            let key = std::mem::replace(&mut previous, literal);
            if between.trim() == ":" {
                return Some((unquoted(key), unquoted(literal)));
            }
        }
    })
}

/// A string that is no valid text stays as it is written.
fn unquoted(literal: &str) -> Cow<'_, str> {
    let inner = Cow::Borrowed(&literal[1..literal.len() - 1]);
    if inner.contains('\\') {
        serde_json::from_str(literal).map_or(inner, Cow::Owned)
    } else {
        inner
    }
}

fn check_syntax(json: &str, file: Option<&Path>) -> Result<()> {
    // Python writes and reads these two, which JSON lacks.
    let standard = json.replace("NaN", "0").replace("Infinity", "0");
    match serde_json::from_str::<IgnoredAny>(&standard) {
        Err(error) if !json.is_empty() => {
            Err(error!(Malformed, "the description of a Keras layer is not JSON: {error}")
                .in_file(file.unwrap_or("".as_ref())))
        }
        _ => Ok(()),
    }
}
