use serde_json::{Value, json};
use tensorwire_testing::wire::tf;

use crate::files::{Case, Folder, fill, floats, integers, onnx, sparse, tensor};
use crate::run::{Output, assert_has, items, pipe, run, squeezed, testdata};

#[track_caller]
fn diff(code: i32, a: &[Vec<u8>], b: &[Vec<u8>], flags: &[&str]) -> Output {
    let folder = Folder::new();
    pipe(code, &[&["diff", "-", &folder.write("b.onnx", &onnx(b))], flags].concat(), &onnx(a))
}

/// The findings with this status.
fn with_status<'a>(report: &'a Value, status: &str) -> Vec<&'a Value> {
    items(&report["tensors"]).iter().filter(|finding| finding["status"] == status).collect()
}

#[test]
fn a_model_equals_itself() {
    // That graph's variables are not in its file.
    for case in Case::all().into_iter().filter(|case| case.path != "tf/graph.meta") {
        let report = run(0, &case.args("diff", &[&case.path, "--json"])).json();
        assert_eq!(report["summary"]["same"], case.tensors.len(), "{}", case.path);
    }
}

#[test]
fn each_kind_of_difference_is_reported() {
    let a = [
        floats("same", &[2], &[f32::NAN, 0.0]),
        floats("changed", &[2], &[1.0, 10.0]),
        floats("grown", &[1], &[1.0]),
        floats("retyped", &[], &[3.0]),
        floats("old", &[2], &[5.0, 6.0]),
        floats("gone", &[], &[7.0]),
    ];
    let b = [
        floats("same", &[2], &[-f32::NAN, -0.0]),
        floats("changed", &[2], &[2.0, 8.0]),
        floats("grown", &[2], &[1.0, 1.0]),
        integers("retyped", &[], &[3]),
        floats("new", &[2], &[5.0, 6.0]),
        floats("fresh", &[], &[8.0]),
    ];
    let expected = "\
changed changed 2 of 2 differ, max abs error 2, max rel error 0.5, rel L2 error 0.2712, \
cosine 0.9895, largest at [1]
reshaped grown [1] -> [2]
retyped retyped float32 -> int64, equal values
renamed old -> new, [2], equal values
removed gone float32 []
added fresh float32 []

different: 1 same, 1 changed, 1 retyped, 1 reshaped, 1 renamed, 1 removed, 1 added
";
    assert_eq!(squeezed(&diff(1, &a, &b, &[]).stdout), expected);
    for alone in ["changed", "grown", "retyped", "???", "gone", "fresh"] {
        diff(1, &a, &b, &["--include", alone]);
    }
    diff(0, &a, &b, &["--include", "changed", "--include", "retyped", "--atol", "2"]);
    diff(0, &a, &b, &["--include", "changed", "--rtol", "0.5"]);
    diff(1, &a, &b, &["--include", "changed", "--rtol", "0.4"]);
    diff(2, &a, &b, &["--include", "mistyped"]);
}

#[test]
fn wide_integers_complex_numbers_and_strings_are_compared_exactly() {
    let complex = |im: f32| tensor("z", 14, &[], &[1_f32.to_le_bytes(), im.to_le_bytes()].concat());
    let string = |text: u8| vec![0x10, 8, 0x32, 1, text, 0x42, 1, b's'];
    let a = [integers("i", &[], &[i64::MAX]), complex(1.0), string(b'a')];
    let b = [integers("i", &[], &[i64::MAX - 1]), complex(3.0), string(b'b')];
    let report = diff(1, &a, &b, &["--json"]).json();
    let errors: Vec<_> =
        with_status(&report, "changed").iter().map(|it| &it["max_abs_error"]).collect();
    assert_eq!(errors, [&json!(1.0), &json!(2.0), &Value::Null]);
}

#[test]
fn an_export_pairs_with_its_checkpoint_by_content() {
    let flags = ["--json", "--drop-optimizer", "--exclude", "_*", "--exclude", "step"];
    let report = run(0, &[&["diff", "mlp", "mlp.onnx"], &flags[..]].concat()).json();
    assert_eq!(report["summary"]["renamed"], 3);
    let [transposed] = with_status(&report, "transposed")[..] else { panic!("{report}") };
    assert_eq!(transposed["a"]["name"], "hidden/kernel/.ATTRIBUTES/VARIABLE_VALUE");
    assert_eq!(transposed["b"]["name"], "fc1.weight");
    assert_eq!(transposed["axes"], json!([1, 0]));
    assert_has(&run(1, &["diff", "mlp", "mlp.onnx"]).stdout, "axes [1, 0]");
}

#[test]
fn a_permutation_is_confirmed_by_the_values() {
    // numpy.arange(12).reshape(2, 2, 1, 3).transpose(3, 2, 1, 0)
    let mut values = [0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11];
    let a = [integers("a", &[2, 2, 1, 3], &Vec::from_iter(0..12))];
    let report = diff(1, &a, &[integers("b", &[3, 1, 2, 2], &values)], &["--json"]).json();
    assert_eq!(report["tensors"][0]["axes"], json!([3, 2, 1, 0]));
    values.swap(9, 10);
    let report = diff(1, &a, &[integers("b", &[3, 1, 2, 2], &values)], &["--json"]).json();
    assert_eq!(
        (&report["summary"]["added"], &report["summary"]["transposed"]),
        (&json!(1), &json!(0))
    );
}

#[test]
fn many_tensors_of_one_shape_pair_within_a_tolerance() {
    let make = |prefix: &str, order: [f32; 4], noise: f32| -> Vec<_> {
        let values = |at: u16| order.map(|value| value + f32::from(at) + noise);
        (0..2000).map(|at| floats(&format!("{prefix}{at}"), &[2, 2], &values(at))).collect()
    };
    let (a, mut b) =
        (make("a", [0.0, 0.25, 0.5, 0.75], 0.0), make("b", [0.0, 0.5, 0.25, 0.75], 0.01));
    b.reverse();
    assert_eq!(
        diff(1, &a, &b, &["--json", "--atol", "0.02"]).json()["summary"]["transposed"],
        2000
    );
    assert_eq!(diff(1, &a, &b, &["--json"]).json()["summary"]["added"], 2000);
}

#[test]
fn what_cannot_be_read_is_no_answer() {
    let folder = Folder::new();
    let prefix = folder.checkpoint(|shard| shard[0] ^= 1);
    for other in [&prefix, "mlp", "mlp.onnx"] {
        assert_has(&run(2, &["diff", other, &prefix]).stderr, "checksum");
    }
    assert_has(&pipe(2, &["diff", "-", "mlp"], &fill(&[1 << 50], &[1.0])).stderr, "--max-work");
}

#[test]
fn a_namesake_in_another_shape_differs_across_formats_too() {
    let folder = Folder::new();
    let onnx = folder.write("b.onnx", &onnx(&[floats("", &[3, 2], &[1., 4., 2., 5., 3., 6.])]));
    let output = pipe(1, &["diff", "-", &onnx], &fill(&[2, 3], &[1., 2., 3., 4., 5., 6.]));
    assert_has(&output.stdout, "[2, 3] -> [3, 2], axes [1, 0], equal values");
}

/// The expected figures are NumPy's.
#[test]
fn the_json_has_the_figures_and_can_be_sorted() {
    let a = [floats("near", &[2], &[3.0, 4.0]), floats("far", &[1, 2], &[1.0, 10.0])];
    let b = [floats("near", &[2], &[4.0, 4.0]), floats("far", &[1, 2], &[2.0, 8.0])];
    for metric in ["l2", "cosine", "abs"] {
        let far = &diff(1, &a, &b, &["--json", "--sort", metric]).json()["tensors"][0];
        assert_eq!((&far["a"]["name"], &far["max_abs_index"]), (&json!("far"), &json!([0, 1])));
        assert!((far["rel_l2_error"].as_f64().unwrap() - 0.271_163_072_273_320_2).abs() < 1e-12);
        assert!((far["cosine"].as_f64().unwrap() - 0.989_461_064_134_102_7).abs() < 1e-12);
    }
}

#[test]
fn human_names_are_shown() {
    let args = ["diff", "tf/saved_model", "mlp.onnx"];
    assert_has(&run(1, &args).stdout, "kernel/.ATTRIBUTES/VARIABLE_VALUE (dense/kernel)");
    let report = run(1, &[&args[..], &["--json", "--include", "dense/kernel"]].concat()).json();
    assert_eq!(report["tensors"][0]["a"]["human_name"], "dense/kernel");
}

#[test]
fn comparing_no_tensors_is_no_answer() {
    assert_has(&diff(2, &[], &[], &[]).stderr, "nothing to compare");
}

#[test]
fn a_search_that_a_limit_stops_is_no_answer() {
    let folder = Folder::new();
    let b = folder.write("b.onnx", &sparse(100_000, &[5], &[1e-3]));
    let zeros = fill(&[100_000], &[0.0]);
    pipe(0, &["diff", "-", &b, "--atol", "0.01"], &zeros);
    let output = pipe(2, &["diff", "-", &b, "--atol", "0.01", "--max-work", "500KB"], &zeros);
    assert_has(&output.stdout, "incomplete: 0 same, 2 undecided");
    assert_has(&output.stderr, "--max-work");
}

#[test]
fn graphs_that_differ_count_unless_tensors_are_chosen() {
    let mut model = std::fs::read(testdata("mlp.onnx")).unwrap();
    let at = model.windows(6).position(|field| field == b"\x22\x04Relu").unwrap();
    model[at + 2..at + 6].copy_from_slice(b"Tanh");
    let diff =
        |code, flags: &[&str]| pipe(code, &[&["diff", "mlp.onnx", "-"], flags].concat(), &model);
    for flags in [&[][..], &["--graph", "--weights"], &["--no-graph", "--graph"]] {
        assert_has(&diff(1, flags).stdout, "another graph");
    }
    for flag in ["--no-graph", "--weights", "--drop-optimizer", "--include=*", "--scope="] {
        assert_has(&diff(0, &[flag]).stdout, "differ: in the op of Relu");
    }

    let report = diff(1, &["--json"]).json();
    let graph = &report["graph"];
    let found = [&graph["status"], &graph["aspect"], &graph["a"]["op"], &graph["b"]["op"]];
    assert_eq!(found, ["different", "op", "Relu", "Tanh"]);
    let report = run(0, &["diff", "mlp.onnx", "mlp.onnx", "--json", "--graph"]).json();
    assert_eq!(report["graph"], json!({"status": "same"}));
}

#[test]
fn graphs_of_two_formats_are_said_to_be_left_out() {
    let folder = Folder::new();
    let b = folder.write("b.onnx", &sparse(4, &[0], &[0.0]));
    let graph = tf::constant("c", &tf::tensor(tf::DT_FLOAT, &[4]));
    assert_has(&pipe(0, &["diff", "-", &b], graph.as_ref()).stderr, "two formats");
}

#[test]
fn graphs_that_cannot_be_compared_are_no_answer() {
    for (other, why) in [("mlp", "has no graph"), ("mlp.onnx", "two formats")] {
        let output = run(2, &["diff", "mlp", other, "--graph", "--json"]);
        assert_has(&output.stderr, why);
        assert_eq!(output.json()["graph"]["status"], "not_compared");
    }
}
