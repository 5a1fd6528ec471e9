//! Models that are only ever audited. Nothing runs them, and their paths lead nowhere.

mod folders;
mod keras;
mod ops;
mod paths;
mod unused;

use tensorwire::jobs::Cause;
use tensorwire::jobs::audit::{NoteKind, Report, audit};
use tensorwire::{Format, Model, Options};
use tensorwire_testing::testdata::{cases, path};
use tensorwire_testing::wire::{Wire, message, tf};

fn open(format: Format, bytes: Wire) -> Model {
    Options::new().format(format).load(bytes.0).unwrap()
}

/// `kind op scope:node paths` for each finding of a model that can be read.
#[track_caller]
fn findings(model: &Model) -> Vec<String> {
    let report = audit(model);
    assert!(report.errors.is_empty(), "{:?}", report.errors);
    assert_eq!(report.is_ok(&[]), report.findings.is_empty());
    let lines = report.findings.iter().map(|it| {
        let [op, node] = [&it.op, &it.node].map(|text| text.as_deref().unwrap_or("-"));
        format!("{} {op} {}:{node} {}", it.kind, it.scope, it.paths.join(",")).trim_end().to_owned()
    });
    lines.collect()
}

fn noted(report: &Report, kind: NoteKind) -> Vec<&str> {
    let notes = report.notes.iter().filter(|note| note.kind == kind);
    notes.flat_map(|note| &note.names).map(String::as_str).collect()
}

/// A `NodeDef`.
fn node(name: &str, op: &str, inputs: &[&str]) -> Wire {
    message().bytes(1, name).bytes(2, op).each(3, inputs)
}

/// One entry of a map of a node or function, to be appended to it.
fn entry(number: u32, key: &str, value: Wire) -> Wire {
    message().bytes(1, key).bytes(2, value).inside(&[number])
}

fn attr(key: &str, value: Wire) -> Wire {
    entry(5, key, value)
}

fn func(key: &str, name: &str) -> Wire {
    attr(key, message().bytes(1, name).inside(&[10]))
}

/// A `Const` node with one string.
fn text(name: &str, text: &str) -> Wire {
    let tensor = tf::tensor(tf::DT_STRING, &[]).bytes(tf::STRING_VAL, text);
    node(name, "Const", &[]).raw(attr("value", tensor.inside(&[8])))
}

/// A `GraphDef`.
fn graph(nodes: impl IntoIterator<Item = Wire>) -> Wire {
    message().each(1, nodes)
}

/// A `GraphDef` with one function. Joined graphs merge.
fn function(name: &str, parameters: &[&str], nodes: impl IntoIterator<Item = Wire>) -> Wire {
    let parameters = parameters.iter().map(|name| message().bytes(1, name));
    message().bytes(1, message().bytes(1, name).each(2, parameters)).each(3, nodes).inside(&[2, 1])
}

fn saved_model(meta_graphs: impl IntoIterator<Item = Wire>) -> Wire {
    let tagged = |meta: Wire| message().bytes(4, "serve").inside(&[1]).raw(meta);
    message().int(1, 1).each(2, meta_graphs.into_iter().map(tagged))
}

#[test]
fn ordinary_models_have_no_finding() {
    let exports = ["audit/table", "audit/table_v1"].map(|name| (name, Options::new()));
    for (name, options) in cases().map(|case| (case.name, case.options())).chain(exports) {
        for model in [options.open(path(name)), options.read(path(name))] {
            let found = findings(&model.unwrap());
            // Some of the ONNX models have made-up ops, in a domain of their own.
            assert!(
                found.iter().all(|line| line.starts_with("unknown_op test.")),
                "{name}: {found:?}"
            );
        }
    }
}

#[test]
fn a_graph_that_cannot_be_read_is_never_ok() {
    let op_is_no_text = message().bytes(2, b"\xff");
    let broken_list =
        node("n", "NoOp", &[]).raw(attr("a", message().bytes(3, [0x80]).inside(&[1])));
    let broken_signature = message().bytes(5, b"\x12\x05x");
    let broken_debug_info = message().bytes(5, b"\x0a\x05x").inside(&[2]);
    for meta in [
        graph([op_is_no_text]).inside(&[2]),
        graph([broken_list]).inside(&[2]),
        broken_signature,
        broken_debug_info,
    ] {
        let report = audit(&open(Format::TfSavedModel, saved_model([meta])));
        assert!(!report.errors.is_empty() && !report.is_ok(tensorwire::jobs::audit::Kind::ALL));
    }
}

#[test]
fn a_flood_of_findings_is_counted() {
    let report = audit(&open(Format::TfGraph, graph(vec![node("n", "PyFunc", &[]); 1500])));
    assert_eq!((report.findings.len(), report.counts.values().sum::<u64>()), (1000, 1500));
}

#[test]
fn a_file_that_is_not_read_as_its_name_says_is_never_ok() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("model.onnx");
    std::fs::copy(path("tf/frozen.pb"), &file).unwrap();
    let report = audit(&Model::open(&file).unwrap());
    let [Cause { error, .. }] = &report.errors[..] else { panic!("{report:?}") };
    assert_eq!(error.kind(), tensorwire::ErrorKind::UnknownFormat);
    assert!(error.to_string().ends_with("its name says onnx, but it was read as tf-graph"));
}
