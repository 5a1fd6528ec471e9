//! `jobs [MODEL.onnx...]` times what has no place in the race: the ways to a small view, one tensor
//! on two threads, first views of a checkpoint, and opening published models beside onnx-rs.

use std::hint::black_box;
use std::time::Instant;
use std::{env, fs::File};

use tensorwire::{Load, Model, Options, Tensor, View, onnx, tf};

/// The best nanoseconds of a call of each, which take turns.
fn race<const N: usize>(rounds: u32, calls: u32, mut all: [&mut dyn FnMut(u32); N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (best, run) in best.iter_mut().zip(&mut all) {
            let start = Instant::now();
            run(calls);
            *best = best.min(start.elapsed().as_nanos() as f64 / f64::from(calls));
        }
    }
    best
}

#[inline(always)]
fn view(tensor: Tensor<'_>) {
    black_box((tensor.dtype(), tensor.shape()));
    assert_eq!(black_box(tensor.view::<f32>().unwrap()).len(), 16);
}

fn small_views() {
    let values = [1f32; 16];
    let [flat, deep] = [&[4, 4][..], &[1, 2, 2, 2, 2]]
        .map(|shape| tf::TensorWriter::new(&values, shape).unwrap().to_vec());
    let bare = onnx::TensorWriter::new(&values, &[4, 4]).unwrap().name("w").to_vec();
    // A model whose graph has that one initializer.
    let len = bare.len() as u8;
    let model =
        Model::from_bytes([&[0x08, 1, 0x3a, len + 2, 0x2a, len], &bare[..]].concat()).unwrap();
    let entry = model.get(0).unwrap();
    let times = race(
        200,
        20_000,
        [
            &mut |calls| {
                (0..calls).for_each(|_| view(tf::decode_tensor(black_box(&flat)).unwrap()))
            },
            &mut |calls| {
                (0..calls).for_each(|_| view(tf::decode_tensor(black_box(&deep)).unwrap()))
            },
            &mut |calls| {
                (0..calls).for_each(|_| view(onnx::decode_tensor(black_box(&bare)).unwrap()))
            },
            &mut |calls| (0..calls).for_each(|_| view(black_box(&entry).tensor().unwrap())),
        ],
    );
    for (name, time) in
        ["tf::decode_tensor", "at rank 5", "onnx::decode_tensor", "Entry::tensor"].iter().zip(times)
    {
        println!("view, {name}: {time:.1} ns, {:.2} times as long", time / times[0]);
    }
}

fn two_threads() {
    let ids: Vec<i64> = (0..1 << 24).map(|i: i64| i.wrapping_mul(2_654_435_761) % 50_257).collect();
    let (mut run, mut message) = (Vec::new(), vec![0x10, 7, 0x08]);
    ids.iter().for_each(|&id| prost::encoding::encode_varint(id as u64, &mut run));
    prost::encoding::encode_varint(ids.len() as u64, &mut message);
    prost::encoding::bytes::encode(7, &run, &mut message);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("ids.pb"), message).unwrap();
    let path = folder.path().join("ids.pb");
    // SAFETY: nothing changes the file.
    for (how, model) in [("mapped", unsafe { Model::map(&path) }), ("by range", Model::open(&path))]
    {
        let model = model.unwrap();
        let mut outs = [1, 2].map(|threads| (threads, vec![1i64; ids.len()]));
        let [mut one, mut two] = outs.each_mut().map(|(threads, out)| {
            |_| {
                let mut load = Load::new().threads(*threads);
                load.copy(model.get(0).unwrap(), out).unwrap();
                load.run().unwrap();
            }
        });
        let [one, two] = race(15, 1, [&mut one, &mut two]);
        assert!(outs.iter().all(|(_, out)| *out == ids));
        println!(
            "16M varints, {how}: {:.1} ms, on two threads {:.2} times as fast",
            one / 1e6,
            one / two
        );
    }
}

/// The first view of a tensor checks its checksum. That is held against summing unchecked views.
fn first_views() {
    const LEN: u64 = 1024 * 1311;
    let folder = tempfile::tempdir().unwrap();
    let (prefix, values) = (folder.path().join("ckpt"), vec![1f32; LEN as usize]);
    let mut checkpoint = tf::CheckpointWriter::new();
    let mut shard =
        checkpoint.shard(File::create(tf::CheckpointWriter::shard_path(&prefix, 0, 1)).unwrap());
    (0..200).for_each(|i| shard.add(format!("w{i}"), &values, &[LEN]).unwrap());
    checkpoint.write_index(File::create(prefix.with_extension("index")).unwrap()).unwrap();
    let pass = |checksums, look: fn(View<'_, f32>) -> u32| {
        // SAFETY: nothing changes the files.
        let model = unsafe { Options::new().checksums(checksums).map(&prefix) }.unwrap();
        model.entries().for_each(|it| _ = black_box(look(it.tensor().unwrap().view().unwrap())));
    };
    let sum = |view: View<'_, f32>| view.iter().map(f32::to_bits).fold(0, u32::wrapping_add);
    let [checked, plain] =
        race(7, 1, [&mut |_| pass(true, |view| view.len() as u32), &mut |_| pass(false, sum)]);
    println!(
        "first checked views of 1 GiB: {:.0} ms, {:.2} times the speed of a plain pass",
        checked / 1e6,
        plain / checked
    );
}

/// Unmapping is timed too. onnx-rs reaches the initializers, and we the tensors of nodes as well.
fn published(path: &str) {
    let (mut ours, mut theirs) = (0, 0);
    let times = race(
        100,
        1,
        [
            &mut |_| {
                // SAFETY: nothing changes the file.
                let model = unsafe { Model::map(path) }.unwrap();
                ours = model
                    .entries()
                    .inspect(|entry| _ = black_box(entry.tensor().unwrap().len()))
                    .count();
            },
            &mut |_| {
                // SAFETY: as above.
                let file = unsafe { memmap2::Mmap::map(&File::open(path).unwrap()) }.unwrap();
                let graph = onnx_rs::parse(&file).unwrap().graph.unwrap();
                theirs = graph
                    .initializer
                    .iter()
                    .inspect(|tensor| _ = black_box(tensor.dims().len()))
                    .count();
            },
        ],
    );
    assert!(ours >= theirs && theirs > 0);
    println!(
        "{path}: {ours} tensors in {:.0} µs, {:.2} times onnx-rs",
        times[0] / 1e3,
        times[1] / times[0]
    );
}

fn main() {
    small_views();
    two_threads();
    first_views();
    env::args().skip(1).for_each(|path| published(&path));
}
