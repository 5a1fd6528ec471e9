//! Protobuf's rules, one at a time.

use std::borrow::Cow;
use std::io;

use tensorwire::onnx::{self, DimensionDenotation, TypeDenotation, denotation};
use tensorwire::tf::{self, Encoding, TensorInfo, TensorProto};
use tensorwire::{DType, ErrorKind, Message};

use super::{field, message, nest, number};

#[test]
fn strings_bytes_and_one_run_of_unknown_fields_are_borrowed() {
    let bytes = [field(1, "name"), field(2, "meta"), number(90, 1), number(91, 2)].concat();
    let variant = tf::VariantTensorDataProto::decode(&bytes).unwrap();
    assert!(matches!(variant.type_name, Cow::Borrowed("name")));
    assert!(matches!(variant.metadata, Cow::Borrowed(b"meta")));
    assert!(std::ptr::eq(variant.unknown_fields.as_bytes(), &bytes[12..]));
}

#[test]
fn packed_floats_are_borrowed_when_they_are_aligned() {
    for shift in 0..4 {
        let bytes = [vec![0; shift], field(5, 1.5f32.to_le_bytes())].concat();
        let floats = TensorProto::decode(&bytes[shift..]).unwrap().float_val;
        assert_eq!(*floats, [1.5]);
        let aligned = bytes[shift + 2..].as_ptr().cast::<f32>().is_aligned();
        assert_eq!(matches!(floats, Cow::Borrowed(_)), aligned && cfg!(target_endian = "little"));
    }
}

#[test]
fn unknown_fields_keep_their_bytes_and_order_after_the_known_ones() {
    let (overlong, group) =
        (b"\xa0\x86\x00\x81\x00".to_vec(), b"\xa3\x06\x08\x01\xa4\x06".to_vec());
    let bytes = [overlong.clone(), number(1, 3), group.clone(), number(3, 4)].concat();
    let expected = [number(1, 3), number(3, 4), overlong, group].concat();
    assert_eq!(TensorProto::decode(&bytes).unwrap().to_vec(), expected);
}

#[test]
fn a_known_number_of_the_wrong_wire_type_is_unknown() {
    let bytes = [field(1, "x"), number(2, 1), number(5, 1), number(8, 1), number(14, 1)].concat();
    let mut tensor = TensorProto::decode(&bytes).unwrap();
    assert_eq!(std::mem::take(&mut tensor.unknown_fields).as_bytes(), bytes);
    assert_eq!(tensor, TensorProto::default());
}

#[test]
fn the_wrong_wire_type_does_not_switch_a_oneof() {
    let bytes = [field(1, "x:0"), number(4, 1), number(1, 1)].concat();
    let info = TensorInfo::decode(&bytes).unwrap();
    assert_eq!(info.encoding, Some(Encoding::Name("x:0".into())));
    assert_eq!(info.to_vec(), bytes);
}

#[test]
fn a_oneof_merges_the_same_member_and_forgets_another() {
    let (values, indices) = (nest(&[4, 1], b"v"), nest(&[4, 2], b"i"));
    let merged = [&values[..], &indices].concat();
    let both = message(4, &[field(1, "v"), field(2, "i")]);
    assert_eq!(TensorInfo::decode(&merged).unwrap().to_vec(), both);
    let replaced = [&values[..], &field(1, "x"), &indices].concat();
    assert_eq!(TensorInfo::decode(&replaced).unwrap().to_vec(), indices);
}

#[test]
fn the_last_map_entry_replaces_whole_and_a_missing_part_is_empty() {
    let bytes = [
        message(1, &[field(1, "x"), field(2, number(2, 1))]),
        message(1, &[field(2, field(1, "x:0")), field(1, "x")]),
        message(1, &[]),
    ];
    let bytes = bytes.concat();
    let inputs = tf::SignatureDef::decode(&bytes).unwrap().inputs;
    assert_eq!(Vec::from_iter(inputs.keys()), ["", "x"]);
    assert_eq!(inputs["x"].to_vec(), field(1, "x:0"));
}

#[test]
fn presence_is_kept_where_the_message_has_it() {
    let zeros = [number(2, 0), field(8, ""), field(9, "")].concat();
    assert_eq!(onnx::TensorProto::decode(&zeros).unwrap().to_vec(), zeros);
    assert_eq!(TensorInfo::decode(&field(1, "")).unwrap().to_vec(), field(1, ""));
    let zeros = [number(1, 0), field(2, ""), field(4, ""), field(5, "")].concat();
    assert_eq!(TensorProto::decode(&zeros).unwrap().to_vec(), field(2, ""));
}

#[test]
fn floats_compare_by_their_bits() {
    let with = |value: f64| {
        let mut tensor = TensorProto::default();
        tensor.double_val = vec![value].into();
        tensor
    };
    assert_eq!(with(f64::NAN), with(f64::NAN));
    assert_ne!(with(0.0), with(-0.0));
}

#[test]
fn an_unknown_data_location_is_an_unknown_field() {
    let bytes = [number(14, 1), number(14, 2)].concat();
    let tensor = onnx::TensorProto::decode(&bytes).unwrap();
    assert_eq!(tensor.data_location, Some(onnx::DataLocation::External));
    assert_eq!(tensor.to_vec(), bytes);
}

#[test]
fn data_types_map_to_dtypes() {
    assert_eq!(tf::DataType(2).dtype(), DType::F64);
    assert_eq!(tf::DataType(102).dtype(), DType::F64);
    assert_eq!(onnx::DataType(2).dtype(), DType::U8);
    assert_eq!(onnx::DataType(-1).dtype(), DType::Unknown);
    assert_eq!(tf::DataType::from_dtype(DType::F16), Some(tf::DataType::HALF));
    assert_eq!(onnx::DataType::from_dtype(DType::QI8), None);
}

#[test]
fn a_tensorflow_string_must_be_utf8() {
    let error = TensorProto::decode(&nest(&[2, 2, 2], b"a\xff")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed);
    assert_eq!(error.offset(), Some(7));
    assert_eq!(error.field(), Some("tensorflow.TensorShapeProto.Dim.name"));
    let surrogate_key = nest(&[1, 1], b"\xed\xa0\x80");
    assert_eq!(tf::SignatureDef::decode(&surrogate_key).unwrap_err().offset(), Some(4));
}

#[test]
fn an_onnx_string_that_is_not_utf8_is_kept_as_an_unknown_field() {
    let bytes = field(8, b"\xff");
    let tensor = onnx::TensorProto::decode(&bytes).unwrap();
    assert_eq!((&tensor.name, tensor.to_vec()), (&None, bytes.clone()));
}

#[test]
fn a_broken_packed_run_is_refused() {
    let runs = [(5, &[0; 7][..], 2), (6, &[0; 12], 2), (7, &[1, 0x80], 3), (10, &[0x80; 11], 2)];
    for (number, run, offset) in runs {
        let error = TensorProto::decode(&field(number, run)).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Malformed, Some(offset)));
    }
}

#[test]
fn a_stream_ends_at_its_first_error_and_tells_what_is_left() {
    let mut stream = TensorProto::decode_delimited(b"\x02\x08\x01\x00\x02\x08");
    assert_eq!(stream.next().unwrap().unwrap().dtype, tf::DataType::FLOAT);
    assert_eq!(stream.next().unwrap().unwrap(), TensorProto::default());
    assert_eq!(stream.next().unwrap().unwrap_err().offset(), Some(4));
    assert!(stream.next().is_none());
    assert_eq!(stream.rest(), b"\x02\x08");

    let bad_second = TensorProto::decode_delimited(b"\x00\x01\x00").nth(1).unwrap();
    assert_eq!(bad_second.unwrap_err().offset(), Some(2));
}

#[test]
fn writing_gives_the_encoded_bytes_or_the_writers_error() {
    let bytes = [number(1, 4), field(4, [7; 20_000])].concat();
    let tensor = TensorProto::decode(&bytes).unwrap();
    let mut out = Vec::new();
    tensor.write_to(&mut out).unwrap();
    tensor.write_delimited_to(&mut out).unwrap();
    assert_eq!(out, [&bytes[..], &field(1, &bytes)[1..]].concat());
    for room in [0, 1, bytes.len() - 1] {
        let error = tensor.write_to(&mut out[..room]).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::WriteZero);
    }
}

#[test]
fn an_input_tells_which_axis_has_a_denotation() {
    let dims = ["DATA_BATCH", "mine", "DATA_CHANNEL"].map(|text| nest(&[1, 3], text.as_bytes()));
    let dense = message(1, &[number(1, 1), message(2, &dims)]);
    let bytes = message(2, &[dense, field(6, "IMAGE")]);
    let input = onnx::ValueInfoProto::decode(&bytes).unwrap();
    assert_eq!(input.elem_type(), Some(onnx::DataType::FLOAT));
    assert_eq!(input.axis(&DimensionDenotation::DataBatch), Some(0));
    assert_eq!(input.axis(&DimensionDenotation::Other("mine".into())), Some(1));
    assert_eq!(input.axis(&denotation::DATA_CHANNEL.into()), Some(2));
    assert_eq!(input.axis(&DimensionDenotation::DataTime), None);
    assert!(matches!(input.r#type.unwrap().denotation, Some(TypeDenotation::Image)));
}

#[test]
fn denotation_constants_are_empty_until_they_are_set() {
    use DimensionDenotation::*;
    let all = [
        (DataBatch, "DATA_BATCH"),
        (DataChannel, "DATA_CHANNEL"),
        (DataTime, "DATA_TIME"),
        (DataFeature, "DATA_FEATURE"),
        (FilterInChannel, "FILTER_IN_CHANNEL"),
        (FilterOutChannel, "FILTER_OUT_CHANNEL"),
        (FilterSpatial, "FILTER_SPATIAL"),
    ];
    for (number, (denotation, text)) in (1..).zip(all) {
        assert_eq!(denotation.as_str(), text);
        assert_eq!(onnx::DenotationConstProto::default().get(&denotation), "");
        let bytes = field(number, "x");
        let constants = onnx::DenotationConstProto::decode(&bytes).unwrap();
        assert_eq!(constants.get(&denotation), "x");
        assert_eq!(constants.to_text(), format!("{text}: \"x\"\n"));
    }
}
