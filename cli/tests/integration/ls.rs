use std::fs;

use serde_json::{Value, json};

use crate::files::{Case, Folder, SHARD, fill, floats, integers, onnx, tensor};
use crate::run::{assert_has, items, pipe, run, squeezed};

/// The listing in the form of `expected.tsv`.
pub fn rows(listing: &Value) -> Vec<Vec<String>> {
    let row = |tensor: &Value| {
        let text = |key| tensor.get(key).unwrap().as_str().unwrap_or("-").to_owned();
        let shape: Vec<_> = items(&tensor["shape"]).iter().map(Value::to_string).collect();
        vec![text("name"), text("dtype"), shape.join(","), text("sha256")]
    };
    let mut rows: Vec<_> = items(&listing["tensors"]).iter().map(row).collect();
    rows.sort();
    rows
}

#[test]
fn digests_agree_with_tensorflow_and_onnx() {
    for case in Case::all() {
        for mode in ["--stats", "--no-mmap"] {
            let listing = run(0, &case.args("ls", &["--json", "--digest", mode])).json();
            assert_eq!(listing["format"], case.format, "{}", case.path);
            assert_eq!(rows(&listing), case.tensors, "{}", case.path);
        }
    }
}

#[test]
fn the_table_has_sizes_and_totals() {
    let model = onnx(&[floats("w", &[2, 256], &[0.0; 512]), integers("step", &[], &[7])]);
    let expected = "\
name  dtype    shape         size  zero-copy
w     float32  [2, 256]  2.00 KiB  yes
step  int64    []             8 B  yes

onnx: 2 tensors, 513 elements, 2.01 KiB, 100% of it zero-copy
";
    assert_eq!(pipe(0, &["ls", "-"], &model).stdout, expected);
}

#[test]
fn statistics_leave_out_what_is_not_finite_and_keep_integers_exact() {
    let values = [0.0, 4.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let model = onnx(&[
        floats("mixed", &[5], &values),
        floats("nan", &[], &[f32::NAN]),
        integers("wide", &[2], &[i64::MAX - 1, i64::MIN + 1]),
    ]);
    let listing = pipe(0, &["ls", "-", "--json", "--stats"], &model).json();
    let [mixed, nan, wide] = [0, 1, 2].map(|at| &listing["tensors"][at]["stats"]);
    let expected = json!({
        "min": 0.0, "max": 4.0, "mean": 2.0, "std_dev": 2.0, "zeros": 1, "nan": 1, "infinite": 2,
    });
    assert_eq!(mixed, &expected);
    assert_eq!((&nan["mean"], &nan["nan"]), (&Value::Null, &json!(1)));
    assert_eq!((&wide["min"], &wide["max"]), (&json!(i64::MIN + 1), &json!(i64::MAX - 1)));
}

#[test]
fn a_huge_fill_has_statistics_but_no_digest() {
    let huge = fill(&[1 << 25, 1 << 25], &[1.0, 0.0]);
    let listing = pipe(0, &["ls", "-", "--json", "--stats"], &huge).json();
    assert_eq!(listing["tensors"][0]["stats"]["zeros"], (1_u64 << 50) - 1);
    assert_has(&pipe(2, &["ls", "-", "--digest"], &huge).stderr, "--max-work");
}

#[test]
fn bad_entries_list_and_their_messages_are_capped() {
    let mut tensors = vec![tensor("short", 1, &[4], &[0; 3]); 50];
    tensors.push(floats("good", &[], &[1.0]));
    let output = pipe(2, &["ls", "-", "--json"], &onnx(&tensors));
    let listing = output.json();
    assert_has(listing["tensors"][49]["error"].as_str().unwrap(), "short");
    assert_eq!(listing["tensors"][50].get("error"), None);
    assert_eq!(output.stderr.lines().count(), 11);
    assert_has(&output.stderr, "and 40 more");
}

#[test]
fn a_plain_listing_reads_no_values_but_misses_a_shard() {
    let folder = Folder::new();
    let prefix = folder.checkpoint(|shard| shard[0] ^= 1);
    run(0, &["ls", &prefix]);
    for flag in ["--digest", "--stats"] {
        assert_has(&run(2, &["ls", &prefix, flag]).stderr, "checksum");
    }
    folder.checkpoint(|shard| shard.truncate(100));
    assert_has(&run(2, &["ls", &prefix]).stderr, SHARD);
    fs::remove_file(folder.path(SHARD)).unwrap();
    let output = run(2, &["ls", &prefix]);
    assert_has(&output.stderr, SHARD);
    assert_has(&squeezed(&output.stdout), "VARIABLE_VALUE float32 [16, 32] 2.00 KiB error");
}

#[test]
fn filters_choose_tensors() {
    let names = |flags: &[&str]| {
        let listing = run(0, &[&["ls", "mlp", "--json"], flags].concat()).json();
        let name = |tensor: &Value| tensor["name"].as_str().unwrap().to_owned();
        items(&listing["tensors"]).iter().map(name).collect::<Vec<_>>()
    };
    let kernel = ["hidden/kernel/.ATTRIBUTES/VARIABLE_VALUE"];
    assert_eq!(
        names(&["--include", "h?dden/*", "--exclude", "*bias*", "--drop-optimizer"]),
        kernel
    );
    assert_eq!(names(&["--include", "hidden/kernel"]), kernel);
    assert_eq!(names(&["--drop-optimizer"]).len(), 6);
    assert_has(&run(2, &["ls", "mlp", "--include", "kernel"]).stderr, "whole name");
}
