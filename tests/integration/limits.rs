//! Each limit admits input that reaches it, refuses what goes past it, and can be changed.

use tensorwire::{ErrorKind, Format, Limit, Limits, Model, Options, Pass, Result, Tensor};
use tensorwire_testing::checkpoint::{self, entry, index, partitioned, row};
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::tf::{DT_FLOAT, DT_STRING, DT_UINT8, DT_VARIANT, FLOAT_VAL};
use tensorwire_testing::wire::{Wire, message, onnx, tf};

use crate::malformed::{Fault, fault, load, verify};

fn past(limit: Limit) -> Fault {
    fault(ErrorKind::Limit(limit), "limit")
}

fn with(limit: Limit, value: u64) -> Options {
    Options::new().limits(Limits::new().with(limit, value))
}

fn decode(bytes: &Wire) -> Result<Tensor<'_>> {
    tensorwire::tf::decode_tensor(bytes)
}

fn fill(len: i64) -> Wire {
    tf::tensor(DT_FLOAT, &[len]).bytes(FLOAT_VAL, 1.5f32.to_le_bytes())
}

fn check_work(model: Result<Model>, pass: Pass) -> Result<()> {
    let model = model?;
    model.check_work(model.entries(), pass)
}

#[test]
fn depth_of_groups() {
    // Each tag takes one byte.
    let nested = |depth| fill(1).raw(vec![3 << 3 | 3; depth]).raw(vec![3 << 3 | 4; depth]);
    decode(&nested(100)).unwrap();
    past(Limit::Depth).at(fill(1).len() + 101).check(decode(&nested(101)));

    let unlimited = Limits::new().with(Limit::Depth, u64::MAX);
    tensorwire::tf::decode_tensor_with(&nested(250), &unlimited).unwrap();
    let deep = nested(1_000_000);
    let refused = tensorwire::tf::decode_tensor_with(&deep, &unlimited);
    past(Limit::Depth).at(fill(1).len() + 251).check(refused);
}

#[test]
fn depth_of_variants() {
    let nested = |levels| {
        tf::tensor(DT_VARIANT, &[]).raw(message().inside(&[tf::VARIANT_VAL, 3].repeat(levels)))
    };
    decode(&nested(50)).unwrap();
    past(Limit::Depth).at(nested(51).len() - 2).check(decode(&nested(51)));
}

#[test]
fn depth_of_subgraphs() {
    // A node, its attribute, and that attribute's graph.
    let nested = |levels| {
        let graph = message().inside(&[onnx::NODE, 5, 6].repeat(levels));
        onnx::header().bytes(onnx::GRAPH, graph)
    };
    load(Format::Onnx, &nested(33)).unwrap();
    past(Limit::Depth).at(nested(34).len() - 4).check(load(Format::Onnx, &nested(34)));
}

#[test]
fn rank() {
    let ones = |rank| tf::tensor(DT_FLOAT, &vec![1; rank]);
    decode(&ones(254)).unwrap();
    past(Limit::Rank).at(0).check(decode(&ones(255)));
    let raised = Limits::new().with(Limit::Rank, 255);
    assert_eq!(tensorwire::tf::decode_tensor_with(&ones(255), &raised).unwrap().len(), 1);
}

#[test]
fn memory_for_the_index() {
    let graph = tf::constant("w", &fill(1)).repeat(1000);
    assert_eq!(with(Limit::Memory, 200_000).load(graph.clone()).unwrap().len(), 1000);
    past(Limit::Memory).check(with(Limit::Memory, 20_000).load(graph));
}

#[test]
fn memory_for_keys_that_share_a_long_prefix() {
    let rest = (1..1000).map(|i| row(10_000 + i - 1, "k", &entry(DT_FLOAT, &[0], 0, 0)));
    let first = row(0, [b'k'; 10_000], &entry(DT_FLOAT, &[0], 0, 0));
    let index = index([first].into_iter().chain(rest));
    assert!(index.len() < 30_000);
    past(Limit::Memory).check(with(Limit::Memory, 1 << 20).load(index));
}

#[test]
fn expansion_of_a_fill() {
    past(Limit::Expansion).check(decode(&fill(1 << 40)).unwrap().values::<f32>());

    let (bytes, limits) = (fill(1000), |bytes| Limits::new().with(Limit::Expansion, bytes));
    let tensor = |allowed| tensorwire::tf::decode_tensor_with(&bytes, &limits(allowed)).unwrap();
    assert_eq!(*tensor(4 * 999).values::<f32>().unwrap(), [1.5; 1000]);
    past(Limit::Expansion).check(tensor(4 * 999 - 1).values::<f32>());
    tensor(0).copy_to(&mut [0f32; 1000]).unwrap();
}

#[test]
fn a_huge_fill_has_statistics_and_an_end_without_being_expanded() {
    let bytes = fill(1 << 60);
    let tensor = decode(&bytes).unwrap();
    let statistics = tensor.statistics().unwrap();
    assert_eq!((statistics.mean(), statistics.std_dev()), (Some(1.5), Some(0.0)));

    let (mut cursor, mut end) = (tensor.cursor().unwrap(), [0f32; 3]);
    cursor.skip((1 << 60) - 2).unwrap();
    assert_eq!((cursor.read(&mut end).unwrap(), end), (2, [1.5, 1.5, 0.0]));
}

#[test]
fn expansion_of_a_sparse_tensor() {
    let (values, indices) = (onnx::integers("w", &[1], &[7]), onnx::integers("", &[1], &[3]));
    let sparse = onnx::sparse(&values, &indices, &[1 << 25, 1 << 25]);
    let model = load(Format::Onnx, &onnx::model(onnx::SPARSE_INITIALIZER, [sparse])).unwrap();
    let tensor = model.tensor("w").unwrap();
    past(Limit::Expansion).of("w").check(tensor.values::<i64>());
    assert_eq!(tensor.statistics().unwrap().zeros(), (1 << 50) - 1);
}

#[test]
fn expansion_by_snappy() {
    let path = path("checkpoints/v1-snappy.ckpt");
    with(Limit::Expansion, 4000).read(&path).unwrap();
    past(Limit::Expansion).at(0).check(with(Limit::Expansion, 1000).read(&path));
}

#[test]
fn work_of_fills_adds_up() {
    // Each is a little under 4 GiB.
    let graph = |count| load(Format::TfGraph, &tf::constant("w", &fill(1 << 30)).repeat(count));
    check_work(graph(2), Pass::Expanded).unwrap();
    past(Limit::Work).check(check_work(graph(3), Pass::Expanded));
    check_work(graph(3), Pass::Stored).unwrap();
}

#[test]
fn work_of_a_long_string_that_repeats() {
    let strings = tf::tensor(DT_STRING, &[1 << 20]).bytes(tf::STRING_VAL, [b'x'; 1 << 14]);
    past(Limit::Work).check(check_work(load(Format::TfTensor, &strings), Pass::Expanded));
}

#[test]
fn work_of_entries_that_share_a_range() {
    let open = |count: u8| {
        let rows = (1..=count).map(|key| row(0, [key], &entry(DT_UINT8, &[10_000], 0, 10_000)));
        checkpoint::files(index(rows), [0; 10_000]).open(&with(Limit::Work, 50_000))
    };
    check_work(open(6), Pass::Stored).unwrap();
    past(Limit::Work).check(check_work(open(7), Pass::Stored));
}

#[test]
fn files() {
    let tensor = |i: u32| {
        onnx::external(onnx::tensor("w", onnx::FLOAT, &[]), &[("location", &i.to_string())])
    };
    let open =
        |count| with(Limit::Files, 3).load(onnx::model(onnx::INITIALIZER, (0..count).map(tensor)));
    assert_eq!(open(3).unwrap().files().count(), 3);
    past(Limit::Files).check(open(4));
}

#[test]
fn slices() {
    let index = partitioned(3, &[(0, 1), (1, 1), (2, 1)]);
    let open = |allowed| {
        checkpoint::files(index.clone(), "abc").open(&with(Limit::Slices, allowed).checksums(false))
    };
    assert_eq!(*open(3).unwrap().tensor("w").unwrap().values::<u8>().unwrap(), *b"abc");
    let entry = index.windows(3).position(|bytes| bytes == b"w\x08\x04").unwrap() + 1;
    past(Limit::Slices).of("w").at(entry).check(verify(open(2)));
}
