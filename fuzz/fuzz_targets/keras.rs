//! Any text as Keras's description of a layer. Nothing before a Lambda layer can hide it from `audit`.

#![no_main]

use tensorwire::jobs::audit::{Kind, Report, audit};
use tensorwire::{Format, Options};
use tensorwire_testing::{files::Files, wire::message};

const LAMBDA: &[u8] = br#"{"class_name": "Lambda", "config": {"name": "double"}}"#;

fn audited(json: &[u8]) -> Report {
    let root = ("saved_model.pb".into(), message().int(1, 1).bytes(2, message()).0);
    let metadata = ("keras_metadata.pb".into(), message().bytes(5, json).inside(&[1]).0);
    let model = Files(vec![root, metadata]).open(&Options::new().format(Format::TfSavedModel));
    audit(&model.unwrap())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::json(&audited(input));
    if serde_json::from_slice::<serde_json::Value>(input).is_ok() {
        let report = audited(&[b"[", input, b",", LAMBDA, b"]"].concat());
        assert!(report.counts.contains_key(&Kind::Code));
    }
});
