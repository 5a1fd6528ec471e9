//! Seeded workloads, written by an encoder that shares nothing with any contestant.

mod checkpoint;
mod examples;
mod onnx;
mod rng;
mod tensor;
mod writer;

use std::path::{Path, PathBuf};

pub use checkpoint::masked_crc;
pub use examples::{BATCH, Examples, Feature, THREADS};
use half::{bf16, f16};
use rng::Rng;
pub use tensor::{BFLOAT16, Field, Tensor, checksum};
use tensor::{BOOL, FLOAT, HALF, INT8, INT64};

pub const NAMES: &[&str] = &[
    "tiny",
    "content-256MiB",
    "content-16M",
    "sum-16M",
    "widen-f16-16M",
    "widen-bf16-16M",
    "round-f16-16M",
    "round-bf16-16M",
    "float-16M",
    "predict-4M",
    "i64-1byte-1M",
    "i64-tokens-1M",
    "i64-zipf-1M",
    "i64-labels-1M",
    "i64-mixed-1M",
    "i64-negative-1M",
    "half-1M",
    "int8-1M",
    "bool-1M",
    "i64-1byte-16M",
    "i64-tokens-16M",
    "i64-mixed-16M",
    "i64-negative-16M",
    "half-16M",
    "int8-16M",
    "bool-16M",
    "unpacked-i64-1M",
    "unpacked-float-1M",
    "strings-1M",
    "encode-tiny",
    "encode-16M",
    "onnx-graph",
    "onnx-1GiB",
    "checkpoint-100k",
    "examples-ids",
    "examples-scalars",
    "examples-floats",
];

/// An input, and the job to do with it.
pub enum Workload {
    /// Get at the values of a TensorProto.
    Tensor(Tensor),
    /// The same, where each value has a tag of its own.
    Unpacked(Tensor),
    /// The same, where the message is a PredictResponse with one output, `scores`.
    Response(Tensor),
    /// Add up the bits of the floats in `tensor_content`.
    Sum(Tensor),
    /// Widen the float16 or bfloat16 values in `tensor_content` to f32.
    Widen(Tensor),
    /// Round the floats in `tensor_content` to this dtype: float16 or bfloat16.
    Round(Tensor, i32),
    /// Add up the lengths of the strings.
    Strings(Tensor),
    /// Write the message, given the floats.
    Encode(Tensor),
    /// Open the model, and list its tensors.
    Onnx(Model),
    /// The same. The path is that of the index.
    Checkpoint(Model),
    /// Parse all records in batches, and check their checksums.
    Examples(Examples),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Info {
    pub name: String,
    pub dtype: i32,
    pub dims: Vec<i64>,
}

/// A file and its listing.
pub struct Model {
    pub path: PathBuf,
    pub bytes: usize,
    pub tensors: Vec<Info>,
}

impl Workload {
    /// Input bytes and elements (tensors, for a model).
    pub fn size(&self) -> (usize, usize) {
        match self {
            Self::Onnx(m) | Self::Checkpoint(m) => (m.bytes, m.tensors.len()),
            Self::Examples(examples) => (examples.bytes, examples.values),
            _ => (self.tensor().message.len(), self.tensor().values.len()),
        }
    }

    pub fn tensor(&self) -> &Tensor {
        match self {
            Self::Tensor(t) | Self::Unpacked(t) | Self::Response(t) | Self::Sum(t) => t,
            Self::Widen(t) | Self::Round(t, _) | Self::Strings(t) | Self::Encode(t) => t,
            Self::Onnx(_) | Self::Checkpoint(_) | Self::Examples(_) => {
                panic!("not a tensor workload")
            }
        }
    }
}

/// Builds the workload called `name`, at `scale` times its size. Files go in `folder`.
pub fn generate(name: &str, seed: u64, scale: usize, folder: &Path) -> Workload {
    let (kind, side) = match name.rsplit_once('-') {
        Some((kind, "1M")) => (kind, 1024),
        Some((kind, "4M")) => (kind, 2048),
        Some((kind, "16M")) => (kind, 4096),
        Some((kind, "256MiB")) => (kind, 8192),
        _ => (name, 4),
    };
    let (rng, stem) = (&mut Rng(seed), &folder.join(name));
    let dims = [side * scale as i64, side];
    let mut packed = |field, dtype, draw| Tensor::packed(rng, field, dtype, dims, draw);
    let mut int64 = |draw| Workload::Tensor(packed(Field::Int64, INT64, draw));
    match kind {
        "i64-1byte" => int64(|r| r.below(128)),
        "i64-tokens" => int64(token),
        "i64-zipf" => int64(|r| (VOCABULARY as f32).powf(r.unit()) as i64),
        "i64-labels" => int64(|r| if r.below(20) == 0 { -100 } else { token(r) }),
        "i64-mixed" => int64(Rng::mixed),
        "i64-negative" => int64(|r| -1 - r.below(1 << 31)),
        "half" => Workload::Tensor(packed(Field::Half, HALF, half_weight)),
        "int8" => Workload::Tensor(packed(Field::Int, INT8, int8_weight)),
        "bool" => Workload::Tensor(packed(Field::Bool, BOOL, |r| r.below(2))),
        "tiny" | "content" => Workload::Tensor(packed(Field::Content, FLOAT, float)),
        "float" => Workload::Tensor(packed(Field::Float, FLOAT, float)),
        "predict" => Workload::Response(packed(Field::Float, FLOAT, float).in_response()),
        "unpacked-i64" => Workload::Unpacked(packed(Field::Int64, INT64, token).unpacked()),
        "unpacked-float" => Workload::Unpacked(packed(Field::Float, FLOAT, float).unpacked()),
        "sum" => Workload::Sum(packed(Field::Content, FLOAT, float)),
        "widen-f16" => Workload::Widen(packed(Field::Content, HALF, half_weight)),
        "widen-bf16" => Workload::Widen(packed(Field::Content, BFLOAT16, bfloat16_weight)),
        "round-f16" => Workload::Round(packed(Field::Content, FLOAT, float), HALF),
        "round-bf16" => Workload::Round(packed(Field::Content, FLOAT, float), BFLOAT16),
        "encode" | "encode-tiny" => {
            Workload::Encode(packed(Field::Content, FLOAT, float).for_encoding())
        }
        "strings" => Workload::Strings(Tensor::strings(rng, dims)),
        "onnx-graph" => {
            let shape = |r: &mut Rng| [1 + r.below(4), 1 + r.below(16)];
            Workload::Onnx(onnx::generate(rng, stem, 20_000 * scale, 5_000 * scale, shape))
        }
        "onnx-1GiB" => {
            Workload::Onnx(onnx::generate(rng, stem, 400 * scale, 200 * scale, |_| [1024, 1311]))
        }
        "checkpoint-100k" => Workload::Checkpoint(checkpoint::generate(rng, stem, 100_000 * scale)),
        _ => {
            let kind = name.strip_prefix("examples-").expect("the name of a workload");
            Workload::Examples(examples::generate(rng, stem, kind, scale * (40 << 20)))
        }
    }
}

/// The size of GPT-2's.
const VOCABULARY: u64 = 50257;

fn token(rng: &mut Rng) -> i64 {
    rng.below(VOCABULARY)
}

fn float(rng: &mut Rng) -> i64 {
    (rng.unit() * 2.0 - 1.0).to_bits().into()
}

fn half_weight(rng: &mut Rng) -> i64 {
    f16::from_f32(rng.normal() * 0.02).to_bits().into()
}

fn bfloat16_weight(rng: &mut Rng) -> i64 {
    bf16::from_f32(rng.normal() * 0.02).to_bits().into()
}

fn int8_weight(rng: &mut Rng) -> i64 {
    ((rng.normal() * 40.0).floor() as i8).into()
}
