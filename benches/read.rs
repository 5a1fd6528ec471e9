//! Times tensorwire alone: `cargo bench`. `rivals/` races it beside other readers.
//!
//! Each benchmark first checks its answer against the values that its input was made from.

use std::hint::black_box;
use std::iter::repeat_with;

use criterion::{Criterion, Throughput};
use fastrand::Rng;
use tensorwire::half::{bf16, f16};
use tensorwire::{Element, Options, Tensor};
use tensorwire_testing::wire::{message, onnx, tf};
use tensorwire_testing::{checkpoint, files::Files, map};

const CONTENT_LEN: usize = 16 << 20;
const VARINTS_LEN: usize = 1 << 20;
/// The size of GPT-2's.
const VOCABULARY: i64 = 50_257;

fn decode(bytes: &[u8]) -> Tensor<'_> {
    tensorwire::tf::decode_tensor(black_box(bytes)).unwrap()
}

/// A tensor whose `tensor_content` starts at an odd address.
fn misaligned(dtype: i64, bytes: impl Iterator<Item = u8>) -> &'static [u8] {
    let tensor = tf::tensor(dtype, &[CONTENT_LEN as i64]);
    let tensor = tensor.bytes(tf::TENSOR_CONTENT, Vec::from_iter(bytes));
    // The content comes last and has an even length, so it is enough to end at an odd address.
    let padded = vec![0; tensor.len() + 1].leak();
    let start = (padded.as_ptr().addr() + tensor.len() + 1) % 2;
    let moved = &mut padded[start..][..tensor.len()];
    moved.copy_from_slice(&tensor);
    assert_eq!(decode(moved).raw().unwrap().bytes().as_ptr().addr() % 2, 1);
    moved
}

fn content(criterion: &mut Criterion) {
    // Small integers, which every float type holds exactly.
    let floats: Vec<f32> = (0..CONTENT_LEN).map(|i| (i % 251) as f32).collect();
    let singles = misaligned(tf::DT_FLOAT, floats.iter().flat_map(|x| x.to_le_bytes()));
    let view = || decode(singles).view::<f32>().unwrap();
    assert!(view().iter().eq(floats.iter().copied()));

    let mut group = criterion.benchmark_group("content");
    group.bench_function("view", |bencher| bencher.iter(view));
    group.throughput(Throughput::Elements(CONTENT_LEN as u64)).sample_size(20);
    // A sum of floats would time the adder: only a sum of their bits is vectorised.
    group.bench_function("sum", |bencher| {
        bencher.iter(|| view().iter().fold(0u32, |sum, x| sum.wrapping_add(x.to_bits())));
    });

    let halves = floats.iter().flat_map(|&x| f16::from_f32(x).to_le_bytes());
    let brains = floats.iter().flat_map(|&x| bf16::from_f32(x).to_le_bytes());
    let (halves, brains) = (misaligned(tf::DT_HALF, halves), misaligned(tf::DT_BFLOAT16, brains));
    for (name, bytes) in [("copy", singles), ("widen-f16", halves), ("widen-bf16", brains)] {
        let mut out = vec![0.0; CONTENT_LEN];
        decode(bytes).convert_to(&mut out).unwrap();
        assert!(out == floats);
        group.bench_function(name, |bencher| bencher.iter(|| decode(bytes).convert_to(&mut out)));
    }
}

fn varints(criterion: &mut Criterion) {
    let mut int64 = |name, draw| {
        bench_varints(criterion, name, (tf::DT_INT64, tf::INT64_VAL), draw, |value| value);
    };
    int64("i64-1byte", |rng| rng.i64(0..128));
    int64("i64-tokens", |rng| rng.i64(0..VOCABULARY));
    int64("i64-zipf", |rng| (VOCABULARY as f32).powf(rng.f32()) as i64);
    int64("i64-labels", |rng| if rng.u8(..20) == 0 { -100 } else { rng.i64(0..VOCABULARY) });
    int64("i64-mixed", |rng| (rng.u64(..) >> rng.u8(..64)) as i64);
    int64("i64-negative", |rng| rng.i64(-1 << 31..0));

    let weight = |rng: &mut Rng| f16::from_f32((rng.f32() - rng.f32()) * 0.05).to_bits().into();
    let from_bits = |value| f16::from_bits(value as u16);
    bench_varints(criterion, "half", (tf::DT_HALF, tf::HALF_VAL), weight, from_bits);
    let (int8, bool) = ((tf::DT_INT8, tf::INT_VAL), (tf::DT_BOOL, tf::BOOL_VAL));
    bench_varints(criterion, "int8", int8, |rng| rng.i8(..).into(), |value| value as i8);
    bench_varints(criterion, "bool", bool, |rng| rng.i64(0..2), |value| value != 0);
}

fn bench_varints<T: Element>(
    criterion: &mut Criterion,
    name: &str,
    (dtype, field): (i64, u32),
    draw: fn(&mut Rng) -> i64,
    element: fn(i64) -> T,
) {
    let mut rng = Rng::with_seed(1);
    let values: Vec<i64> = repeat_with(|| draw(&mut rng)).take(VARINTS_LEN).collect();
    let run = values.iter().fold(message(), |run, &value| run.varint(value as u64));
    let bytes = tf::tensor(dtype, &[VARINTS_LEN as i64]).bytes(field, run);
    let mut out = vec![T::default(); VARINTS_LEN];
    decode(&bytes).copy_to(&mut out).unwrap();
    assert!(values.into_iter().map(element).eq(out.iter().copied()));

    let mut group = criterion.benchmark_group("varints");
    group.throughput(Throughput::Elements(VARINTS_LEN as u64));
    group.bench_function(name, |bencher| bencher.iter(|| decode(&bytes).copy_to(&mut out)));
}

fn open(criterion: &mut Criterion) {
    const TENSORS: usize = 5_000;
    let name = |i| format!("model/layer-{i:05}/kernel");
    let node = |i| message().bytes(1, name(i / 4)).bytes(2, name(i)).bytes(4, "MatMul");
    let weight = |i| onnx::tensor(name(i), onnx::FLOAT, &[4, 4]).bytes(onnx::RAW_DATA, [0; 64]);
    let nodes = message().each(onnx::NODE, (0..4 * TENSORS).map(node));
    let graph = nodes.each(onnx::INITIALIZER, (0..TENSORS).map(weight));
    let onnx = Files(vec![("graph.onnx".into(), onnx::header().bytes(onnx::GRAPH, graph).0)]);

    let entry = checkpoint::summed_entry(tf::DT_FLOAT, &[4, 4], 0, &[0; 64]);
    let rows = (0..TENSORS).map(|i| checkpoint::row(0, name(i), &entry));
    let checkpoint = checkpoint::files(checkpoint::index(rows), [0; 64]);

    let mut group = criterion.benchmark_group("open");
    group.throughput(Throughput::Elements(TENSORS as u64));
    for (format, files) in [("onnx", onnx), ("checkpoint", checkpoint)] {
        let folder = tempfile::tempdir().unwrap();
        files.write(folder.path()).unwrap();
        let path = folder.path().join(&files.0[0].0);
        let open = || map(&Options::new(), &path).unwrap();
        assert!(open().entries().map(|entry| entry.name()).eq((0..TENSORS).map(name)));
        group.bench_function(format, |bencher| bencher.iter(open));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    content(&mut criterion);
    varints(&mut criterion);
    open(&mut criterion);
    criterion.final_summary();
}
