//! Messages that are too deep or too large.

use tensorwire::tf::{SignatureDef, TensorProto};
use tensorwire::{ErrorKind, Limit, Limits, Message, RawFields, onnx};

use super::{field, message, nest, number};

const MEBIBYTE: Limits = Limits::new().with(Limit::Memory, 1 << 20);

/// A tensor with `levels` of variants and tensors below it.
fn variants(levels: usize) -> Vec<u8> {
    nest(&Vec::from_iter([15, 3].into_iter().cycle().take(levels)), &[])
}

#[test]
fn a_hundred_levels_are_accepted_and_no_more() {
    assert!(TensorProto::decode(&variants(100)).is_ok());
    let error = TensorProto::decode(&variants(101)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Depth));
}

#[test]
fn the_deepest_message_that_any_limit_allows_fits_a_threads_stack() {
    let (bytes, limits) = (variants(250), Limits::new().with(Limit::Depth, u64::MAX));
    let tensor = TensorProto::decode_with(&bytes, &limits).unwrap();
    assert_eq!(tensor.to_vec(), bytes);
    assert_eq!(tensor.to_text().lines().count(), 500);
    assert!(TensorProto::decode_with(&variants(251), &limits).is_err());
}

#[track_caller]
fn assert_passes_the_memory_limit<'a, M: Message<'a>>(bytes: &'a [u8]) {
    assert!(M::decode(bytes).is_ok());
    let error = M::decode_with(bytes, &MEBIBYTE).map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Memory));
    assert!(error.offset().is_some());
}

#[test]
fn lists_maps_and_boxes_count_towards_the_memory_limit() {
    assert_passes_the_memory_limit::<TensorProto>(&field(15, "").repeat(50_000));
    assert_passes_the_memory_limit::<TensorProto>(&field(8, "").repeat(100_000));
    let entries = (0..10_000).flat_map(|key| message(4, &[field(1, key.to_string())]));
    assert_passes_the_memory_limit::<SignatureDef>(&Vec::from_iter(entries));
    assert_passes_the_memory_limit::<onnx::TypeProto>(&nest(&[4, 1], &[]).repeat(50_000));
}

#[test]
fn what_the_stored_bytes_justify_is_no_reason_to_refuse() {
    let count = 1 << 19;
    let strings = field(8, [b'x'; 40]).repeat(count / 8);
    let scattered = [number(3, 1), field(99, [0; 100])].concat().repeat(count / 32);
    let bytes = [field(10, vec![1; count]), number(10, 2), strings, scattered].concat();
    let tensor = TensorProto::decode_with(&bytes, &MEBIBYTE).unwrap();
    assert_eq!((tensor.int64_val.len(), tensor.string_val.len()), (count + 1, count / 8));
}

#[test]
fn raw_text_stops_nesting_and_indenting() {
    let text = RawFields::decode(&nest(&[1; 5000], &[])).unwrap().to_text();
    assert_eq!(text.lines().count(), 201);
    assert!(text.lines().all(|line| line.len() - line.trim_start().len() <= 64));
}
