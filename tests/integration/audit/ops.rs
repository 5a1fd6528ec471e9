//! Each kind of op, in each place where one can hide.

use tensorwire::Format;
use tensorwire_testing::wire::{Wire, message, onnx};

use super::{attr, findings, func, function, graph, node, open, saved_model, text};

fn in_graph(graph: Wire) -> Vec<String> {
    findings(&open(Format::TfGraph, graph))
}

#[test]
fn ops_are_told_with_their_paths() {
    for (op, inputs, expected) in [
        ("ReadFile", &["p"][..], &["file_read ReadFile :n in.txt"][..]),
        ("TFRecordDataset", &["p"], &["file_read TFRecordDataset :n in.txt"]),
        ("ReaderReadV2", &[], &["file_read ReaderReadV2 :n"]),
        ("WriteFile", &["p", "address"], &["file_write WriteFile :n in.txt"]),
        ("CreateSummaryFileWriter", &["x", "p"], &["file_write CreateSummaryFileWriter :n in.txt"]),
        ("RpcClient", &["address"], &["network RpcClient :n 127.0.0.1:9"]),
        (
            "ReadFile",
            &["url"],
            &["file_read ReadFile :n http://127.0.0.1/", "network ReadFile :n http://127.0.0.1/"],
        ),
        ("PyFunc", &[], &["code PyFunc :n"]),
        ("PyFuncStateless", &[], &["code PyFuncStateless :n"]),
        ("EagerPyFunc", &[], &["code EagerPyFunc :n"]),
        ("DatasetFromGraph", &["p"], &["code DatasetFromGraph :n"]),
        ("XlaCallModule", &[], &["code XlaCallModule :n"]),
        ("Addons>Mish", &[], &["unknown_op Addons>Mish :n"]),
        ("CacheDataset", &["x", "empty"], &[]),
        ("CacheDataset", &["x", "x"], &["file_read CacheDataset :n", "file_write CacheDataset :n"]),
        ("MatMul", &["x", "x"], &[]),
    ] {
        let constants = [
            ("p", "in.txt"),
            ("empty", ""),
            ("address", "127.0.0.1:9"),
            ("url", "http://127.0.0.1/"),
        ];
        let nodes = [node("x", "Placeholder", &[]), node("n", op, inputs)];
        let found = in_graph(graph(constants.map(|(name, it)| text(name, it))).raw(graph(nodes)));
        assert_eq!(found, expected);
    }
}

#[test]
fn some_ops_are_harmless_until_an_attribute_names_a_target() {
    let string = |text: &str| message().bytes(2, text);
    let list = |texts: &[&str]| message().each(2, texts).inside(&[1]);
    let from_caller = message().bytes(9, "stream");
    let hidden_by_many = [&["memcbk://a"; 20][..], &["grpc://127.0.0.1:9"]].concat();
    for (op, key, value, expected) in [
        ("PrintV2", "output_stream", string("stderr"), None),
        (
            "PrintV2",
            "output_stream",
            string("file://log"),
            Some("file_write PrintV2 :n file://log"),
        ),
        ("PrintV2", "output_stream", from_caller, Some("file_write PrintV2 :n")),
        ("DebugIdentity", "debug_urls", list(&[]), None),
        (
            "DebugIdentity",
            "debug_urls",
            list(&["file://d"]),
            Some("file_write DebugIdentity :n file://d"),
        ),
        (
            "DebugIdentity",
            "debug_urls",
            list(&hidden_by_many),
            Some("network DebugIdentity :n memcbk://a,grpc://127.0.0.1:9"),
        ),
        ("DecodeProtoV2", "descriptor_source", string("local://"), None),
        (
            "DecodeProtoV2",
            "descriptor_source",
            string(&format!("bytes://{}", "x".repeat(9000))),
            None,
        ),
        (
            "DecodeProtoV2",
            "descriptor_source",
            string("d.pb"),
            Some("file_read DecodeProtoV2 :n d.pb"),
        ),
        ("FixedUnigramCandidateSampler", "vocab_file", string(""), None),
        (
            "ImmutableConst",
            "memory_region_name",
            string("m"),
            Some("file_read ImmutableConst :n m"),
        ),
    ] {
        let found = in_graph(graph([node("n", op, &[]).raw(attr(key, value))]));
        assert_eq!(found, Vec::from_iter(expected));
    }
}

#[test]
fn tensorflow_has_no_place_to_hide_a_node() {
    let write = || node("w", "WriteFile", &["a", "a"]);
    let call = |op: &str, key: &str, inputs: &[&str]| {
        let nodes = [text("p", "out"), node("call", op, inputs).raw(func(key, "f"))];
        in_graph(graph(nodes).raw(function("f", &["a"], [write()])))
    };
    assert_eq!(call("StatefulPartitionedCall", "f", &["p"]), ["file_write WriteFile f:w out"]);
    assert_eq!(call("If", "else_branch", &["flag", "p"]), ["file_write WriteFile f:w out"]);
    assert_eq!(call("While", "body", &["p"]), ["file_write WriteFile f:w out"]);
    assert_eq!(call("MapDataset", "f", &["p"]), ["file_write WriteFile f:w"]);
    assert_eq!(in_graph(function("never", &["a"], [write()])), ["file_write WriteFile never:w"]);

    let op_comes_last = node("w", "NoOp", &[]).bytes(2, "WriteFile");
    assert_eq!(in_graph(graph([op_comes_last])), ["file_write WriteFile :w"]);
    let named_like_a_function = graph([write()]).raw(function("WriteFile", &[], []));
    assert_eq!(in_graph(named_like_a_function), ["file_write WriteFile :w"]);
    let op_as_function = node("call", "PartitionedCall", &[]).raw(func("f", "WriteFile"));
    assert_eq!(in_graph(graph([op_as_function])), ["file_write WriteFile :call"]);

    let harmless = graph([node("call", "f", &[])]).raw(function("f", &[], []));
    let metas = [harmless, graph([write(), node("call", "f", &[])])].map(|it| it.inside(&[2]));
    let expected = ["file_write WriteFile meta_graphs[1]:w", "unknown_op f meta_graphs[1]:call"];
    assert_eq!(findings(&open(Format::TfSavedModel, saved_model(metas))), expected);
}

fn onnx_node(domain: &str, op: &str) -> Wire {
    message().bytes(2, "y").bytes(4, op).bytes(7, domain)
}

#[test]
fn onnx_ops_are_known_by_their_domain() {
    for (domain, op, expected) in [
        ("", "MatMul", None),
        ("ai.onnx", "MatMul", None),
        ("ai.onnx.ml", "ZipMap", None),
        ("com.microsoft", "MatMulNBits", None),
        ("", "MatMulNBits", Some("unknown_op MatMulNBits :y")),
        ("example", "MatMul", Some("unknown_op example.MatMul :y")),
        ("com.microsoft", "EPContext", Some("code com.microsoft.EPContext :y")),
    ] {
        let model = open(Format::Onnx, onnx::model(onnx::NODE, [onnx_node(domain, op)]));
        assert_eq!(findings(&model), Vec::from_iter(expected));
    }
}

#[test]
fn onnx_has_no_place_to_hide_a_node() {
    let body = || graph([onnx_node("example", "Run")]);
    let holder =
        |attribute: Wire| graph([onnx_node("", "Loop").bytes(5, attribute.bytes(1, "body"))]);
    let function = || message().bytes(1, "F").bytes(10, "own");
    let calling = || onnx::model(onnx::NODE, [onnx_node("own", "F")]);
    let main = |graph: Wire| onnx::header().bytes(onnx::GRAPH, graph);
    for (model, scope) in [
        (main(holder(message().bytes(6, holder(message().bytes(6, body()))))), "y.body"),
        (main(holder(message().bytes(11, body()))), "y.body[0]"),
        (main(holder(message().bytes(6, body()).int(20, 2))), "y.body"),
        (main(holder(message().bytes(6, body()).bytes(21, "reference"))), "y.body"),
        (main(message()).bytes(onnx::GRAPH, body()), ""),
        (main(message()).bytes(20, message().bytes(2, body())), "training_info.algorithm"),
        (calling().bytes(25, function().bytes(7, onnx_node("example", "Run"))), "F"),
        (
            calling().bytes(25, function().bytes(11, message().bytes(1, "g").bytes(6, body()))),
            "F.g",
        ),
    ] {
        assert_eq!(
            findings(&open(Format::Onnx, model)),
            [format!("unknown_op example.Run {scope}:y")]
        );
    }
}
