use crate::run::{assert_has, pipe, run};

const INFO: [&str; 4] = ["dump", "-", "--type", "tensorflow.TensorInfo"];

#[test]
fn a_typed_message_prints_its_names() {
    let output = pipe(0, &INFO, b"\x0a\x03x:0\x10\x01");
    assert_eq!(output.stdout, "name: \"x:0\"\ndtype: DT_FLOAT\n");
    let output = run(0, &["dump", "tf/tensors/variant.pb", "--type", "tensorflow.TensorProto"]);
    assert_has(&output.stdout, "dtype: DT_VARIANT\n");
    assert_has(&output.stdout, r#"tensor_content: "R\n\026tensorflow::TensorList"#);
}

#[test]
fn without_a_type_fields_print_by_number() {
    assert_eq!(pipe(0, &["dump", "-"], b"\x0a\x03x:0\x10\x01").stdout, "1: \"x:0\"\n2: 1\n");
    assert_has(&run(0, &["dump", "mlp.onnx"]).stdout, "\n7 {\n  1 {\n");
}

#[test]
fn a_stream_prints_each_message_up_to_a_damaged_one() {
    let args = [&INFO[..], &["--delimited"]].concat();
    let expected = "# message 0: 2 bytes\ndtype: DT_FLOAT\n# message 1: 0 bytes\n";
    assert_eq!(pipe(0, &args, b"\x02\x10\x01\x80\x00").stdout, expected);
    let output = pipe(2, &args, b"\x02\x10\x01\x00\x05\x10");
    assert_eq!(output.stdout, expected);
    assert_has(&output.stderr, "at byte 4");
}

#[test]
fn a_damaged_message_prints_only_its_error() {
    let output = pipe(2, &INFO, b"\x10\x01\x0a\x01\xff");
    assert_eq!(output.stdout, "");
    assert_has(&output.stderr, "not UTF-8 (in tensorflow.TensorInfo.encoding, at byte 4)");
}

#[test]
fn a_limit_names_its_flag() {
    let args = [&INFO[..], &["--max-depth", "1"]].concat();
    assert_has(&pipe(2, &args, b"\x1a\x02\x12\x00").stderr, "--max-depth");
}

#[test]
fn control_characters_are_escaped() {
    assert_eq!(pipe(0, &INFO, b"\x0a\x04\x1b[2J").stdout, "name: \"\\033[2J\"\n");
}

#[test]
fn an_unknown_type_lists_the_known_ones() {
    let output = run(2, &["dump", "mlp.onnx", "--type", "CooSparse"]);
    assert_has(&output.stderr, "tensorflow.TensorInfo.CooSparse");
    assert_has(&output.stderr, "onnx.DenotationConstProto");
}

#[test]
fn an_empty_file_is_a_message_only_if_its_type_is_named() {
    assert_has(&pipe(2, &["dump", "-"], b"").stderr, "empty");
    assert_eq!(pipe(0, &INFO, b"").stdout, "");
}
