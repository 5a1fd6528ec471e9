//! What a model says about itself.

use tensorwire::tf::{Encoding, PredictRequestWriter, VersionChoice};
use tensorwire::{ErrorKind, Format, Limit, Limits, Model, Options};

use super::{field, message, nest, number};

fn load(format: Format, fields: &[Vec<u8>]) -> Model {
    Options::new().format(format).load(fields.concat()).unwrap()
}

#[test]
fn an_onnx_model_whose_graph_comes_in_two_pieces() {
    let strings = [field(2, b"tool\xff"), field(3, "1.0"), field(4, "org"), field(6, "doc")];
    let model = load(
        Format::Onnx,
        &[
            number(1, 9),
            strings.concat(),
            number(5, 4),
            message(7, &[field(2, "main"), nest(&[11, 1], b"a"), nest(&[12, 1], b"y")]),
            message(7, &[nest(&[11, 1], b"b"), nest(&[13, 1], b"hidden")]),
            message(8, &[number(2, 17)]),
            message(14, &[field(1, "key"), field(2, "value")]),
        ],
    );
    let info = model.onnx_info().unwrap().unwrap();
    assert_eq!((info.ir_version, info.model_version, info.opsets[0].version), (9, 4, Some(17)));
    let strings =
        [info.producer_name, info.producer_version, info.domain, info.doc_string, info.graph_name];
    assert_eq!(strings, ["tool\u{fffd}", "1.0", "org", "doc", "main"]);
    assert_eq!(info.metadata[0].value.as_deref(), Some("value"));
    let names = [info.inputs, info.outputs, info.value_infos]
        .map(|values| Vec::from_iter(values.into_iter().map(|value| value.name.unwrap())));
    assert_eq!(names, [&["a", "b"][..], &["y"], &["hidden"]]);
    assert!(model.meta_graphs().unwrap().is_empty());
    assert!(model.model_spec().unwrap().is_none());
}

fn meta_graph(tag: &str) -> Vec<u8> {
    let input = message(1, &[field(1, "x"), nest(&[2, 1], b"x:0")]);
    let fields = [
        message(1, &[field(4, tag), field(4, "gpu"), field(5, "2.0"), field(6, "abc")]),
        nest(&[2, 4], &[number(1, 27), number(2, 12)].concat()),
        message(5, &[field(1, "run"), field(2, input)]),
    ];
    fields.concat()
}

#[test]
fn a_meta_graph_and_a_graph() {
    let model = load(Format::TfMetaGraph, &[meta_graph("serve")]);
    let [info] = &model.meta_graphs().unwrap()[..] else { panic!() };
    assert_eq!(info.tags, ["serve", "gpu"]);
    assert_eq!([&info.tensorflow_version, &info.tensorflow_git_version], ["2.0", "abc"]);
    assert_eq!((info.producer, info.min_consumer), (27, 12));
    assert_eq!(info.signatures["run"].inputs["x"].encoding, Some(Encoding::Name("x:0".into())));
    assert!(model.onnx_info().unwrap().is_none());

    let graph = load(Format::TfGraph, &[field(4, number(1, 27))]);
    assert_eq!(graph.meta_graphs().unwrap()[0].producer, 27);
}

#[test]
fn a_saved_model_has_each_of_its_meta_graphs() {
    let graphs = [number(1, 1), field(2, meta_graph("train")), field(2, meta_graph("serve"))];
    let model = load(Format::TfSavedModel, &graphs);
    let tags = model.meta_graphs().unwrap().into_iter().map(|info| info.tags[0].clone());
    assert_eq!(Vec::from_iter(tags), ["train", "serve"]);
}

#[test]
fn predict_messages_have_a_model_spec() {
    let request = PredictRequestWriter::new("m").version_label("stable").to_vec();
    let request = load(Format::TfPredictRequest, &[request]);
    let spec = request.model_spec().unwrap().unwrap();
    assert_eq!(spec.version_choice, Some(VersionChoice::VersionLabel("stable".into())));
    let response = load(Format::TfPredictResponse, &[nest(&[2, 1], b"m")]);
    assert_eq!(response.model_spec().unwrap().unwrap().name, "m");
}

#[test]
fn damage_in_a_signature_has_its_offset() {
    let model = load(Format::TfMetaGraph, &[field(2, ""), nest(&[5, 2, 3], b"\xff")]);
    let error = model.meta_graphs().unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Malformed, Some(8)));
}

#[test]
fn a_description_obeys_the_models_limits() {
    let options = Options::new().limits(Limits::new().with(Limit::Memory, 1 << 20));
    let bytes = field(7, field(11, "").repeat(100_000));
    let error = options.format(Format::Onnx).load(bytes).unwrap().onnx_info().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Memory));
}
