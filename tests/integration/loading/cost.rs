//! Only what is asked for is read.

use std::sync::atomic::Ordering::Relaxed;

use tensorwire::{ErrorKind, Format, Model, Options};
use tensorwire_testing::files::Files;
use tensorwire_testing::wire::{Wire, message, onnx, tf};

use super::{checkpoint_of, counting, serve};

const ROWS: i64 = 200;
const COLUMNS: i64 = 256;
const LEN: usize = (ROWS * COLUMNS) as usize;
const TEN_ROWS: u64 = 10 * 4 * COLUMNS as u64;

fn ten_rows(model: &Model, name: &str) -> tensorwire::Result<f32> {
    let mut values = [0f32; 10 * COLUMNS as usize];
    model.find(name)?.narrow(0, 100..110)?.copy_to(&mut values).map(|()| values[1])
}

#[test]
fn inline_weights_are_stepped_over() {
    let (values, shape) = (counting(0, LEN), [ROWS, COLUMNS]);
    let of_onnx = |name: &str, field| onnx::tensor(name, onnx::FLOAT, &shape).bytes(field, &values);
    let of_tf = |field| tf::tensor(tf::DT_FLOAT, &shape).bytes(field, &values);
    let constant = |name: &str| {
        let attribute = message().bytes(1, "value").bytes(5, of_onnx("", onnx::RAW_DATA));
        message().bytes(2, name).bytes(4, "Constant").bytes(5, attribute)
    };
    // Exporters put the name after a typed field, and metadata after the raw bytes.
    let annotated = |name| of_onnx("", onnx::FLOAT_DATA).bytes(8, name).bytes(16, [b'x'; 300]);
    let joined = |each: &dyn Fn(&str) -> Wire| each("0").raw(each("1")).raw(each("2"));
    let input = |name: &str| message().bytes(1, name).bytes(2, of_tf(tf::FLOAT_VAL)).inside(&[2]);
    let models = [
        (
            Format::Onnx,
            onnx::model(onnx::INITIALIZER, ["0", "1", "2"].map(|n| of_onnx(n, onnx::RAW_DATA))),
        ),
        (Format::Onnx, onnx::model(onnx::INITIALIZER, ["0", "1", "2"].map(annotated))),
        (Format::Onnx, onnx::model(onnx::NODE, ["0", "1", "2"].map(constant))),
        (Format::OnnxTensor, of_onnx("1", onnx::RAW_DATA)),
        (Format::TfGraph, joined(&|name| tf::constant(name, &of_tf(tf::TENSOR_CONTENT)))),
        (
            Format::TfMetaGraph,
            joined(&|name| tf::constant(name, &of_tf(tf::FLOAT_VAL))).inside(&[2]),
        ),
        (Format::TfRecord, joined(&|_| tf::record(&of_tf(tf::TENSOR_CONTENT)))),
        (Format::TfPredictRequest, joined(&input)),
    ];
    for (format, bytes) in models {
        let (server, model) =
            serve(&Files::single(bytes.0), &Options::new().format(format).checksums(false));
        model
            .entries()
            .for_each(|entry| assert_eq!(entry.layout().unwrap().stored_bytes(), 4 * LEN as u64));
        model.onnx_info().and(model.meta_graphs()).and(model.graph()).unwrap();
        assert!(server.bytes.load(Relaxed) < 16 << 10, "{format}: {server:?}");
        let cost = server.cost(|| assert_eq!(ten_rows(&model, "1").unwrap(), 25_601.0));
        assert_eq!(cost, (1, TEN_ROWS), "{format}");
    }
}

#[test]
fn packed_varints_are_stepped_over_and_read_only_as_far_as_needed() {
    let run = (0..LEN as u64).fold(message(), Wire::varint);
    let ids = onnx::tensor("ids", onnx::INT64, &[ROWS, COLUMNS]).bytes(onnx::INT64_DATA, &run);
    let (server, model) =
        serve(&Files::single(onnx::model(onnx::INITIALIZER, [ids]).0), &Options::new());
    let (entry, mut values) = (model.find("ids").unwrap(), [0i64; COLUMNS as usize]);
    assert_eq!(entry.layout().unwrap().stored_bytes(), run.len() as u64);
    entry.narrow(0, 3..4).unwrap().copy_to(&mut values).unwrap();
    assert!(values.into_iter().eq(3 * COLUMNS..4 * COLUMNS));
    assert!(server.bytes.load(Relaxed) < 16 << 10, "{server:?}");
}

#[test]
fn a_checksum_is_checked_on_the_way_and_once() {
    let mut files = checkpoint_of(&[[ROWS, COLUMNS]; 2]);
    *files.0[1].1.last_mut().unwrap() ^= 1;
    let (server, model) = serve(&files, &Options::new());
    let (_, first) = server.cost(|| _ = ten_rows(&model, "w00").unwrap());
    let (_, again) = server.cost(|| _ = ten_rows(&model, "w00").unwrap());
    assert_eq!((first, again), (4 * LEN as u64, TEN_ROWS));
    for _ in 0..2 {
        assert_eq!(ten_rows(&model, "w01").unwrap_err().kind(), ErrorKind::Checksum);
    }

    let (server, model) = serve(&files, &Options::new());
    let copy = || model.find("w00").unwrap().copy_to(&mut vec![0f32; LEN]).unwrap();
    assert_eq!(server.cost(copy).1, 4 * LEN as u64);
    assert!(ten_rows(&serve(&files, &Options::new().checksums(false)).1, "w01").is_ok());
}

#[test]
fn a_tensor_is_read_once_and_alone_but_a_copy_every_time() {
    let (server, model) = serve(&checkpoint_of(&[[ROWS, COLUMNS]; 3]), &Options::new());
    let copy = || model.find("w00").unwrap().convert_to(&mut vec![0f64; LEN]).unwrap();
    assert_eq!([server.cost(copy).1, server.cost(copy).1], [4 * LEN as u64; 2]);
    let borrow = || _ = model.tensor("w01").unwrap();
    assert_eq!([server.cost(borrow).1, server.cost(borrow).1], [4 * LEN as u64, 0]);
}

#[test]
fn narrow_columns_take_few_reads_and_wide_gaps_are_skipped() {
    let (server, model) =
        serve(&checkpoint_of(&[[10_000, 8], [8, 50_000]]), &Options::new().checksums(false));
    let column = |name, rows| {
        let part = model.find(name).unwrap().narrow(1, 2..3).unwrap();
        server.cost(|| part.copy_to(&mut vec![0f32; rows]).unwrap())
    };
    let ((reads, _), (_, bytes)) = (column("w00", 10_000), column("w01", 8));
    assert!(reads < 16 && bytes < 16 << 10, "{reads} reads; {bytes} bytes");
}
