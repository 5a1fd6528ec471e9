//! Protobuf's own rules, TensorFlow's `TensorProto`, and graphs.

use tensorwire::{DType, ErrorKind, Format};
use tensorwire_testing::wire::tf::*;
use tensorwire_testing::wire::{Wire, message};

use super::{Fault, fault, load, malformed, refusals, verify};

/// The tensor is refused by itself, and as the constant `w` of a graph, where it hides no other.
fn check(bytes: Wire, fault: Fault) {
    fault.check(tensorwire::tf::decode_tensor(&bytes).and_then(|tensor| tensor.statistics()));

    let graph = constant("sound", &pair()).raw(constant("w", &bytes));
    let model = load(Format::TfGraph, &graph).unwrap();
    model.tensor("sound").unwrap();
    fault.of("w").moved(graph.len() - bytes.len()).check(verify(Ok(model)));
}

/// Two floats, not yet stored. It takes 8 bytes.
fn pair() -> Wire {
    tensor(DT_FLOAT, &[2])
}

refusals! { check:
    field_number_zero: pair().raw([0, 0]) => malformed("number 0").at(8);
    wire_type_six: pair().tag(9, 6) => malformed("wire type 6").at(8);
    tag_of_six_bytes: pair().raw(b"\x98\x80\x80\x80\x80\0\0") => malformed("than 5 bytes").at(8);
    length_of_six_bytes: pair().raw(b"\x22\x80\x80\x80\x80\x80\0") => malformed("than 5").at(9);
    varint_of_eleven_bytes: pair().tag(3, 0).raw([0x80; 10]).raw([0]) => malformed("than 10").at(9);
    end_inside_a_varint: pair().tag(3, 0).raw([0x80]) => malformed("inside a varint").at(9);
    end_inside_a_float: pair().tag(FLOAT_VAL, 5).raw([0; 3]) => malformed("needs 4 bytes").at(9);
    length_past_the_end: pair().open(TENSOR_CONTENT, 1 << 31) => malformed("only 0 are").at(9);
    group_never_closed: pair().tag(3, 3).int(1, 1) => malformed("never closed").at(9);
    group_never_opened: pair().tag(3, 4) => malformed("not open").at(8);
    group_closed_as_another: pair().tag(3, 3).tag(4, 4) => malformed("not open").at(9);

    no_dtype: message().bytes(2, shape(&[0])) => malformed("no dtype").at(0);
    reference_dtype: tensor(101, &[]) => malformed("reference type").at(0);
    unknown_dtype: tensor(77, &[]) => fault(ErrorKind::Unsupported, "dtype 77").at(0);
    negative_dimension: tensor(DT_FLOAT, &[2, -1]) => malformed("dimension of -1").at(0);
    overflow_before_a_zero: tensor(DT_FLOAT, &[1 << 40, 1 << 40, 0]) => malformed("too many").at(0);
    dimension_name_not_utf8: pair().raw(message().bytes(2, b"a\xff").inside(&[2, 2]))
        => malformed("not UTF-8").at(15);

    content_too_short: pair().bytes(TENSOR_CONTENT, [0; 4]) => malformed("4 are stored").at(10);
    content_too_long: pair().bytes(TENSOR_CONTENT, [0; 12]) => malformed("12 are stored").at(10);
    byte_size_that_wraps: tensor(DT_FLOAT, &[(1 << 62) + 1]).bytes(TENSOR_CONTENT, [0; 4])
        => malformed("4 are stored").at(18);
    bool_of_two: tensor(DT_BOOL, &[2]).bytes(TENSOR_CONTENT, [1, 2]) => malformed("bool").at(11);
    strings_too_short: tensor(DT_STRING, &[2]).bytes(TENSOR_CONTENT, b"\x01\x02ab")
        => malformed("call for 3").at(12);
    strings_too_long: tensor(DT_STRING, &[1]).bytes(TENSOR_CONTENT, b"\x01ab")
        => malformed("call for 1").at(11);
    more_strings_than_lengths: tensor(DT_STRING, &[1 << 40]).bytes(TENSOR_CONTENT, [0])
        => malformed("inside a varint").at(16);

    run_of_part_of_a_float: pair().bytes(FLOAT_VAL, [0; 7]) => malformed("7 bytes").at(10);
    run_that_ends_inside_a_varint: tensor(DT_INT64, &[2]).bytes(INT64_VAL, [1, 0x80])
        => malformed("inside a varint").at(11);
    run_with_a_varint_of_eleven_bytes:
        tensor(DT_INT64, &[2]).bytes(INT64_VAL, message().raw([1]).raw([0x80; 10]).raw([0]))
        => malformed("than 10").at(11);
    broken_run_in_an_unused_field: pair().bytes(INT64_VAL, [0x80]) => malformed("varint").at(10);
    broken_tensor_in_a_variant: tensor(DT_VARIANT, &[1]).raw(message().raw([0]).inside(&[15, 3]))
        => malformed("number 0").at(12);
}

#[test]
fn an_entry_without_a_valid_dtype_or_shape_still_lists() {
    let model = load(Format::TfGraph, &constant("w", &tensor(77, &[-1]))).unwrap();
    let entry = model.entry("w").unwrap();
    assert_eq!((entry.dtype(), entry.shape()), (DType::Unknown, &[][..]));
}

#[test]
fn a_truncated_graph_is_refused_at_the_node_that_is_cut() {
    let node = constant("w", &pair());
    let graph = node.repeat(2);
    malformed("truncated")
        .at(node.len() + 1)
        .check(load(Format::TfGraph, &graph[..graph.len() - 1]));
}

#[test]
fn a_name_cannot_control_the_terminal_through_an_error() {
    let model = load(Format::TfGraph, &constant("\x1b[2J\n\u{202e}", &message()));
    let text = verify(model).unwrap_err().to_string();
    assert!(text.contains(r"\u{1b}[2J\n\u{202e}"), "{text:?}");
}
