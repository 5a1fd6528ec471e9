use std::fs;

use serde_json::json;

use crate::files::{Case, Folder, SHARD, fill, floats, onnx};
use crate::run::{assert_has, items, pipe, run, testdata};

#[test]
fn what_tensorflow_and_onnx_wrote_is_sound() {
    for case in Case::all() {
        let report = run(0, &case.args("verify", &["--json"])).json();
        assert_eq!(report["summary"]["tensors"], case.tensors.len(), "{}", case.path);
        assert_eq!(report["ok"], true);
    }
}

#[test]
fn each_damaged_tensor_is_named_with_its_place() {
    let folder = Folder::new();
    let mut len = 0;
    let prefix = folder.checkpoint(|shard| {
        len = shard.len();
        shard[0] ^= 1;
        shard[len - 1] ^= 1;
    });
    let output = run(1, &["verify", &prefix, "--json"]);
    let report = output.json();
    let problems = items(&report["problems"]);
    assert_eq!(problems.len(), 2);
    assert!(problems.iter().any(|problem| problem["offset"] == 0));
    assert_eq!(output.stderr, "");

    let text = run(1, &["verify", &prefix]).stdout;
    for problem in problems {
        assert_eq!(problem["status"], "damaged");
        assert_eq!(problem["file"], folder.path(SHARD));
        assert_has(&text, problem["name"].as_str().unwrap());
    }
    assert_has(&text, "2 damaged");
}

#[test]
fn a_foreign_shard_is_suspected() {
    let folder = Folder::new();
    let prefix = folder.checkpoint(|shard| shard.iter_mut().for_each(|byte| *byte ^= 1));
    assert_has(&run(1, &["verify", &prefix]).stderr, "different runs");
}

#[test]
fn damage_is_told_from_not_knowing() {
    let folder = Folder::new();
    let prefix = folder.checkpoint(|_| {});
    fs::remove_file(folder.path(SHARD)).unwrap();
    run(1, &["verify", &prefix]);

    let mut index = fs::read(folder.path("ckpt-1500.index")).unwrap();
    index[20] ^= 1;
    folder.write("ckpt-1500.index", &index);
    assert_eq!(run(1, &["verify", &prefix, "--json"]).json()["ok"], false);

    run(2, &["verify", &folder.path("nothing")]);
    pipe(2, &["verify", "-"], &fs::read(testdata("mlp/ckpt-1500.index")).unwrap());
    assert_has(&run(2, &["verify", "mlp", "--max-rank", "1"]).stdout, "--max-rank");
}

#[test]
fn nan_warns_unless_it_is_forbidden() {
    let model = onnx(&[floats("w", &[3], &[f32::NAN, f32::INFINITY, f32::NAN])]);
    assert_has(&pipe(0, &["verify", "-"], &model).stdout, "warning: w: 2 NaN, 1 infinite");
    let report = pipe(1, &["verify", "-", "--finite", "--json"], &model).json();
    assert_eq!((&report["ok"], &report["problems"][0]["nan"]), (&json!(false), &json!(2)));
}

#[test]
fn a_huge_fill_is_not_expanded() {
    let report = pipe(0, &["verify", "-", "--json"], &fill(&[1 << 50], &[f32::NAN])).json();
    assert_eq!(report["problems"][0]["nan"], 1_u64 << 50);
}
