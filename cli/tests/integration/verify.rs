use std::fs;

use serde_json::json;

use crate::files::{Case, Folder, SHARD, fill, floats, onnx, sparse, tensor};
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

#[test]
fn the_first_nan_is_found_in_every_storage_form() {
    let nan = f32::NAN;
    let mut long = vec![f32::INFINITY; 6000];
    long[4321..].fill(nan);
    let complex = [0.0, 0.0, 1.0, nan].map(f32::to_le_bytes);
    let cases = [
        (onnx(&[floats("w", &[2, 3, 1000], &long)]), json!([1, 1, 321])),
        (onnx(&[floats("w", &[], &[nan])]), json!([])),
        (onnx(&[floats("w", &[1], &[f32::INFINITY])]), json!(null)),
        (onnx(&[tensor("w", 14, &[2], complex.as_flattened())]), json!([1])),
        (onnx(&[tensor("w", 10, &[2], &[0, 0x7c, 0, 0x7e])]), json!([1])),
        (fill(&[1 << 40, 2], &[1.0, 2.0, 3.0, nan]), json!([1, 1])),
        (sparse(1 << 50, &[7, 1 << 45, 1 << 49], &[1.0, nan, nan]), json!([1_u64 << 45])),
    ];
    for (model, index) in &cases {
        let report = pipe(0, &["verify", "-", "--json"], model).json();
        assert_eq!(&report["problems"][0]["first_nan"], index);
    }
    assert_has(&pipe(0, &["verify", "-"], &cases[0].0).stdout, "the first NaN is at [1, 1, 321]");
}

#[test]
fn a_problem_has_its_human_name() {
    let listing = run(0, &["ls", "mlp", "--json", "-i", "hidden/kernel"]).json();
    let offset = listing["tensors"][0]["offset"].as_u64().unwrap() as usize;
    let folder = Folder::new();
    let prefix = folder.checkpoint(|shard| shard[offset] ^= 1);
    let report = run(1, &["verify", &prefix, "--json"]).json();
    assert_eq!(report["problems"][0]["human_name"], "hidden/kernel");
    assert_has(&run(1, &["verify", &prefix]).stdout, "(hidden/kernel)");
}

#[test]
fn a_missing_shard_is_one_message() {
    let folder = Folder::new();
    let prefix = folder.checkpoint(|_| {});
    fs::remove_file(folder.path(SHARD)).unwrap();
    for (code, command) in [(2, "ls"), (2, "info"), (1, "verify")] {
        let output = run(code, &[command, &prefix]);
        let text = output.stdout + &output.stderr;
        assert_eq!(text.matches(SHARD).count(), 1, "{text}");
        assert_has(&text, "15 more tensors");
    }
    let report = run(1, &["verify", &prefix, "--json"]).json();
    assert_eq!((items(&report["problems"]).len(), &report["summary"]["damaged"]), (16, &json!(16)));
}

#[test]
fn a_file_that_is_needed_to_open_the_model_is_damage_when_missing() {
    for (model, lost) in
        [("checkpoints/v1-sharded", "-00001-of-00002"), ("tf/saved_model", "variables.index")]
    {
        let folder = Folder::new();
        folder.copy(&testdata(model), &|name| !name.ends_with(lost));
        let report = run(1, &["verify", &folder.path(""), "--json"]).json();
        assert_eq!(report["ok"], false);
        assert_has(&report.to_string(), lost);
    }
}

#[test]
fn several_models_get_a_report_each_and_the_worst_status() {
    let folder = Folder::new();
    let (damaged, absent) = (folder.checkpoint(|shard| shard[0] ^= 1), "no/such/model");
    let report = run(1, &["verify", "mlp", absent, &damaged, "--json"]).json();
    let [sound, unread, failed] = items(&report["models"]) else { panic!("{report}") };
    let mut alone = run(0, &["verify", "mlp", "--json"]).json();
    alone["path"] = json!("mlp");
    assert_eq!(sound, &alone);
    assert_eq!((&unread["path"], &unread["ok"]), (&json!(absent), &json!(false)));
    assert_eq!((&failed["summary"]["damaged"], &report["ok"]), (&json!(1), &json!(false)));

    assert_has(&run(2, &["verify", absent, "mlp"]).stdout, "incomplete: 2 models; 1 incomplete");
    assert_has(&run(0, &["verify", "mlp", "mlp.onnx"]).stdout, "ok: 2 models\n");
    run(2, &["verify", "-", "-"]);
}

#[test]
fn all_checkpoints_of_a_run_are_checked_in_order() {
    let folder = Folder::new();
    let [index, shard] =
        ["ckpt-1500.index", SHARD].map(|name| fs::read(testdata("mlp").join(name)));
    let (index, mut shard) = (index.unwrap(), shard.unwrap());
    let save = |step: u32, shard: &[u8]| {
        folder.write(&format!("ckpt-{step}.index"), &index);
        folder.write(&format!("ckpt-{step}.data-00000-of-00001"), shard);
    };
    let outcomes = |code, path: &str| {
        let report = run(code, &["verify", path, "--all-checkpoints", "--json"]).json();
        let outcome = |model: &serde_json::Value| {
            format!(
                "{} {}",
                model["path"].as_str().unwrap().rsplit('-').next().unwrap(),
                model["ok"]
            )
        };
        items(&report["models"]).iter().map(outcome).collect::<Vec<_>>()
    };
    let run_folder = folder.path("");
    assert_has(&run(2, &["verify", &run_folder, "--all-checkpoints"]).stdout, "no checkpoint");
    save(10, &shard);
    assert_eq!(outcomes(0, &run_folder), ["10.index true"]);

    shard[0] ^= 1;
    save(9, &shard);
    folder.write("ckpt-11.data-00000-of-00001", &shard);
    let state = "model_checkpoint_path: '/old/ckpt-10'\nall_model_checkpoint_paths: '/old/ckpt-8'";
    folder.write("checkpoint", state.as_bytes());
    run(0, &["verify", &run_folder]);
    for path in [run_folder, folder.path("checkpoint"), folder.path("ckpt-10")] {
        assert_eq!(outcomes(1, &path), ["8 false", "9.index false", "10.index true", "11 false"]);
    }
    assert_eq!(outcomes(0, "checkpoints/v1-sharded").len(), 1);
}

#[test]
fn it_says_which_model_of_a_folder_it_checks() {
    assert_has(&run(0, &["verify", "mlp"]).stderr, "checking ckpt-1500.index, and no other model");
    for path in ["mlp.onnx", "mlp/ckpt-1500", "tf/saved_model"] {
        assert_eq!(run(0, &["verify", path]).stderr, "");
    }
}
