//! Viewing copies nothing, however large the file. The large files here are mostly holes.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use allocation_counter::measure;
use tempfile::tempdir;
use tensorwire::{Options, Result, Tensor};
use tensorwire_testing::checkpoint::{self, entry, index, row};
use tensorwire_testing::map;
use tensorwire_testing::wire::{Wire, message, onnx, tf};

const TENSORS: i64 = 200;
/// Floats in each tensor, for 1 GiB in all.
const LEN: i64 = (1 << 28) / TENSORS + 1;
/// The last value of each large tensor.
const LAST: f32 = 2.5;

#[test]
fn decoding_and_viewing_one_tensor_allocates_nothing() {
    fn check(bytes: Wire, decode: fn(&[u8]) -> Result<Tensor<'_>>) {
        let heap = measure(|| {
            let view = decode(&bytes).unwrap().view::<f32>().unwrap();
            assert_eq!(view.iter().sum::<f32>(), 6.0 * LAST);
        });
        assert_eq!(heap.count_total, 0);
    }
    let payload = LAST.to_le_bytes().repeat(6);
    for dims in [&[6][..], &[2, 3], &[1, 2, 3], &[1, 2, 1, 3]] {
        for field in [tf::TENSOR_CONTENT, tf::FLOAT_VAL] {
            let bytes = tf::tensor(tf::DT_FLOAT, dims).bytes(field, &payload);
            check(bytes, tensorwire::tf::decode_tensor);
        }
        for field in [onnx::RAW_DATA, onnx::FLOAT_DATA] {
            let bytes = onnx::tensor("w", onnx::FLOAT, dims).bytes(field, &payload);
            check(bytes, tensorwire::onnx::decode_tensor);
        }
    }
}

#[test]
fn writing_into_a_buffer_allocates_nothing() {
    let (values, mut out) = ([LAST; 32], Vec::with_capacity(1024));
    let heap = measure(|| {
        let rows = values.len() as u64 / 16;
        let for_tf = tensorwire::tf::TensorWriter::new(&values, &[rows, 16]).unwrap();
        let for_onnx = tensorwire::onnx::TensorWriter::new(&values, &[1, 1, 1, 1, 1, 1, rows, 16]);
        for_tf.encode(&mut out);
        for_onnx.unwrap().encode(&mut out);
    });
    assert_eq!(heap.count_total, 0);
}

/// Writes each head, followed by `len` floats: a hole, and then [`LAST`].
fn write_with_holes(path: &Path, heads: impl IntoIterator<Item = Wire>, len: i64) {
    let mut file = File::create(path).unwrap();
    for head in heads {
        file.write_all(&head).unwrap();
        file.seek(SeekFrom::Current(4 * (len - 1))).unwrap();
        file.write_all(&LAST.to_le_bytes()).unwrap();
    }
}

fn check_views(path: &Path, tensors: i64, len: i64) {
    let heap = measure(|| {
        let model = map(&Options::new().checksums(false), path).unwrap();
        assert_eq!(model.len() as i64, tensors);
        for entry in model.entries() {
            let view = entry.tensor().unwrap().view::<f32>().unwrap();
            assert_eq!((view.len() as i64, view.get(view.len() - 1)), (len, Some(LAST)));
        }
    });
    assert!(heap.bytes_total < 256 << 10, "{heap:?}");
}

fn check_inline_onnx(tensors: i64, len: i64) {
    let payload = 4 * len as u64;
    let initializer = |i| {
        let tensor = onnx::tensor(format!("layer.{i:03}.weight"), onnx::FLOAT, &[len]);
        let tensor = tensor.open(onnx::RAW_DATA, payload);
        message().open(onnx::INITIALIZER, tensor.len() as u64 + payload).raw(tensor)
    };
    let graph_len = tensors as u64 * (initializer(0).len() as u64 + payload);
    let first = onnx::header().open(onnx::GRAPH, graph_len).raw(initializer(0));

    let folder = tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    write_with_holes(&path, [first].into_iter().chain((1..tensors).map(initializer)), len);
    check_views(&path, tensors, len);
}

#[test]
fn viewing_a_checkpoint_of_one_gibibyte() {
    let variable = |i| {
        let key = format!("layer_{i:03}/kernel/.ATTRIBUTES/VARIABLE_VALUE");
        row(0, key, &entry(tf::DT_FLOAT, &[LEN], 4 * LEN * i, 4 * LEN))
    };
    let folder = tempdir().unwrap();
    checkpoint::files(index((0..TENSORS).map(variable)), []).write(folder.path()).unwrap();
    write_with_holes(&folder.path().join(checkpoint::SHARD), (0..TENSORS).map(|_| message()), LEN);
    check_views(&folder.path().join("ckpt"), TENSORS, LEN);
}

#[test]
fn viewing_an_onnx_model_of_one_gibibyte() {
    check_inline_onnx(TENSORS, LEN);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn viewing_an_onnx_model_past_what_protobuf_allows() {
    // Each tensor is past 2 GiB, and the second ends past 4 GiB.
    check_inline_onnx(2, 5 << 27);
}

#[test]
fn a_batch_allocates_nothing_for_each_record() {
    use tensorwire::DType::{F32, I64, String};
    use tensorwire::tf::{ExampleParser, FeatureSpec, RecordReader};

    let specs = [
        FeatureSpec::ragged("ids", I64),
        FeatureSpec::ragged("text", String),
        FeatureSpec::fixed("point", F32, &[4]),
    ];
    let parser = ExampleParser::new(specs).unwrap();
    let file = std::fs::read(tensorwire_testing::testdata::path("records/examples.tfrecord"))
        .unwrap()
        .repeat(1000);
    let heap = measure(|| {
        let mut reader = RecordReader::new(&file[..]);
        assert_eq!(
            parser.parse(reader.next_batch(4000).unwrap().unwrap()).unwrap()[2].shape,
            [4000, 4]
        );
    });
    assert!(heap.count_total < 30, "{heap:?}");
}
