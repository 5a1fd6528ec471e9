//! Savers and tables: TensorFlow's own exports, with something added. Appended fields merge.

use std::fs;

use tensorwire::jobs::audit::{Kind, NoteKind, audit};
use tensorwire::{Format, Model, Options};
use tensorwire_testing::files::Files;
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::{Wire, message, onnx};

use super::{entry, findings, func, function, graph, node, noted, open, saved_model, text};

const NONE: [&str; 0] = [];

/// An export's only meta graph, and more fields of it.
fn extended(name: &str, more: Wire) -> Model {
    let root = fs::read(path(name).join("saved_model.pb")).unwrap();
    // The version takes two bytes, and the meta graph's tag one. Then comes its length.
    let meta = root[3..].splitn(2, |&byte| byte < 0x80).last().unwrap();
    open(Format::TfSavedModel, saved_model([message().raw(meta).raw(more)]))
}

fn v1(more: Wire) -> Vec<String> {
    findings(&extended("audit/table_v1", more))
}

fn v2(more: Wire) -> Vec<String> {
    findings(&extended("audit/table", more))
}

fn nodes(nodes: impl IntoIterator<Item = Wire>) -> Wire {
    graph(nodes).inside(&[2])
}

fn signature(input: &str, output: &str) -> Wire {
    let tensor = |number, name: &str| entry(number, "x", message().bytes(1, name));
    entry(5, "extra", tensor(1, input).raw(tensor(2, output)))
}

fn initialiser(name: &str) -> Wire {
    entry(4, "legacy_init_op", message().bytes(1, name).inside(&[1]))
}

fn restore_op(name: &str) -> Wire {
    message().bytes(3, name).inside(&[3])
}

#[test]
fn a_signature_may_not_reach_the_saver() {
    let found = v1(signature("save/Const:0", "save/control_dependency:0"));
    assert_eq!(found, ["file_write SaveV2 :save/SaveV2"]);
    assert_eq!(
        v1(signature("word:0", "save_1/restore_all")),
        ["file_read RestoreV2 :save_1/RestoreV2"]
    );
    let found = v2(signature("serving_default_word:0", "StatefulPartitionedCall_2:0"));
    assert!(found.len() == 2 && found.iter().all(|it| it.starts_with("file_write")), "{found:?}");
}

#[test]
fn a_path_that_nothing_reaches_counts_only_if_it_leads_outside() {
    let save = |path: &str| nodes([text("p", path), node("s", "SaveV2", &["p"])]);
    assert_eq!(v1(save("ckpt")), NONE);
    assert_eq!(v1(save("ckpt").raw(initialiser("s"))), ["file_write SaveV2 :s ckpt"]);
    for outside in ["/nowhere/ckpt", "a/../../ckpt", "C:\\ckpt"] {
        assert_eq!(v1(save(outside)), [format!("file_write SaveV2 :s {outside}")]);
    }
    let callers =
        nodes([node("s", "RestoreV2", &["word"]), node("y", "Identity", &["word", "^s"])]);
    assert_eq!(v1(callers.clone()), NONE);
    assert_eq!(v1(callers.raw(signature("word:0", "y:0"))), ["file_read RestoreV2 :s"]);
}

#[test]
fn loading_may_only_read_the_checkpoint() {
    let joined = |suffixes: [&str; 2], op: &str| {
        let join = node("p", "StringJoin", &["save_1/Const", "a", "b"]);
        let added = [text("a", suffixes[0]), text("b", suffixes[1]), join, node("s", op, &["p"])];
        v1(nodes(added).raw(restore_op("s")))
    };
    assert_eq!(joined(["-", "extra"], "RestoreV2"), NONE);
    assert_eq!(joined(["-", "extra"], "SaveV2"), ["file_write SaveV2 :s"]);
    assert_eq!(joined(["/../", "x"], "RestoreV2"), ["file_read RestoreV2 :s /../x"]);
    assert_eq!(joined([&"/a".repeat(3000), ""], "RestoreV2").len(), 1);
    assert_eq!(joined(["/.", "./x"], "RestoreV2"), ["file_read RestoreV2 :s /../x"]);
}

#[test]
fn a_function_counts_as_called_if_python_or_the_optimizer_could_call_it() {
    let saving = || function("f", &["a"], [node("s", "SaveV2", &["a"])]).inside(&[2]);
    assert_eq!(v2(saving()), ["file_write SaveV2 f:s"]);
    let attached = || {
        saving().raw(nodes([node("c", "PartitionedCall", &["saver_filename"]).raw(func("f", "f"))]))
    };
    assert_eq!(v2(attached()), NONE);
    let listed = entry(2, "f", message()).inside(&[7]);
    assert_eq!(v2(attached().raw(listed)), ["file_write SaveV2 f:s"]);
}

#[test]
fn a_table_may_only_read_an_asset() {
    let v1_table =
        "file_read InitializeTableFromTextFileV2 :text_file_init/InitializeTableFromTextFileV2";
    // A signature is not fed the assets, so it would read the path that the exporter had.
    let found = v1(signature("word:0", "init_all_tables"));
    assert_eq!(found, [format!("{v1_table} audit/words.txt")]);
    let no_assets = entry(4, "saved_model_assets", message());
    assert_eq!(v1(no_assets), [format!("{v1_table} audit/words.txt")]);

    let assign = node("a", "AssignVariableOp", &["Variable", "p"]);
    let found = v2(nodes([text("p", "/nowhere"), assign]));
    assert!(
        matches!(&found[..], [one] if one.starts_with("file_read Init") && one.ends_with(" /nowhere"))
    );

    let asset = message().bytes(1, message().bytes(1, "asset_path:0")).bytes(2, "../../words");
    let expected = [
        format!("{v1_table} ../../words,audit/words.txt"),
        "file_read - :asset_path ../../words".into(),
    ];
    assert_eq!(v1(asset.inside(&[6])), expected);
}

#[test]
fn a_graph_without_signatures_may_have_only_a_saver() {
    let save = |name: &str, path: &str| {
        findings(&open(Format::TfGraph, graph([text(name, path), node("s", "SaveV2", &[name])])))
    };
    assert_eq!(save("save/Const", "model"), NONE);
    assert_eq!(save("save/Const", "ckpt"), ["file_write SaveV2 :s ckpt"]);
    let callers = graph([node("x", "Placeholder", &[]), node("s", "RestoreV2", &["x"])]);
    assert_eq!(findings(&open(Format::TfGraph, callers)), ["file_read RestoreV2 :s"]);
}

#[test]
fn a_cycle_or_a_long_chain_ends_as_an_unknown_path() {
    let link = |i: u32| node(&i.to_string(), "Identity", &[&((i + 1) % 20_000).to_string()]);
    let chain = graph((0..20_000).map(link)).raw(graph([node("s", "SaveV2", &["0"])]));
    assert_eq!(findings(&open(Format::TfGraph, chain)), ["file_write SaveV2 :s"]);
}

#[test]
fn a_long_name_is_read_once_for_all_its_users() {
    let long = "p".repeat(1 << 20);
    let readers = (0..20_000).map(|i| node(&format!("r{i}"), "ReadFile", &["i"]));
    let nodes = [text(&long, "a.txt"), node("i", "IdentityN", &[&long])].into_iter().chain(readers);
    let report = audit(&open(Format::TfGraph, graph(nodes)));
    assert_eq!(report.counts[&Kind::FileRead], 20_000);
    assert!(report.findings.iter().all(|finding| finding.paths == ["a.txt"]));
}

#[test]
fn missing_assets_and_unnamed_files_are_notes() {
    let folder = tempfile::tempdir().unwrap();
    let mut files = Files::of(&Model::read(path("audit/table")).unwrap()).unwrap();
    files.0.extend(["run.sh", "variables/old", "extra/deep/x"].map(|name| (name.into(), vec![1])));
    files.write(folder.path()).unwrap();
    let report = audit(&Model::open(folder.path()).unwrap());
    assert!(report.is_ok(&[]));
    assert_eq!(noted(&report, NoteKind::MissingFiles), ["assets/words.txt"]);
    let separated = format!("variables{}old", std::path::MAIN_SEPARATOR);
    assert_eq!(noted(&report, NoteKind::UnnamedFiles), ["extra/", "run.sh", &separated]);
    for whole in ["audit/table", "audit/table_v1"] {
        assert_eq!(audit(&Model::open(path(whole)).unwrap()).notes, []);
    }
}

#[cfg(unix)]
#[test]
fn an_asset_may_not_be_a_link_to_outside() {
    let top = tempfile::tempdir().unwrap();
    let (folder, outside) = (top.path().join("model"), top.path().join("outside"));
    Files::of(&Model::read(path("audit/table")).unwrap()).unwrap().write(&folder).unwrap();
    fs::write(&outside, "").unwrap();
    fs::create_dir(folder.join("assets")).unwrap();
    std::os::unix::fs::symlink(&outside, folder.join("assets/words.txt")).unwrap();
    assert_eq!(
        findings(&Model::open(&folder).unwrap()),
        ["file_read - :asset_path_initializer words.txt"]
    );
    assert_eq!(findings(&Options::new().allow_folder(top.path()).open(&folder).unwrap()), NONE);

    std::os::unix::fs::symlink(&outside, folder.join("keras_metadata.pb")).unwrap();
    assert_eq!(audit(&Model::open(&folder).unwrap()).errors.len(), 1);
}

#[test]
fn external_data_may_not_lie_outside() {
    let tensor = onnx::external(onnx::tensor("w", onnx::FLOAT, &[2]), &[("location", "../w")]);
    let report = audit(&open(Format::Onnx, onnx::model(onnx::INITIALIZER, [tensor])));
    let [finding] = &report.findings[..] else { panic!("{report:?}") };
    assert!(finding.kind == Kind::FileRead && finding.detail.contains("../w"), "{finding:?}");
}
