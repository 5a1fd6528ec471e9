//! Text format. The expected text is what protobuf's Python package prints, unless noted.

use tensorwire::{Message, RawFields, onnx, tf};

use super::{field, message, nest, number};

#[track_caller]
fn assert_text<'a, M: Message<'a>>(bytes: &'a [u8], expected: &str) {
    let text = M::decode(bytes).unwrap().to_text();
    assert_eq!(Vec::from_iter(text.lines().map(str::trim_start)).join(" "), expected);
}

#[test]
fn every_value_field_of_a_tensorflow_tensor_has_its_name() {
    let (float, double) = (0.1f32.to_le_bytes(), (-2.0f64).to_le_bytes());
    let varints = [3, 7, 10, 11, 13, 16, 17].map(|tag| number(tag, u64::MAX)).concat();
    let bytes = [4, 8, 18].map(|tag| field(tag, "a")).concat();
    let floats = [field(5, float), field(9, float), field(6, double), field(12, double)].concat();
    assert_text::<tf::TensorProto>(
        &[varints, bytes, floats].concat(),
        "version_number: -1 tensor_content: \"a\" float_val: 0.1 double_val: -2.0 int_val: -1 \
         string_val: \"a\" scomplex_val: 0.1 int64_val: -1 bool_val: true dcomplex_val: -2.0 \
         half_val: -1 uint32_val: 4294967295 uint64_val: 18446744073709551615 float8_val: \"a\"",
    );
}

#[test]
fn floats_that_are_no_numbers() {
    let floats = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0].map(f32::to_le_bytes).concat();
    let expected = "float_val: nan float_val: inf float_val: -inf float_val: -0.0";
    assert_text::<tf::TensorProto>(&field(5, floats), expected);
}

#[test]
fn enums_print_by_name_if_they_have_one() {
    for (value, text) in
        [(19, "DT_HALF"), (134, "DT_FLOAT8_E8M0FNU_REF"), (100, "100"), (135, "135")]
    {
        assert_text::<tf::TensorProto>(&number(1, value), &format!("dtype: {text}"));
    }
    assert_text::<tf::TypeSpecProto>(&number(1, 3), "type_spec_class: RAGGED_TENSOR_SPEC");
    let tensor = [number(2, 1), number(14, 1)].concat();
    assert_text::<onnx::TensorProto>(&tensor, "data_type: 1 data_location: EXTERNAL");
}

#[test]
fn maps_and_oneofs() {
    let info = message(2, &[nest(&[4, 1], b"v"), number(2, 9)]);
    assert_text::<tf::SignatureDef>(
        &message(2, &[field(1, "y"), info]),
        "outputs { key: \"y\" value { dtype: DT_INT64 coo_sparse { values_tensor_name: \"v\" } } }",
    );
    assert_text::<onnx::ValueInfoProto>(
        &nest(&[2, 5], &[number(1, 7), nest(&[2, 1, 2, 1, 2], b"N")].concat()),
        "type { map_type { key_type: 7 value_type { tensor_type { shape { dim { \
         dim_param: \"N\" } } } } } }",
    );
}

#[test]
fn bytes_are_ascii_and_strings_keep_their_letters() {
    let text = "é\"'\\\n\r\t\x1b";
    assert_text::<tf::VariantTensorDataProto>(
        &[field(1, text), field(2, text)].concat(),
        r#"type_name: "é\"\'\\\n\r\t\033" metadata: "\303\251\"\'\\\n\r\t\033""#,
    );
}

/// Python prints these as they are.
#[test]
fn nothing_in_a_string_can_steer_a_terminal() {
    assert_text::<tf::Dim>(&field(2, "\u{9b}\u{202e}"), r#"name: "\302\233\342\200\256""#);
    assert_text::<RawFields>(&field(2, "\u{9b}\u{202e}"), r#"2: "\302\233\342\200\256""#);
}

#[test]
fn unknown_fields_print_by_number() {
    let fixed = b"\x15\x01\x00\x00\x00\x19\x02\x00\x00\x00\x00\x00\x00\x00".to_vec();
    let groups = b"\x23\x2b\x08\x05\x2c\x24".to_vec();
    assert_text::<RawFields>(
        &[number(1, 7), fixed, groups, nest(&[6, 1], b"name"), field(7, b"\xff\x00")].concat(),
        r#"1: 7 2: 1 3: 2 4 { 5 { 1: 5 } } 6 { 1: "name" } 7: "\377\000""#,
    );
}

/// Python prints this one as a message.
#[test]
fn plain_text_that_happens_to_parse_stays_text() {
    assert_text::<RawFields>(&field(1, "hi"), r#"1: "hi""#);
}
