//! The shortcuts for plainly written messages, against the full scanners.
//!
//! An unknown field in front sends a message the long way round, and must change nothing else.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use tempfile::tempdir;
use tensorwire::tf::DataType;
use tensorwire::{DType, ErrorKind, Format, Model, Options, Result, Tensor};
use tensorwire_testing::checkpoint::{self, index, row, summed_entry};
use tensorwire_testing::wire::{Wire, message, onnx, tf};
use tensorwire_testing::{agree, map};

use crate::check;

const CASES: u32 = 2000;

/// A dtype's number, a shape, and perhaps a byte near the front of the message to overwrite.
type Recipe = (i64, Vec<i64>, Option<(usize, u8)>);

fn recipes() -> impl Strategy<Value = Recipe> {
    let dims = prop_oneof![vec(0..4i64, 0..7), vec(100..200i64, 1)];
    (
        prop_oneof![Just(1), 0..36i64],
        dims,
        proptest::option::of((0..40usize, prop_oneof![0..48u8, any::<u8>()])),
    )
}

fn floats(dims: &[i64]) -> Vec<u8> {
    (0..dims.iter().product()).flat_map(|i: i64| (i as f32).to_le_bytes()).collect()
}

/// As many bytes as the elements take, if each has `bits`. They are valid bools too.
fn payload(dims: &[i64], bits: Option<u32>) -> Vec<u8> {
    let len = (dims.iter().product::<i64>() as u32 * bits.unwrap_or(8)).div_ceil(8);
    (0..len).map(|i| (i.count_ones() % 2) as u8).collect()
}

fn tf_payload(dtype: i64, dims: &[i64]) -> Vec<u8> {
    payload(dims, DataType(dtype as i32).dtype().size().map(|size| 8 * size as u32))
}

/// The message as it is, and behind an unknown field.
fn both_ways(mut plain: Wire, damage: Option<(usize, u8)>) -> [Wire; 2] {
    if let Some((at, byte)) = damage {
        let len = plain.len();
        plain.0[at % len] = byte;
    }
    [plain.clone(), message().int(100, 0).raw(plain)]
}

type Outcome = Result<(DType, Vec<u64>, Option<Vec<u8>>), ErrorKind>;

fn outcome(tensor: Result<Tensor<'_>>) -> Outcome {
    let read = |t: Tensor<'_>| Ok((t.dtype(), t.shape().into(), agree::canonical_bytes(&t)?));
    tensor.and_then(read).map_err(|error| error.kind())
}

fn outcomes(model: Result<Model>) -> Vec<(String, Outcome)> {
    model.unwrap().entries().map(|entry| (entry.name().into(), outcome(entry.tensor()))).collect()
}

#[test]
fn tensorflow_tensors() {
    check(CASES, (recipes(), 4..=5u32), |((dtype, dims, damage), field)| {
        let tensor = tf::tensor(dtype, &dims).bytes(field, tf_payload(dtype, &dims));
        let [short, long] = both_ways(tensor, damage);
        let expected = outcome(tensorwire::tf::decode_tensor(&long));
        assert_eq!(outcome(tensorwire::tf::decode_tensor(&short)), expected);

        let entry = |key: &str, value: &Wire| message().bytes(1, key).bytes(2, value);
        let response = message().each(1, [entry("y", &message()), entry("y", &short)]);
        assert_eq!(outcome(tensorwire::tf::decode_output(&response, "y")), expected);
        assert_eq!(outcome(tensorwire::tf::decode_input(&response, "y")), Err(ErrorKind::NotFound));
    });
}

#[test]
fn checkpoint_entries() {
    check(CASES, (recipes(), 0..300usize), |((dtype, dims, damage), offset)| {
        let values = tf_payload(dtype, &dims);
        let entry = summed_entry(dtype, &dims, offset as i64, &values);
        let [short, long] = both_ways(entry.clone(), damage).map(|second| {
            // The first entry of a shard always goes the long way.
            let index = index([row(0, "a", &entry), row(0, "b", &second)]);
            let files = checkpoint::files(index, [&vec![0; offset][..], &values].concat());
            outcomes(files.open(&Options::new()))
        });
        assert_eq!(short, long);
    });
}

#[test]
fn onnx_initializers() {
    check(
        CASES,
        (recipes(), any::<bool>(), select(&[onnx::RAW_DATA, onnx::FLOAT_DATA, 5, 7])),
        |((dtype, dims, damage), is_packed, field)| {
            let packed = dims.iter().fold(message(), |run, &size| run.varint(size as u64));
            let tensor = match is_packed {
                true => message().bytes(1, packed).raw(onnx::tensor("w", dtype, &[])),
                false => onnx::tensor("w", dtype, &dims),
            };
            let values = payload(&dims, tensorwire::onnx::DataType(dtype as i32).dtype().bits());
            let [short, long] = both_ways(tensor.bytes(field, values), damage).map(|tensor| {
                let model = onnx::model(onnx::INITIALIZER, [tensor]);
                outcomes(Options::new().format(Format::Onnx).load(model))
            });
            assert_eq!(short, long);
        },
    );
}

/// After a large tensor, the ends of the next ones are read from the file, into small buffers.
#[test]
fn onnx_initializers_after_a_large_one() {
    let cases = [
        (1, 10_000),
        (600, 1),
        (2, 10_000),
        (490, 10_000),
        (2100, 10_000),
        (1, 500),
        (3, 0),
        (4, 10_000),
    ];
    let tensors = cases.iter().flat_map(|&(name_len, len)| {
        let head = message().int(1, len).int(2, onnx::FLOAT);
        let (name, values) = ("w".repeat(name_len), floats(&[len]));
        let name_last = head.clone().bytes(onnx::FLOAT_DATA, &values).bytes(8, &name);
        let zero_point = message().int(2, 2).bytes(5, [0xc8, 1]).bytes(8, "zero");
        [head.bytes(8, name).bytes(onnx::RAW_DATA, values), name_last, zero_point]
    });
    let folder = tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    std::fs::write(&path, onnx::model(onnx::INITIALIZER, tensors)).unwrap();

    let expected = cases.iter().flat_map(|&(name_len, len)| {
        let weight =
            ("w".repeat(name_len), Ok((DType::F32, vec![len as u64], Some(floats(&[len])))));
        [weight.clone(), weight, ("zero".into(), Ok((DType::U8, vec![], Some(vec![200]))))]
    });
    assert_eq!(outcomes(map(&Options::new(), path)), Vec::from_iter(expected));
}

#[test]
fn an_index_of_many_megabytes() {
    let name = |i: i64| format!("{i:060}");
    let variable = |i| row(0, name(i), &summed_entry(tf::DT_UINT8, &[i, 0], 0, &[]));
    let model = Model::from_bytes(index((0..70_000).map(variable))).unwrap();
    let listed = model.entries().map(|entry| (entry.name().into(), entry.shape().to_vec()));
    assert!(listed.eq((0..70_000).map(|i| (name(i), vec![i as u64, 0]))));
}
