//! The batch parser, against `tf.io.parse_example`.

use std::fs;

use serde_json::{Value, json};
use tensorwire::tf::{Column, ExampleParser, FeatureSpec, FeatureValues, Records};
use tensorwire::{DType, ErrorKind};
use tensorwire_testing::records::file_of;
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::message;
use tensorwire_testing::wire::tf::record;

use super::read;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn from_hex(text: &Value) -> Vec<u8> {
    let text = text.as_str().unwrap();
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

fn parser(name: &str, spec: &Value) -> ExampleParser {
    let dtype: DType = spec["dtype"].as_str().unwrap().parse().unwrap();
    let Some(shape) = spec["shape"].as_array() else {
        return ExampleParser::new([FeatureSpec::ragged(name, dtype)]).unwrap();
    };
    let fixed =
        FeatureSpec::fixed(name, dtype, &Vec::from_iter(shape.iter().flat_map(Value::as_u64)));
    let feature = match &spec["default"][0] {
        Value::Null => fixed,
        text @ Value::String(_) => fixed.with_default(FeatureValues::Bytes(vec![&from_hex(text)])),
        number if dtype == DType::I64 => {
            fixed.with_default(FeatureValues::Int64(vec![number.as_i64().unwrap()]))
        }
        number => fixed.with_default(FeatureValues::Float(vec![number.as_f64().unwrap() as f32])),
    };
    ExampleParser::new([feature]).unwrap()
}

fn as_json(columns: Vec<Column<'_>>) -> Value {
    let hex = |bytes: &&[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let values = match &columns[0].values {
        FeatureValues::Int64(values) => json!(values),
        FeatureValues::Float(values) => json!(values),
        FeatureValues::Bytes(values) => json!(Vec::from_iter(values.iter().map(hex))),
    };
    Value::from_iter([values].into_iter().chain(columns[0].row_splits.iter().map(|it| json!(it))))
}

#[test]
fn every_form_of_a_feature_gets_the_answer_of_tensorflow() {
    let (text, mut parsers, mut count) =
        (fs::read_to_string(path("records/batches.jsonl")).unwrap(), Vec::new(), 0);
    for line in text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        if let Some(name) = line["name"].as_str() {
            parsers = list(&line["specs"]).iter().map(|spec| parser(name, spec)).collect();
            continue;
        }
        let file = match line[1].as_array() {
            Some(records) => records.iter().flat_map(|hex| record(&from_hex(hex)).0).collect(),
            None => read(line[0].as_str().unwrap()),
        };
        let found =
            parsers.iter().map(|it| it.parse(Records::new(&file)).map_or(Value::Null, as_json));
        assert_eq!(Value::from_iter(found), line[2], "{line}");
        count += 1;
    }
    assert!(count > 80);
}

#[test]
fn long_runs_of_every_width_of_varint_are_decoded() {
    let parser = ExampleParser::new([
        FeatureSpec::ragged("r", DType::I64),
        FeatureSpec::fixed("f", DType::I64, &[700]),
    ])
    .unwrap();
    let values = Vec::from_iter((0..700).map(|i| -77_i64.rotate_left(i) >> (i % 64)));
    let example = |len: usize| {
        let entry = |name, values: &[i64]| {
            let run = values.iter().fold(message(), |run, &value| run.varint(value as u64));
            message().bytes(1, name).bytes(2, run.inside(&[3, 1]))
        };
        message().each(1, [entry("f", &values), entry("r", &values[..len])]).inside(&[1])
    };
    let file = file_of(&[example(699), example(0), example(30)]);
    let [ragged, fixed] = &parser.parse(Records::new(&file)).unwrap()[..] else {
        panic!("two columns")
    };
    assert_eq!(ragged.values, FeatureValues::Int64([&values[..699], &values[..30]].concat()));
    assert_eq!(
        (ragged.row_splits.as_deref(), &ragged.shape[..]),
        (Some(&[0, 699, 699, 729][..]), &[729][..])
    );
    assert_eq!(
        (&fixed.values, &fixed.shape[..]),
        (&FeatureValues::Int64(values.repeat(3)), &[3, 700][..])
    );
    for len in [699, 701] {
        let other = ExampleParser::new([FeatureSpec::fixed("f", DType::I64, &[len])]).unwrap();
        assert!(
            other.parse(Records::new(&file)).unwrap_err().to_string().contains("has 700 values")
        );
    }
}

#[test]
fn an_error_names_the_record_in_its_file_and_the_feature() {
    let mut file = read("records/examples.tfrecord");
    let refusal = |file: &[u8], spec| {
        let mut records = Records::new(file);
        records.next_batch(2);
        let error = ExampleParser::new([spec]).unwrap().parse(records).unwrap_err();
        (error.kind(), error.record(), error.tensor().map(String::from))
    };
    let of = |kind, name: &str| (kind, Some(2), Some(name.into()));
    assert_eq!(
        refusal(&file, FeatureSpec::fixed("weight", DType::F32, &[])),
        of(ErrorKind::NotFound, "weight")
    );
    assert_eq!(
        refusal(&file, FeatureSpec::ragged("ids", DType::F32)),
        of(ErrorKind::Mismatch, "ids")
    );
    assert_eq!(
        refusal(&file, FeatureSpec::fixed("point", DType::F32, &[5])),
        of(ErrorKind::Mismatch, "point")
    );
    *file.last_mut().unwrap() ^= 1;
    assert_eq!(
        refusal(&file, FeatureSpec::ragged("ids", DType::I64)),
        (ErrorKind::Checksum, Some(3), None)
    );
}

#[test]
fn a_spec_that_cannot_be_met_is_refused() {
    let (fixed, ones) =
        (|dtype| FeatureSpec::fixed("x", dtype, &[3]), |len| FeatureValues::Int64(vec![1; len]));
    for (specs, words) in [
        (vec![fixed(DType::I32)], "not int32"),
        (vec![fixed(DType::I64), fixed(DType::F32)], "twice"),
        (vec![fixed(DType::F32).with_default(ones(3))], "the default is int64"),
        (vec![fixed(DType::I64).with_default(ones(2))], "has 2 values"),
        (vec![FeatureSpec::ragged("x", DType::I64).with_default(ones(1))], "ragged"),
        (vec![FeatureSpec::fixed("x", DType::I64, &[1 << 40, 1 << 40])], "too many"),
    ] {
        let error = ExampleParser::new(specs).unwrap_err();
        assert!(error.tensor() == Some("x") && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_feature_list_is_not_taken_for_a_missing_feature() {
    let ints = || message().varint(7).inside(&[3, 1]);
    let entry = |name, value| message().bytes(1, name).bytes(2, value);
    let lists = message().each(1, ["frames", "id"].map(|name| entry(name, ints().inside(&[1]))));
    let file = file_of(&[entry("id", ints()).inside(&[1, 1]).bytes(2, lists)]);
    let fixed = |name| FeatureSpec::fixed(name, DType::I64, &[]);
    let with_default = fixed("frames").with_default(FeatureValues::Int64(vec![0]));
    for spec in [fixed("frames"), with_default, FeatureSpec::ragged("frames", DType::I64)] {
        let error = ExampleParser::new([spec]).unwrap().parse(Records::new(&file)).unwrap_err();
        assert!(error.tensor() == Some("frames") && error.to_string().contains("feature list"));
    }
    let context = ExampleParser::new([fixed("id")]).unwrap();
    assert_eq!(
        context.parse(Records::new(&file)).unwrap()[0].values,
        FeatureValues::Int64(vec![7])
    );
}
