//! Files that are no models.

use std::fs;

use tensorwire::{ErrorKind, Format, Model};
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::{Wire, message, onnx};

use super::{fault, load, refusals};

fn check(bytes: impl AsRef<[u8]>, words: &'static str) {
    let fault = fault(ErrorKind::UnknownFormat, words);
    fault.check(Model::from_bytes(bytes.as_ref().to_vec()));
    fault.check(load(Format::Onnx, bytes.as_ref()));
}

refusals! { check:
    empty: "" => "empty";
    zeros: [0; 4096] => "zeros";
    git_lfs_pointer: "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n" => "LFS";
    html: "\n<!DOCTYPE html>\n<html><body>Not found</body></html>\n" => "HTML";
    json: r#"{"error": "unauthorized"}"# => "JSON";
    text_format: "node {\n  name: \"x\"\n  op: \"Placeholder\"\n}\n" => "text format";
    hdf5: b"\x89HDF\r\n\x1a\n\0\0\0\0" => "HDF5";
    index_of_pickles: r#"{"weight_map": {"w": "pytorch_model.bin"}}"# => "PyTorch";
    memmapped_graph: memmapped(&[0; 2048]) => ".pbmm";
    memmapped_graph_without_regions: memmapped(&[]) => ".pbmm";
    snappy_snapshot: SNAPSHOT => "Snappy";
    hadoop_snappy: [b"\0\0\0\x2a", SNAPSHOT].concat() => "Hadoop";
}

/// Name, type and items, as `onnx.numpy_helper` writes test data.
fn test_data(name: &str, kind: i64) -> Wire {
    if name.is_empty() { message() } else { message().bytes(1, name) }.int(2, kind)
}

#[test]
fn onnx_test_data_that_is_no_tensor() {
    let tensor = onnx::integers("", &[300], &[1; 300]);
    let sequence = test_data("", 1).bytes(3, &tensor);
    for (bytes, words) in [
        (sequence.clone(), "SequenceProto"),
        (test_data("seq", 1).each(3, [&tensor, &tensor]), "SequenceProto"),
        (test_data("seq", 1), "empty ONNX SequenceProto"),
        (test_data("opt_in", 0), "OptionalProto"),
        (test_data("opt_in", 3).bytes(5, &sequence), "OptionalProto"),
        (test_data("o", 3).bytes(5, &sequence), "OptionalProto"),
        (test_data("", 3).bytes(5, &sequence), "OptionalProto"),
        (test_data("map", 7).int(3, 4).bytes(5, &sequence), "MapProto"),
        (test_data("map", 8).bytes(4, "key").bytes(5, &sequence), "MapProto"),
    ] {
        fault(ErrorKind::UnknownFormat, words).check(Model::from_bytes(bytes.0));
    }
}

#[test]
fn a_tensor_that_starts_like_a_sequence_of_sequences() {
    // Its packed dims spell "@", and its first values an element type.
    let int8 = test_data("@", 3).bytes(5, [16, 1].repeat(32));
    assert_eq!(Model::from_bytes(int8.0).unwrap().get(0).unwrap().shape(), [64]);
}

/// The first block of what `tf.data.Dataset.snapshot` wrote.
const SNAPSHOT: &[u8] =
    b"\0\0\0\x26\x2a\x04\x0e\0\x09\x01\x24\xc5\xe5\x69\x3f\x08\x09\x12\0\x22\x08\
    \x09\x10\x44\0\0\x88\x2b\x95\xea\x8e\x4f\x12\0\0\0\0\0\xe9\xe1\x17\xa7";

/// Regions, a graph, their directory and its offset.
fn memmapped(regions: &[u8]) -> Vec<u8> {
    let body = [regions, &fs::read(path("tf/frozen.pb")).unwrap()].concat();
    let graph = message().int(1, regions.len() as i64).bytes(2, "memmapped_package://.");
    [&body[..], &graph.inside(&[1]), &(body.len() as u64).to_le_bytes()].concat()
}

#[test]
fn an_empty_file_is_valid_in_a_named_format_that_allows_it() {
    for format in [Format::TfRecord, Format::TfGraph, Format::TfPredictResponse] {
        assert!(load(format, b"").unwrap().is_empty());
    }
}

#[test]
fn a_message_that_does_not_tell_its_format() {
    let response = fs::read(path("tf/predict-response.pb")).unwrap();
    fault(ErrorKind::UnknownFormat, "name its format").check(Model::from_bytes(response));
}
