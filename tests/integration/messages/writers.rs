//! Writing tensors and Predict requests, read back by prost.

use proptest::collection::vec;
use proptest::prelude::*;
use prost::Message as _;
use tensorwire::num_complex::Complex32;
use tensorwire::tf::PredictRequestWriter;
use tensorwire::{DType, ErrorKind, Result, onnx, tf};

use super::{check, oracle};

fn tf_proto(dtype: i32, shape: &[u64], content: &[u8]) -> oracle::TfTensor {
    let dims = shape.iter().map(|&size| oracle::TfDim { size: size as i64, name: String::new() });
    let shape = oracle::TfShape { dims: dims.collect(), unknown_rank: false };
    oracle::TfTensor { dtype, shape: Some(shape), content: content.into(), ..Default::default() }
}

/// Where the last `len` bytes of `message` start, which must be on a boundary.
#[track_caller]
fn assert_tail_is_aligned(message: &[u8], len: usize) {
    assert!(len == 0 || (message.len() - len).is_multiple_of(64));
}

#[test]
fn typed_slices_of_any_shape() {
    let tensors = vec(0..6u64, 0..5).prop_flat_map(|shape| {
        (vec(any::<i32>(), shape.iter().product::<u64>() as usize), Just(shape), 0..140usize)
    });
    check(300, tensors, |(values, shape, name_len)| {
        let content = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
        let writer = tf::TensorWriter::new(&values, &shape).unwrap();
        let expected = tf_proto(3, &shape, &content);
        assert_eq!(writer.to_vec(), expected.encode_to_vec());
        let writer = writer.aligned(true);
        let bytes = writer.to_vec();
        assert_eq!(oracle::TfTensor::decode(&bytes[..]).unwrap(), expected);
        assert_eq!(bytes.len(), writer.encoded_len());
        assert_tail_is_aligned(&bytes, content.len());

        let name = "n".repeat(name_len);
        let expected = oracle::OnnxTensor {
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: Some(6),
            name: (name_len > 0).then(|| name.clone()),
            raw: Some(content.clone()),
            ..Default::default()
        };
        for aligned in [false, true] {
            let writer = onnx::TensorWriter::new(&values, &shape).unwrap();
            let mut bytes = Vec::new();
            writer.name(&name).aligned(aligned).write_to(&mut bytes).unwrap();
            assert_eq!(oracle::OnnxTensor::decode(&bytes[..]).unwrap(), expected);
            assert_tail_is_aligned(&bytes, if aligned { content.len() } else { 0 });
        }
    });
}

#[test]
fn each_half_of_a_complex_number_is_little_endian() {
    let bytes = tf::TensorWriter::new(&[Complex32::new(1.0, 2.0)], &[]).unwrap().to_vec();
    assert_eq!(bytes, tf_proto(8, &[], b"\0\0\x80\x3f\0\0\0\x40").encode_to_vec());
}

#[test]
fn tensorflow_keeps_a_byte_for_each_narrow_element() {
    let bytes = tf::TensorWriter::from_bytes(DType::I4, &[1, 15, 3], &[3]).unwrap().to_vec();
    assert_eq!(bytes, tf_proto(29, &[3], &[1, 15, 3]).encode_to_vec());
}

#[test]
fn onnx_packs_narrow_elements_from_the_lowest_bit() {
    let lengths = prop_oneof![0..20usize, 1020..1030usize, Just(2051)];
    check(60, lengths.prop_flat_map(|len| vec(any::<u8>(), len)), |random| {
        for (dtype, bits) in [(DType::U2, 2), (DType::I4, 4), (DType::F6E2M3FN, 6)] {
            let elements = Vec::from_iter(random.iter().map(|byte| byte >> (8 - bits)));
            let mut expected = vec![0; (elements.len() * bits).div_ceil(8)];
            for bit in 0..elements.len() * bits {
                expected[bit / 8] |= (elements[bit / bits] >> (bit % bits) & 1) << (bit % 8);
            }
            let shape = [elements.len() as u64];
            let writer = onnx::TensorWriter::from_bytes(dtype, &elements, &shape).unwrap();
            let bytes = writer.to_vec();
            assert_eq!(bytes.len(), writer.encoded_len());
            assert_eq!(oracle::OnnxTensor::decode(&bytes[..]).unwrap().raw, Some(expected));
        }
    });
}

#[test]
fn strings_get_a_field_each_and_no_padding() {
    let strings = vec![b"".to_vec(), b"\xff\0".to_vec()];
    let bytes = tf::TensorWriter::from_strings(&strings, &[2]).unwrap().aligned(true).to_vec();
    let expected = oracle::TfTensor { strings: strings.clone(), ..tf_proto(7, &[2], &[]) };
    assert_eq!(bytes, expected.encode_to_vec());
    let bytes = onnx::TensorWriter::from_strings(&strings, &[2]).unwrap().to_vec();
    let tensor = oracle::OnnxTensor::decode(&bytes[..]).unwrap();
    assert_eq!((tensor.data_type, tensor.raw, tensor.strings), (Some(8), None, strings));
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, kind: ErrorKind, text: &str) {
    let error = result.map(drop).unwrap_err();
    assert_eq!(error.kind(), kind);
    assert!(error.to_string().contains(text), "{error}");
}

#[test]
fn the_shape_must_hold_exactly_the_elements() {
    let shapes: [&[u64]; 4] = [&[1], &[], &[0, 1 << 63], &[1 << 32, 1 << 32]];
    for shape in shapes {
        assert_refused(tf::TensorWriter::new::<u8>(&[], shape), ErrorKind::Mismatch, "0 elements");
    }
    assert_refused(onnx::TensorWriter::from_strings(["a"], &[2]), ErrorKind::Mismatch, "[2]");
}

#[test]
fn bytes_must_be_whole_valid_elements() {
    let refused = |dtype, bytes: &[u8], text| {
        assert_refused(tf::TensorWriter::from_bytes(dtype, bytes, &[2]), ErrorKind::Mismatch, text);
    };
    refused(DType::F16, &[0; 5], "no whole number of float16");
    refused(DType::Bool, &[1, 2], "byte 1 is 2");
    refused(DType::I4, &[0xff, 0], "byte 0 is 255");
    refused(DType::String, b"ab", "no fixed size");
}

#[test]
fn what_the_format_cannot_hold_is_refused() {
    let kind = ErrorKind::Unsupported;
    assert_refused(tf::TensorWriter::from_bytes(DType::F6E2M3FN, &[0], &[]), kind, "float6");
    assert_refused(onnx::TensorWriter::from_bytes(DType::QI8, &[0], &[]), kind, "qint8");
    assert!(tf::TensorWriter::new(&[0u8], &[1; 254]).is_ok());
    assert_refused(tf::TensorWriter::new(&[0u8], &[1; 255]), kind, "254");
    let mebibyte = vec![0u8; 1 << 20];
    assert_refused(tf::TensorWriter::from_strings([&mebibyte; 2048], &[2048]), kind, "2 GiB");
}

#[test]
fn a_request_has_its_model_inputs_and_filter() {
    let input = |bytes| tf::TensorWriter::new::<u8>(bytes, &[1]).unwrap();
    let request = PredictRequestWriter::new("model").version(0).signature("run").output("y");
    let request = request.input("x", input(&[1])).input("x", input(&[2]));
    let spec = |choice| {
        Some(oracle::Spec { name: "model".into(), choice: Some(choice), signature: "run".into() })
    };
    let mut expected = oracle::Request {
        spec: spec(oracle::Choice::Version(oracle::Wrapper { value: 0 })),
        inputs: [("x".into(), tf_proto(4, &[1], &[2]))].into(),
        filter: vec!["y".into()],
    };
    assert_eq!(request.to_vec(), expected.encode_to_vec());
    expected.spec = spec(oracle::Choice::Label("stable".into()));
    let bytes = request.version_label("stable").to_vec();
    assert_eq!(oracle::Request::decode(&bytes[..]).unwrap(), expected);
}

#[test]
fn aligned_inputs_are_aligned_in_the_request() {
    check(100, vec((8..300u64, any::<bool>()), 1..5), |sizes| {
        let inputs = Vec::from_iter((0xf0u8..).zip(sizes).map(|(marker, (len, aligned))| {
            (marker.to_string(), vec![marker; len as usize], [len], aligned)
        }));
        let mut request = PredictRequestWriter::new("m");
        for (name, content, shape, aligned) in &inputs {
            let tensor = tf::TensorWriter::new(content, shape).unwrap();
            request = request.input(name, tensor.aligned(*aligned));
        }
        let bytes = request.to_vec();
        let read = oracle::Request::decode(&bytes[..]).unwrap();
        for (name, content, shape, aligned) in &inputs {
            assert_eq!(read.inputs[name], tf_proto(4, shape, content));
            let start = bytes.windows(content.len()).position(|window| window == content).unwrap();
            assert!(!aligned || start.is_multiple_of(64));
        }
    });
}

#[test]
fn a_writer_outlives_its_shape() {
    for rank in 1..20 {
        let shape = || Vec::from_iter((0..rank).map(|axis| if axis == rank / 2 { 200 } else { 1 }));
        let (bytes, strings) = ([7u8; 200], ["a"; 200]);
        let for_tf = [
            tf::TensorWriter::new(&bytes, &shape()),
            tf::TensorWriter::from_bytes(DType::I8, &bytes, &shape()),
            tf::TensorWriter::from_strings(strings, &shape()),
        ];
        let for_onnx = [
            onnx::TensorWriter::new(&bytes, &shape()),
            onnx::TensorWriter::from_bytes(DType::I8, &bytes, &shape()),
            onnx::TensorWriter::from_strings(strings, &shape()),
        ];
        for writer in for_tf {
            assert_eq!(tf::decode_tensor(&writer.unwrap().to_vec()).unwrap().shape(), shape());
        }
        for writer in for_onnx {
            assert_eq!(onnx::decode_tensor(&writer.unwrap().to_vec()).unwrap().shape(), shape());
        }
    }
}
