//! Lambda layers, in the JSON that Keras 2 writes.

use tensorwire::jobs::audit::audit;
use tensorwire::{Format, Model, Options};
use tensorwire_testing::files::Files;
use tensorwire_testing::wire::message;

use super::{findings, saved_model};

const LAMBDA: &str = r#"{"name": "double", "class_name": "Lambda", "config": {"name": "double",
    "function": {"class_name": "__tuple__", "items": ["", null, null]}, "function_type": "lambda"}}"#;

fn with_metadata_file(contents: &[u8]) -> Model {
    let root = ("saved_model.pb".into(), saved_model([message()]).0);
    let files = Files(vec![root, ("keras_metadata.pb".into(), contents.into())]);
    files.open(&Options::new().format(Format::TfSavedModel)).unwrap()
}

/// A model for each of the two places that the JSON may be in.
fn described_by(jsons: &[&str]) -> [Model; 2] {
    let file = message().each(1, jsons.iter().map(|json| message().bytes(5, json)));
    let object = |json| message().bytes(1, "_tf_keras_layer").bytes(3, json).inside(&[4]);
    let objects = message().each(1, jsons.iter().map(object)).inside(&[7]);
    [with_metadata_file(&file), super::open(Format::TfSavedModel, saved_model([objects]))]
}

#[test]
fn a_lambda_layer_is_code_however_it_is_written() {
    let network = format!(r#"{{"class_name": "Functional", "config": {{"layers": [{LAMBDA}]}}}}"#);
    let deep = format!("{}{LAMBDA}{}", "[".repeat(500), "]".repeat(500));
    let escaped =
        r#"{"class\u005fname" : "L\u0061mbda", "max": NaN, "config": {"name": "double"}}"#;
    let subclass = LAMBDA.replace("\"Lambda\"", "\"Custom>Own\"");
    for jsons in
        [&[LAMBDA][..], &[&network], &[&network, LAMBDA], &[&deep], &[escaped], &[&subclass]]
    {
        for model in described_by(jsons) {
            assert_eq!(findings(&model), ["code Lambda :double"], "{jsons:?}");
        }
    }
}

#[test]
fn a_layer_that_names_a_function_with_effects_is_code() {
    let layer = |it| {
        format!(r#"{{"class_name": "TFOpLambda", "config": {{"name": "f", "function": "{it}"}}}}"#)
    };
    for symbol in ["io.write_file", "compat.v1.py_func", "raw_ops.ReadFile", "raw_ops.Abs"] {
        for model in described_by(&[&layer(symbol)]) {
            assert_eq!(findings(&model).len(), usize::from(symbol != "raw_ops.Abs"), "{symbol}");
        }
    }
}

#[test]
fn other_layers_are_not() {
    let op =
        r#"{"class_name": "TFOpLambda", "config": {"name": "Lambda", "function": "math.abs"}}"#;
    let quoted = r#"{"name": "\"class_name\": \"Lambda\"", "min": -Infinity}"#;
    for model in described_by(&[op, quoted, ""]) {
        assert_eq!(findings(&model), [""; 0]);
    }
}

#[test]
fn metadata_that_cannot_be_read_is_an_error() {
    let cut = with_metadata_file(b"\x0a\x7f");
    for model in described_by(&[r#"{"class_name": "#]).into_iter().chain([cut]) {
        assert_eq!(audit(&model).errors.len(), 1);
    }
}
