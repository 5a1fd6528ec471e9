//! `--weights`, on every command that has it.

use serde_json::json;

use crate::run::{assert_has, items, run, squeezed};

#[test]
fn ls_shows_how_each_weight_is_stored() {
    let args = ["ls", "--weights", "weights/quantized.onnx", "-i", "nbits4_packed"];
    let table = squeezed(&run(0, &args).stdout);
    assert_has(&table, "nbits4_packed float32 [41, 3] 492 B no: quantized 4 bits, blocks of 16");
    let listing = run(0, &[&args[..], &["--json", "--stats"]].concat()).json();
    let [row] = items(&listing["tensors"]) else { panic!("{listing}") };
    assert_eq!(row["weight"]["quantization"], json!({"bits": 4, "axis": 1, "block_size": 16}));
    assert_eq!((&row["weight"]["permutation"], &row["zero_copy"]), (&json!([1, 0]), &json!(false)));

    let table = squeezed(&run(0, &["ls", "--weights", "weights/script.onnx"]).stdout);
    assert_has(&table, "head.weight float32 [17, 35] 2.32 KiB no: transposed onnx::MatMul_0\n");
    assert_has(&table, "conv.bias#computed float32 [2] 8 B yes onnx::Conv_8 computed by the");
}

#[test]
fn an_export_equals_the_weights_that_went_in() {
    for name in ["script", "quantized", "tf2onnx"] {
        let (export, trained) =
            (format!("weights/{name}.onnx"), format!("weights/{name}.weights.onnx"));
        let digests = |args: &[&str]| {
            let listing = run(0, &[&["ls", "--json", "--digest"], args].concat()).json();
            let row = |row: &serde_json::Value| format!("{} {}", row["name"], row["sha256"]);
            items(&listing["tensors"]).iter().map(row).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(digests(&["--weights", &export, "--no-mmap"]), digests(&[&trained]));
    }
    let pair = ["weights/quantized.onnx", "weights/quantized.weights.onnx"];
    run(1, &[&["diff"], &pair[..]].concat());
    run(0, &[&["diff", "--weights"], &pair[..]].concat());
}

#[test]
fn info_counts_true_parameters() {
    let total =
        |args: &[&str]| run(0, &[&["info", "--json"], args].concat()).json()["total"].take();
    assert_eq!(
        total(&["--weights", "weights/quantized.onnx"]),
        total(&["weights/quantized.weights.onnx"])
    );
}

#[test]
fn show_and_convert_take_weights_by_their_names() {
    let show =
        |args: &[&str]| run(0, &[&["show"], args, &["fc.weight", "-s", "1:4,::5"]].concat()).stdout;
    assert_eq!(
        show(&["--weights", "weights/quantized.onnx"]),
        show(&["weights/quantized.weights.onnx"])
    );

    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.safetensors");
    let args =
        ["convert", "--weights", "weights/script.onnx", out.to_str().unwrap(), "-i", "conv.*"];
    assert_has(&run(0, &args).stderr, "conv.weight#computed: computed by the exporter");
    let written = || String::from_utf8_lossy(&std::fs::read(&out).unwrap()).into_owned();
    assert_has(&written(), r#""conv.weight#computed":{"#);
    std::fs::remove_file(&out).unwrap();
    run(0, &[&args[..], &["--rename", "*#computed=*"]].concat());
    assert_has(&written(), r#""conv.weight":{"#);
}

#[test]
fn a_model_without_weights_is_not_called_equal() {
    let output = run(2, &["diff", "--weights", "nodes/attributes.onnx", "nodes/attributes.onnx"]);
    assert_has(&output.stderr, "no weights");
}
