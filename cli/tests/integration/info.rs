//! The expected descriptions are those that `testdata/generator/` gives TensorFlow and onnx.

use serde_json::json;

use crate::files::{Case, floats, onnx, tensor};
use crate::run::{assert_has, pipe, run, squeezed};

#[test]
fn every_format_is_described() {
    for case in Case::all() {
        assert_has(&run(0, &case.args("info", &[])).stdout, &case.format);
        let info = run(0, &case.args("info", &["--json"])).json();
        let is_streamed = case.path.starts_with("records/");
        assert_eq!(info["total"]["tensors"] == case.tensors.len(), !is_streamed, "{}", case.path);
    }
}

#[test]
fn the_file_that_was_found_in_a_folder_is_named() {
    assert_has(&squeezed(&run(0, &["info", "mlp"]).stdout), "found mlp/ckpt-1500.index\n");
    assert_eq!(run(0, &["info", "mlp", "--json"]).json()["file"], "mlp/ckpt-1500.index");
    assert!(!run(0, &["info", "mlp.onnx"]).stdout.contains("found"));
}

#[test]
fn sizes_add_up() {
    // Adam keeps two values for each weight, and two scalars.
    let weights = 16 * 32 + 32 + 32 * 3 + 3;
    let state = 2 * weights + 2;
    let info = run(0, &["info", "mlp", "--json"]).json();
    assert_eq!(info["optimizer"], json!({"tensors": 10, "elements": state, "bytes": 4 * state}));
    assert_eq!(info["dtypes"]["float32"]["elements"], weights + state);

    // In the data file, three bytes come before `weight`.
    let info =
        run(0, &["info", "onnx/external.onnx", "--json", "-i", "mask", "-i", "weight"]).json();
    assert_eq!((&info["zero_copy"]["bytes"], &info["aligned"]["bytes"]), (&json!(67), &json!(3)));
}

#[test]
fn signatures_have_their_sparse_and_ragged_parts() {
    let text = squeezed(&run(0, &["info", "tf/saved_model_v1"]).stdout);
    assert_has(&text, "tags serve\nproducer TensorFlow 2.");
    assert_has(&text, "input tokens sparse float32 [?, 4]\nvalues tokens/values:0\n");
    assert_has(&text, "indices tokens/indices:0\ndense shape tokens/shape:0\n");
    assert_has(&text, "input words ragged\nvalues int64 [?] words/flat_values:0\nrow splits int64");

    let info = run(0, &["info", "tf/saved_model_v1", "--json"]).json();
    let tokens = json!({
        "kind": "sparse", "dtype": "float32", "shape": [null, 4],
        "values": "tokens/values:0", "indices": "tokens/indices:0", "dense_shape": "tokens/shape:0",
    });
    assert_eq!(info["meta_graphs"][0]["signatures"]["serving_default"]["inputs"]["tokens"], tokens);
}

#[test]
fn inputs_and_outputs_have_their_denotations() {
    let text = squeezed(&run(0, &["info", "onnx/denotations.onnx"]).stdout);
    assert_has(&text, "image float32 [n (DATA_BATCH), 3 (DATA_CHANNEL), ? (DATA_FEATURE)] (IMAGE)");
    assert_has(&text, "weight kernel float32 [2 (FILTER_OUT_CHANNEL), ");
    assert_has(&text, "input frames sequence<int64>\n");

    let track = &run(0, &["info", "onnx/denotations.onnx", "--json"]).json()["onnx"]["outputs"][0];
    assert_eq!(track["shape"], json!(["n", 2, "t"]));
    assert_eq!(track["axis_denotations"], json!(["DATA_BATCH", "MEL_BAND", "DATA_TIME"]));
}

#[test]
fn a_request_names_its_model() {
    let info = run(0, &Case::at("tf/predict-request.pb").args("info", &["--json"])).json();
    let spec = json!({"name": "ranker", "version": 3, "version_label": null, "signature": "serving_default"});
    assert_eq!(info["model_spec"], spec);
}

#[test]
fn a_bad_entry_is_counted_and_reported() {
    let model = onnx(&[tensor("short", 1, &[4], &[0; 3]), floats("good", &[], &[1.0])]);
    let output = pipe(2, &["info", "-", "--json"], &model);
    assert_eq!(output.json()["unreadable"]["tensors"], 1);
    assert_has(&output.stderr, "short");
}

#[test]
fn ops_are_counted_in_every_scope() {
    let ops = json!({"Constant": 2, "If": 1, "Loop": 1, "test.Scale": 1});
    assert_eq!(run(0, &["info", "onnx/scopes.onnx", "--json"]).json()["ops"], ops);
    let text = squeezed(&run(0, &["info", "onnx/scopes.onnx"]).stdout);
    assert_has(&text, "op nodes\nConstant 2\nIf 1\nLoop 1\ntest.Scale 1\ntotal 5\n");
    assert_eq!(run(0, &["info", "mlp", "--json"]).json()["ops"], json!(null));

    let op_is_no_text = b"\x0a\x03\x12\x01\xff";
    let output = pipe(0, &["info", "-", "--format", "tf-graph", "--json"], op_is_no_text);
    assert_eq!(output.json()["ops"], json!(null));
    assert_has(&output.stderr, "ops are not counted");
}
