//! Inputs for tests: what TensorFlow and onnx say is in `testdata/`, and models made by hand.

use std::fs;
use std::path::{Path, PathBuf};

use prost::encoding::{bytes, uint64};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::run::testdata;

/// One model in `expected.tsv`.
pub struct Case {
    pub path: String,
    pub format: String,
    pub is_detected: bool,
    /// Sorted. Each has a name, a dtype, a shape and a digest.
    pub tensors: Vec<Vec<String>>,
}

impl Case {
    pub fn all() -> Vec<Self> {
        let text = fs::read_to_string(testdata("expected.tsv")).unwrap();
        let case = |block: &str| {
            let mut rows = block.lines().map(|row| row.split('\t').map(String::from).collect());
            let head: Vec<String> = rows.next().unwrap();
            let [path, format, how] = head.try_into().unwrap();
            let mut tensors: Vec<_> = rows.collect();
            tensors.sort();
            Self { path, format, is_detected: how == "detected", tensors }
        };
        text.split("\n\n").map(case).collect()
    }

    pub fn at(path: &str) -> Self {
        Self::all().into_iter().find(|case| case.path == path).unwrap()
    }

    /// A command line for this model.
    pub fn args<'a>(&'a self, command: &'a str, rest: &[&'a str]) -> Vec<&'a str> {
        let format = if self.is_detected { vec![] } else { vec!["--format", &self.format] };
        [&[command, &self.path], rest, &format].concat()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A temporary folder.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> String {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Copies what is in `from`, at any depth, if its name is `wanted`.
    pub fn copy(&self, from: &Path, wanted: &dyn Fn(&str) -> bool) {
        let mut folders = vec![PathBuf::new()];
        while let Some(inner) = folders.pop() {
            fs::create_dir_all(self.0.path().join(&inner)).unwrap();
            for entry in fs::read_dir(from.join(&inner)).unwrap() {
                let name = inner.join(entry.unwrap().file_name());
                if from.join(&name).is_dir() {
                    folders.push(name);
                } else if wanted(name.to_str().unwrap()) {
                    fs::copy(from.join(&name), self.0.path().join(name)).unwrap();
                }
            }
        }
    }

    /// Copies the checkpoint `mlp`, with a change to its shard, and returns the prefix.
    pub fn checkpoint(&self, change: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut shard = fs::read(testdata(&format!("mlp/{SHARD}"))).unwrap();
        change(&mut shard);
        self.write(SHARD, &shard);
        self.write("ckpt-1500.index", &fs::read(testdata("mlp/ckpt-1500.index")).unwrap());
        self.path("ckpt-1500")
    }
}

pub const SHARD: &str = "ckpt-1500.data-00000-of-00001";

fn number(field: u32, value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    uint64::encode(field, &value, &mut out);
    out
}

fn message(field: u32, value: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    bytes::encode(field, &value.to_vec(), &mut out);
    out
}

/// An ONNX TensorProto.
pub fn tensor(name: &str, data_type: u64, shape: &[u64], raw: &[u8]) -> Vec<u8> {
    let dims = shape.iter().flat_map(|&len| number(1, len)).collect();
    [dims, number(2, data_type), message(8, name.as_bytes()), message(9, raw)].concat()
}

pub fn floats(name: &str, shape: &[u64], values: &[f32]) -> Vec<u8> {
    tensor(name, 1, shape, &Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
}

pub fn integers(name: &str, shape: &[u64], values: &[i64]) -> Vec<u8> {
    tensor(name, 7, shape, &Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
}

fn model(graph: &[u8]) -> Vec<u8> {
    [number(1, 8), message(7, graph), message(8, &number(2, 17))].concat()
}

/// An ONNX model with these initializers.
pub fn onnx(tensors: &[Vec<u8>]) -> Vec<u8> {
    model(&Vec::from_iter(tensors.iter().flat_map(|tensor| message(5, tensor))))
}

/// An ONNX model with one sparse vector.
pub fn sparse(len: u64, positions: &[i64], values: &[f32]) -> Vec<u8> {
    let count = [values.len() as u64];
    let (values, positions) = (floats("s", &count, values), integers("", &count, positions));
    model(&message(15, &[message(1, &values), message(2, &positions), number(3, len)].concat()))
}

/// A TensorFlow TensorProto whose last value repeats.
pub fn fill(shape: &[u64], values: &[f32]) -> Vec<u8> {
    let dims: Vec<u8> = shape.iter().flat_map(|&len| message(2, &number(1, len))).collect();
    let values: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    [number(1, 1), message(2, &dims), message(5, &values)].concat()
}
