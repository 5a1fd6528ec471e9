//! Rewriting a model so that its large payloads start on 64 bytes.

use tensorwire::{ErrorKind, Format, Message, Model, Options, RawFields, onnx, tf};

use super::{field, nest, number};

const PADDING: u32 = (1 << 29) - 1;

fn load(format: Format, bytes: &[u8]) -> Model {
    Options::new().format(format).load(bytes.to_vec()).unwrap()
}

fn align(format: Format, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    let aligned = load(format, bytes).write_aligned(&mut out).unwrap();
    assert_eq!(aligned.output_bytes, out.len() as u64);
    out
}

/// The fields as text, which does not show how lengths are written, without the padding.
fn fields(bytes: &[u8]) -> Vec<String> {
    let text = RawFields::decode(bytes).unwrap().to_text();
    text.lines().filter(|line| !line.contains(&PADDING.to_string())).map(String::from).collect()
}

/// Aligns a payload at `path`, from each offset, and checks that nothing else changes.
#[track_caller]
fn assert_aligns(format: Format, path: &[u32]) {
    let payload = [b'~'; 1024];
    for shift in (0..64).step_by(if path.len() <= 4 { 1 } else { 23 }) {
        let graph = if format == Format::Onnx { field(7, "") } else { Vec::new() };
        let input = [graph, field(99, "x".repeat(shift)), nest(path, &payload), number(98, 1)];
        let input = input.concat();
        let output = align(format, &input);
        let start = output.windows(1024).position(|window| window == payload).unwrap();
        assert_eq!(start % 64, 0, "{path:?} after {shift} bytes");
        assert_eq!(fields(&output), fields(&input));
        assert_eq!(align(format, &output), output);
    }
}

#[test]
fn every_place_for_a_tensor_in_an_onnx_model() {
    let graphs: [&[u32]; 4] = [&[7], &[20, 1], &[20, 2], &[25, 7, 5, 6]];
    let tensors: [&[u32]; 8] = [
        &[5],
        &[15, 1],
        &[15, 2],
        &[1, 5, 5],
        &[1, 5, 10],
        &[1, 5, 22, 1],
        &[1, 5, 23, 1],
        &[1, 5, 11, 5],
    ];
    graphs.iter().for_each(|graph| assert_aligns(Format::Onnx, &[graph, &[5, 9][..]].concat()));
    for tensor in tensors {
        assert_aligns(Format::Onnx, &[&[7], tensor, &[9]].concat());
    }
    assert_aligns(Format::Onnx, &[25, 11, 5, 4]);
    assert_aligns(Format::Onnx, &[7, 5, 10]);
}

#[test]
fn every_place_for_a_tensor_in_a_graph_def() {
    for payload in [4, 5, 6, 9, 12] {
        assert_aligns(Format::TfGraph, &[1, 5, 2, 8, payload]);
    }
    assert_aligns(Format::TfGraph, &[2, 1, 3, 5, 2, 1, 8, 4]);
}

#[test]
fn small_tensors_and_other_fields_are_copied() {
    let small = onnx::TensorWriter::new(&[1u8; 1000], &[1000]).unwrap().to_vec();
    let input = [nest(&[7, 5], &small), field(6, "x".repeat(5000))].concat();
    assert_eq!(align(Format::Onnx, &input), input);
}

#[test]
fn old_padding_does_not_pile_up() {
    let tensor = |padding: &[u8]| nest(&[7, 5], &[padding, &field(9, [1; 2000])].concat());
    let padded = tensor(&field(PADDING, [0; 50]).repeat(9));
    assert_eq!(align(Format::Onnx, &padded), align(Format::Onnx, &tensor(&[])));
}

#[test]
fn the_report_counts_the_large_payloads() {
    let graph = [1023, 1024, 3000].map(|len| nest(&[5, 9], &vec![0; len])).concat();
    let aligned = load(Format::Onnx, &field(7, graph)).write_aligned(std::io::sink()).unwrap();
    assert_eq!((aligned.payloads, aligned.payload_bytes), (2, 4024));
}

#[test]
fn another_format_is_refused_before_anything_is_written() {
    let tensor = tf::TensorWriter::new(&[1u8], &[]).unwrap().to_vec();
    let mut out = Vec::new();
    let error = load(Format::TfTensor, &tensor).write_aligned(&mut out).unwrap_err();
    assert_eq!((error.kind(), out.len()), (ErrorKind::Unsupported, 0));
}

#[test]
fn a_failed_write_is_an_error() {
    let model = load(Format::Onnx, &nest(&[7, 5, 9], &[0; 2000]));
    assert_eq!(model.write_aligned(&mut [0; 100][..]).unwrap_err().kind(), ErrorKind::Io);
}
