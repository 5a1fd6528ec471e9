use serde_json::json;

use crate::run::{assert_has, pipe, run};

/// A GraphDef with one node, whose name would clear a terminal.
const WRITES: &[u8] = b"\x0a\x11\x0a\x04\x1b[2J\x12\x09WriteFile";

#[test]
fn an_ordinary_export_is_ok() {
    assert_has(&run(0, &["audit", "audit/table"]).stdout, "ok: 0 findings in ");
    let report = run(0, &["audit", "mlp.onnx", "--json"]).json();
    assert_eq!((&report["ok"], &report["findings"]), (&json!(true), &json!([])));
    assert_eq!(report["ops"], json!({"Gemm": 2, "Relu": 1, "Softmax": 1}));
}

#[test]
fn a_finding_makes_the_status_1_unless_it_is_allowed() {
    let text = pipe(1, &["audit", "-"], WRITES).stdout;
    assert_eq!(
        text,
        "file_write: WriteFile \"\\u{1b}[2J\" can write files\nnot ok: 1 finding in 1 node\n"
    );
    let report = pipe(1, &["audit", "-", "--json", "--allow", "file_read"], WRITES).json();
    let finding = ["kind", "op", "node", "scope"].map(|key| report["findings"][0][key].clone());
    assert_eq!(
        json!([report["ok"], finding]),
        json!([false, ["file_write", "WriteFile", "\u{1b}[2J", ""]])
    );

    let report =
        pipe(0, &["audit", "-", "--json", "--allow", "code", "--allow", "file_write"], WRITES)
            .json();
    assert_eq!(
        json!([report["ok"], report["findings"], report["allowed"][0]["op"]]),
        json!([true, [], "WriteFile"])
    );
    assert_has(&run(2, &["audit", "mlp", "--allow", "everything"]).stderr, "unused_bytes");
}

#[test]
fn a_graph_that_cannot_be_read_makes_the_status_2() {
    let damaged = [WRITES, b"\x0a\x03\x12\x01\xff"].concat();
    let output = pipe(2, &["audit", "-", "--format", "tf-graph", "--json"], &damaged);
    assert_eq!(output.json()["ok"], false);
    assert_has(&output.stderr, "not UTF-8");
}

#[test]
fn info_gives_the_total_of_unused_bytes() {
    let unknown_field = [&b"\xa2\x38\x80\x10"[..], &[1; 2048]].concat();
    let model = [std::fs::read(crate::run::testdata("mlp.onnx")).unwrap(), unknown_field].concat();
    assert_eq!(pipe(0, &["info", "-", "--json"], &model).json()["unused_bytes"], 2052);
    assert_has(&pipe(0, &["info", "-"], &model).stdout, "unused");
    assert_eq!(pipe(1, &["audit", "-", "--json"], &model).json()["findings"][0]["bytes"], 2052);
    assert_eq!(run(0, &["info", "mlp.onnx", "--json"]).json()["unused_bytes"], 0);
}

#[test]
fn several_models_are_each_audited_and_the_worst_counts() {
    assert_has(&run(0, &["audit", "audit/table", "mlp.onnx"]).stdout, "\nok: 2 models\n");
    let text = pipe(1, &["audit", "-", "mlp.onnx"], WRITES).stdout;
    assert_has(&text, "mlp.onnx\nok: 0 findings in 4 nodes\n\nnot ok: 2 models; 1 not ok\n");
    let text = pipe(2, &["audit", "README.md", "-", "mlp.onnx"], WRITES).stdout;
    assert_has(&text, "incomplete: 3 models; 1 not ok; 1 incomplete\n");

    let report = pipe(2, &["audit", "README.md", "-", "mlp.onnx", "--json"], WRITES).json();
    let [text, writes, sound] = [0, 1, 2].map(|position| &report["models"][position]);
    assert_eq!(
        [&report["ok"], &text["ok"], &writes["ok"], &sound["ok"]],
        [false, false, false, true]
    );
    assert_has(text["error"].as_str().unwrap(), "plain text");
    assert_eq!([&writes["findings"][0]["op"], &sound["path"]], ["WriteFile", "mlp.onnx"]);
    assert_has(&pipe(2, &["audit", "-", "-"], WRITES).stderr, "only once");
}

#[test]
fn a_folder_with_a_pickle_is_not_ok_unless_that_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let (top, model) = (folder.path().to_str().unwrap(), folder.path().join("model.onnx"));
    std::fs::copy(crate::run::testdata("mlp.onnx"), &model).unwrap();
    std::fs::write(folder.path().join("state"), b"\x80\x02}q\x00.").unwrap();
    assert_has(&run(1, &["audit", top]).stdout, "state is a Python pickle, which was not audited");
    let report = run(0, &["audit", top, "--allow", "unaudited", "--json"]).json();
    assert_eq!(json!([report["ok"], report["allowed"][0]["kind"]]), json!([true, "unaudited"]));
    run(0, &["audit", model.to_str().unwrap()]);
}
