//! The files in `testdata/`, and what TensorFlow and onnx read from them.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use tensorwire::{Entry, Format, Model, Options, Result};

use crate::files::Files;
use crate::oracle::is_opaque;

/// The path of a file in `testdata/`.
pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(name)
}

/// Graphs as exporters write them. Beside each, `NAME.weights.onnx` has the weights that went in.
pub const EXPORTS: [&str; 7] = [
    "weights/script.onnx",
    "weights/joined.onnx",
    "weights/dynamo.onnx",
    "weights/tf2onnx.onnx",
    "weights/quantized.onnx",
    "weights/not_understood.onnx",
    "weights/frozen.pb",
];

/// One block of `expected.tsv`.
#[derive(Debug)]
pub struct Case {
    /// The path that a user would open, within `testdata/`.
    pub name: &'static str,
    /// The format.
    pub format: Format,
    /// Whether the bytes tell the format.
    pub detectable: bool,
    /// A line for each tensor, sorted: name, dtype, shape and digest.
    pub rows: Vec<&'static str>,
}

impl Case {
    /// Options that name the format only if a user would have to.
    pub fn options(&self) -> Options {
        if self.detectable { Options::new() } else { Options::new().format(self.format) }
    }

    /// Panics unless `model` has exactly the expected format and tensors.
    #[track_caller]
    pub fn check(&self, model: Result<Model>) {
        let model = model.unwrap();
        let mut rows: Vec<_> = model.entries().map(|entry| row(entry).unwrap()).collect();
        rows.sort();
        assert_eq!(rows, self.rows, "{}", self.name);
        assert_eq!(model.format(), self.format, "{}", self.name);
    }

    /// The files, in memory.
    pub fn files(&self) -> Files {
        Files::of(&self.options().read(path(self.name)).unwrap()).unwrap()
    }
}

/// Every case.
pub fn cases() -> impl Iterator<Item = Case> {
    // Not `include_str!`: `cargo package --workspace` builds this crate apart from `testdata/`.
    static EXPECTED: LazyLock<String> =
        LazyLock::new(|| read_to_string(path("expected.tsv")).unwrap());
    EXPECTED.split("\n\n").map(|block| {
        let mut lines = block.lines();
        let head: Vec<_> = lines.next().unwrap().split('\t').collect();
        let (format, detectable) = (head[1].parse().unwrap(), head[2] == "detected");
        Case { name: head[0], format, detectable, rows: lines.collect() }
    })
}

/// The case with this name.
pub fn case(name: &str) -> Case {
    cases().find(|case| case.name == name).unwrap()
}

/// The line that `expected.tsv` has for an entry, if its values are the expected ones.
pub fn row(entry: Entry<'_>) -> Result<String> {
    let tensor = entry.tensor()?;
    let (mut cursor, mut hasher) = (tensor.cursor()?, Sha256::new());
    while let Some(chunk) = cursor.next_bytes()? {
        hasher.update(chunk);
    }
    let hex = hasher.finalize().into_iter().map(|byte| format!("{byte:02x}")).collect();
    let digest = if is_opaque(&tensor) { "-".into() } else { hex };
    let shape: Vec<_> = entry.shape().iter().map(u64::to_string).collect();
    Ok([entry.name().into(), entry.dtype().to_string(), shape.join(","), digest].join("\t"))
}
