use crate::files::{Case, Folder, fill, floats, integers, onnx, sparse};
use crate::run::{assert_has, pipe, run, squeezed};

#[test]
fn every_dtype_and_storage_shows() {
    for path in ["checkpoints/dtypes", "checkpoints/partitioned", "onnx/sparse.onnx"] {
        let case = Case::at(path);
        for tensor in &case.tensors {
            let heading =
                format!("{}: {} [{}]\n", tensor[0], tensor[1], tensor[2].replace(',', ", "));
            assert_has(&run(0, &case.args("show", &[&tensor[0]])).stdout, &heading);
        }
    }
}

#[test]
fn a_slice_takes_what_numpy_takes() {
    let model = onnx(&[integers("a", &[2, 3, 4], &Vec::from_iter(0..24))]);
    let expected = "\
a: int64 [2, 3, 4], sliced to [2, 2]
[[21 23]
 [13 15]]
";
    let args = ["show", "-", "a", "--slice", "-1,::-2,1::2", "--no-histogram"];
    assert_eq!(pipe(0, &args, &model).stdout, expected);
    assert_has(&pipe(0, &["show", "-", "--slice", "1:1"], &model).stdout, "\n[]\n");
    assert_has(&pipe(2, &["show", "-", "--slice", "2"], &model).stderr, "outside axis 0");
}

#[test]
fn the_histogram_counts_the_selection_exactly() {
    let max = i64::MAX;
    let model = onnx(&[integers("a", &[4], &[0, max, max - 1, max])]);
    let shown = squeezed(&pipe(0, &["show", "-", "--slice", "1:"], &model).stdout);
    assert_has(&shown, "[9223372036854775807 9223372036854775806 9223372036854775807]");
    assert_has(&shown, "count\n9223372036854775806 1 █");
    assert_has(&shown, "\n9223372036854775807 2 █");
}

#[test]
fn huge_fills_and_sparse_tensors_are_not_expanded() {
    let huge = fill(&[1_000_000, 1_000_000], &[f32::NAN, 1.0, 2.0]);
    let shown = squeezed(&pipe(0, &["show", "-"], &huge).stdout);
    assert_has(&shown, "[[nan 1. 2. ... 2. 2. 2.]\n");
    assert_has(&shown, " 999,999,999,998 █");
    let shown = squeezed(&pipe(0, &["show", "-", "--slice", ":,::2"], &huge).stdout);
    assert_has(&shown, "\n2 499,999,999,999 █");
    assert_has(&shown, "\nnan 1 ");

    // Of the two values at position 4, the last counts.
    let huge = sparse(1_000_000_000_000, &[4, 1, 4], &[9.0, 7.0, f32::INFINITY]);
    let shown = squeezed(&pipe(0, &["show", "-", "--slice", "::2"], &huge).stdout);
    assert_has(&shown, "[ 0. 0. inf ... 0. 0. 0.]");
    assert_has(&shown, "count\n0 499,999,999,999 █");
    assert_has(&shown, "\ninf 1 ");
}

#[test]
fn short_names_work_and_mistyped_ones_get_suggestions() {
    assert_has(&run(0, &["show", "mlp", "step"]).stdout, "\n1500\n");
    assert_has(
        &run(2, &["show", "mlp", "hiden/kernal"]).stderr,
        r#"did you mean "hidden/kernel"?"#,
    );
    assert_has(&run(2, &["show", "mlp.onnx", "bias"]).stderr, r#""fc1.bias" or "fc2.bias""#);
}

#[test]
fn repeated_names_can_be_chosen() {
    let model = onnx(&[floats("w", &[], &[1.5]), floats("w", &[], &[2.5])]);
    assert_has(&pipe(2, &["show", "-", "w"], &model).stderr, "--scope or --nth");
    assert_has(&pipe(0, &["show", "-", "w", "--nth", "1"], &model).stdout, "\n2.5\n");
    run(2, &["show", "onnx/scopes.onnx", "w"]);
    assert_has(&run(0, &["show", "onnx/scopes.onnx", "w", "--scope", ""]).stdout, "w: ");
}

#[test]
fn a_damaged_tensor_is_not_shown() {
    let folder = Folder::new();
    let prefix = folder.checkpoint(|shard| shard.iter_mut().for_each(|byte| *byte ^= 1));
    let output = run(2, &["show", &prefix, "hidden/kernel", "--slice", "0,0"]);
    assert_has(&output.stderr, "checksum");
    assert_eq!(output.stdout, "");
}

#[test]
fn damage_outside_the_slice_is_noticed_wherever_a_checksum_can_tell() {
    let listing = run(0, &["ls", "mlp", "--json", "-i", "hidden/kernel"]).json();
    let offset = listing["tensors"][0]["offset"].as_u64().unwrap() as usize;
    let folder = Folder::new();
    let prefix = folder.checkpoint(|shard| shard[offset + 1000] ^= 1);
    for slice in ["0,0", "-1", "0:0", "::15,::31"] {
        for flags in [&[][..], &["--no-mmap"]] {
            let args = [&["show", &prefix, "hidden/kernel", "--slice", slice], flags].concat();
            assert_eq!(run(2, &args).stdout, "");
        }
    }
}
