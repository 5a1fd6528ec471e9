//! Nodes, scopes, and who uses what.

use tensorwire::graph::{AttributeValue, Graph};
use tensorwire::{Entry, ErrorKind, Format, Limit, Limits, Model, Options};
use tensorwire_testing::graph::{check, listing, node};
use tensorwire_testing::testdata::{cases, path};
use tensorwire_testing::wire::{Wire, message, onnx, tf};

fn open(format: Format, bytes: Wire) -> Model {
    Options::new().format(format).load(bytes.0).unwrap()
}

fn graph(model: &Model) -> Graph<'_> {
    check(model);
    model.graph().unwrap().unwrap()
}

/// `scope:name` of each node that uses the entry.
fn users(graph: &Graph<'_>, entry: Entry<'_>) -> Vec<String> {
    let users = graph.users(entry).into_iter();
    users.map(|node| format!("{}:{}", node.scope().name(), node.name())).collect()
}

fn first_line(model: &Model) -> String {
    node(graph(model).node(0).unwrap()).unwrap()
}

/// A `NodeProto` that is named after its output.
fn onnx_node(op: &str, inputs: &[&str], output: &str) -> Wire {
    message().each(1, inputs).bytes(2, output).bytes(3, output).bytes(4, op)
}

fn weight(name: &str) -> Wire {
    onnx::integers(name, &[1], &[7]).inside(&[onnx::INITIALIZER])
}

fn onnx_model(graph: Wire) -> Wire {
    onnx::header().bytes(onnx::GRAPH, graph)
}

fn tf_node(name: &str, op: &str, inputs: &[&str]) -> Wire {
    message().bytes(1, name).bytes(2, op).each(3, inputs)
}

fn tf_attr(key: &str, values: impl IntoIterator<Item = Wire>) -> Wire {
    message().bytes(1, key).each(2, values).inside(&[5])
}

#[test]
fn every_graph_is_as_the_references_parse_it() {
    let expected = std::fs::read_to_string(path("nodes/expected.txt")).unwrap();
    let blocks: Vec<_> = expected.split("\n\n").filter_map(|b| b.split_once('\n')).collect();
    for (name, scopes) in &blocks {
        let model = Model::read(path(name)).unwrap();
        let found = listing(&graph(&model)).unwrap();
        found.lines().zip(scopes.lines()).for_each(|(a, b)| assert_eq!(a, b, "{name}"));
        assert_eq!(found.lines().count(), scopes.lines().count(), "{name}");
    }
    for case in cases().filter(|case| !case.name.starts_with("written/")) {
        let model = case.options().read(path(case.name)).unwrap();
        let is_listed = blocks.iter().any(|&(name, _)| name == case.name);
        assert_eq!(model.graph().unwrap().is_some(), is_listed, "{}", case.name);
    }
}

#[test]
fn every_tensor_of_a_graph_is_a_value_or_has_a_user() {
    for name in ["onnx/scopes.onnx", "onnx/constants.onnx", "onnx/sparse.onnx", "tf/frozen.pb"] {
        let model = Model::read(path(name)).unwrap();
        let graph = graph(&model);
        for entry in model.entries() {
            let values: Vec<_> = graph.values_of(entry).map(|value| value.name()).collect();
            assert!(values == [entry.name()] || graph.users(entry).len() == 1, "{entry:?}");
        }
    }
}

#[test]
fn a_name_means_the_nearest_definition() {
    let branch = |name: &str, graph: Wire| message().bytes(1, name).bytes(6, graph);
    let shadowing = weight("w").bytes(1, onnx_node("Neg", &["w"], "inner"));
    let capturing = message().bytes(1, onnx_node("Add", &["w", "w"], "outer"));
    let choice = onnx_node("If", &["flag"], "y")
        .bytes(5, branch("then_branch", shadowing))
        .bytes(5, branch("else_branch", capturing));
    let function = message().bytes(1, "F").bytes(7, onnx_node("Neg", &["w"], "apart"));
    let model = open(Format::Onnx, onnx_model(weight("w").bytes(1, choice)).bytes(25, function));
    let found: Vec<_> = model.entries().map(|entry| users(&graph(&model), entry)).collect();
    assert_eq!(found, [["y.else_branch:outer"], ["y.then_branch:inner"]]);
}

#[test]
fn a_call_picks_the_function_by_domain_name_and_overload() {
    let function = |domain: &str, overload: &str, node: &str| {
        let head = message().bytes(1, "F").bytes(10, domain).bytes(13, overload);
        head.each(4, ["a", "b"]).bytes(7, onnx_node("Neg", &["b"], node))
    };
    let call = onnx_node("F", &["x", "w"], "call").bytes(7, "two").bytes(8, "v2");
    let functions =
        [function("one", "v2", "p"), function("two", "v2", "q"), function("two", "", "r")];
    let model = open(Format::Onnx, onnx_model(weight("w").bytes(1, call)).each(25, functions));
    let graph = graph(&model);
    let users = graph.users(model.entry("w").unwrap());
    assert_eq!(users.iter().map(|node| node.name()).collect::<Vec<_>>(), ["call", "q"]);
    assert_eq!(graph.ops(), [("Neg".into(), 3), ("two.F".into(), 1)].into());
}

#[test]
fn names_that_are_not_text_stay_apart() {
    let user = message().bytes(1, b"\xfe").bytes(4, b"Op\xff");
    let weights = [b"\xfe", b"\xff"].map(|name| onnx::tensor(name, onnx::FLOAT, &[0]));
    let model = open(Format::Onnx, onnx_model(message().each(5, weights).bytes(1, user)));
    let graph = graph(&model);
    assert_eq!(model.entries().map(|e| graph.users(e).len()).collect::<Vec<_>>(), [1, 0]);
    assert_eq!(graph.node(0).unwrap().op(), "Op\u{fffd}");
}

#[test]
fn onnx_fields_replace_merge_and_concatenate() {
    let ints = message().int(8, 1).bytes(8, message().varint(2).varint(3)).int(8, -4).bytes(1, "n");
    let int = message().bytes(1, "old").int(3, 1).int(3, 2).bytes(1, "i").int(20, 2).int(20, 99);
    let part = |name: &str| message().bytes(1, onnx_node("Neg", &[], name));
    let body = message().bytes(6, part("a")).bytes(1, "body").bytes(6, part("b"));
    let node = message().each(5, [ints, int, body]).bytes(4, "Old").bytes(7, "ai.onnx");
    let node = node.raw(onnx_node("Loop", &[], "y"));
    let model = onnx_model(message().bytes(1, node)).bytes(onnx::GRAPH, part("c"));
    let expected = "Main <> <> [] -> []\n  :Loop y [] [y] n=[1,2,3,-4] i=2 body=graph\n  :Neg c [] [c]\n\
        Subgraph <y.body> <> [] -> []\n  :Neg a [] [a]\n  :Neg b [] [b]";
    assert_eq!(listing(&graph(&open(Format::Onnx, model))).unwrap(), expected);
}

#[test]
fn tensorflow_maps_replace_and_oneofs_discard() {
    let list = |int| message().int(3, int).inside(&[1]);
    let node = tf_node("n", "Op", &[])
        .raw(tf_attr("replaced", [list(1)]))
        .raw(tf_attr("merged", [list(1), list(2)]))
        .raw(tf_attr("discarded", [list(1).int(5, 1), list(2)]))
        .raw(tf_attr("replaced", [message().int(3, 5)]));
    let line = first_line(&open(Format::TfGraph, node.inside(&[1])));
    assert_eq!(line, "  :Op n [] [n] discarded=[2] merged=[1,2] replaced=5");
}

#[test]
fn each_meta_graph_has_its_own_functions() {
    let meta = |user: &str| {
        let signature = message().bytes(1, "f").bytes(2, message().bytes(1, "a"));
        let function = message().bytes(1, signature).bytes(3, tf_node(user, "Neg", &["a"]));
        let branch = tf_attr("then_branch", [message().bytes(1, "f").inside(&[10])]);
        let nodes =
            [tf_node("if", "If", &["x", "c:0"]).raw(branch), tf_node("later", "NoOp", &["^c"])];
        let constant = tf::constant("c", &tf::tensor(tf::DT_FLOAT, &[]));
        constant.each(1, nodes).raw(function.inside(&[2, 1])).inside(&[2])
    };
    let model = open(Format::TfSavedModel, message().int(1, 1).each(2, [meta("p"), meta("q")]));
    let found: Vec<_> = model.entries().map(|entry| users(&graph(&model), entry)).collect();
    let expected =
        [["meta_graphs[0]:if", "meta_graphs[0]/f:p"], ["meta_graphs[1]:if", "meta_graphs[1]/f:q"]];
    assert_eq!(found, expected);
}

#[test]
fn the_saver_tells_which_nodes_use_a_variable() {
    for (name, key, variable) in [
        ("tf/saved_model", "kernel/.ATTRIBUTES/VARIABLE_VALUE", "dense/kernel"),
        ("tf/saved_model_v1", "weights", "weights"),
    ] {
        let model = Model::read(path(name)).unwrap();
        let (graph, entry) = (graph(&model), model.entries().rfind(|e| e.name() == key).unwrap());
        assert_eq!(graph.values_of(entry).map(|v| v.name()).collect::<Vec<_>>(), [variable]);
        let users = graph.users(entry);
        let mut readers = users.iter().flat_map(|node| node.outputs()).flat_map(|v| v.uses());
        assert!(readers.any(|(node, _)| node.op().ends_with("MatMul")), "{users:?}");
    }
}

#[test]
fn a_function_that_calls_itself_ends() {
    let function = message().bytes(1, "F").bytes(4, "a").bytes(7, onnx_node("F", &["a"], "again"));
    let main = weight("w").bytes(1, onnx_node("F", &["w"], "call"));
    let model = open(Format::Onnx, onnx_model(main).bytes(25, function));
    assert_eq!(users(&graph(&model), model.get(0).unwrap()), [":call", "F:again"]);
}

#[test]
fn damage_that_opening_skips_is_an_error_with_its_place() {
    let model = open(Format::TfGraph, message().bytes(2, b"Op\xff").inside(&[1]));
    let error = model.graph().unwrap_err();
    assert_eq!((error.field(), error.offset()), (Some("NodeDef"), Some(6)));

    let model = open(Format::Onnx, onnx_model(message().bytes(11, b"\x0a\x05x")));
    assert_eq!(model.graph().unwrap_err().field(), Some("ValueInfoProto"));

    let node = message().bytes(5, message().bytes(1, "scales").bytes(7, [0; 5]));
    let model = open(Format::Onnx, onnx::model(onnx::NODE, [node]));
    let graph = graph(&model);
    let value = graph.node(0).unwrap().attribute("scales").unwrap().value();
    assert_eq!(value.unwrap_err().kind(), ErrorKind::Malformed);
}

#[test]
fn the_memory_limit_bounds_nodes_and_lists() {
    let options = Options::new().limits(Limits::new().with(Limit::Memory, 1 << 16));
    let model = options.load(onnx::model(onnx::NODE, vec![message(); 10_000]).0).unwrap();
    assert_eq!(model.graph().unwrap_err().kind(), ErrorKind::Limit(Limit::Memory));

    let node = message().bytes(5, message().bytes(8, [0; 10_000]));
    let bytes = onnx::model(onnx::NODE, [node]).0;
    let length = |model: Model| match graph(&model).node(0).unwrap().attribute("").unwrap().value()
    {
        Ok(AttributeValue::Ints(ints)) => Ok(ints.len()),
        other => Err(other.unwrap_err().kind()),
    };
    assert_eq!(length(Model::from_bytes(bytes.clone()).unwrap()), Ok(10_000));
    assert_eq!(length(options.load(bytes).unwrap()), Err(ErrorKind::Limit(Limit::Memory)));
}
