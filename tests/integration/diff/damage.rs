//! What was not read is never equal.

use tensorwire::jobs::Filter;
use tensorwire_testing::checkpoint::{self, row};
use tensorwire_testing::wire::tf;

use super::*;

fn checkpoint(index: Vec<u8>, data: &[u8]) -> Model {
    checkpoint::files(index, data).open(&tensorwire::Options::new()).unwrap()
}

#[test]
fn a_variable_with_a_gap_compares_only_with_its_like() {
    let open = |cuts: &[(i64, i64)], values: [u8; 6]| {
        let files = checkpoint::files(checkpoint::partitioned(6, cuts), values);
        files.open(&tensorwire::Options::new().checksums(false)).unwrap()
    };
    let partial = open(&[(0, 2), (4, 2)], [0; 6]);
    let (shifted, whole) = (open(&[(0, 2), (3, 2)], [0; 6]), open(&[(0, 2), (2, 4)], [0; 6]));
    let renamed = model([raw("v", onnx::UINT8, &[6], [0; 6].into_iter())]);
    let reshaped = model([raw("w", onnx::UINT8, &[2, 3], [0; 6].into_iter())]);
    assert_eq!(verdict(&whole, &renamed, Options::new()), Verdict::Equal);
    for other in [&shifted, &whole, &renamed, &reshaped] {
        assert_eq!(verdict(&partial, other, Options::new()), Verdict::Incomplete);
        assert_eq!(verdict(other, &partial, within(1.0, 1.0)), Verdict::Incomplete);
    }

    let unused_bytes_differ = open(&[(0, 2), (4, 2)], [0, 0, 9, 9, 0, 0]);
    assert_eq!(verdict(&partial, &unused_bytes_differ, Options::new()), Verdict::Equal);
    let changed = open(&[(0, 2), (4, 2)], [1, 0, 0, 0, 0, 3]);
    let (findings, report) = compare(&partial, &changed, Options::new());
    assert_eq!(
        (report.verdict, findings[0].max_abs_index.clone()),
        (Verdict::Different, Some(vec![5]))
    );
}

#[test]
fn a_wrong_checksum_is_found_though_both_models_have_it() {
    let values = vec![7; 300_000];
    let index = |name: &str| {
        let entry = checkpoint::summed_entry(tf::DT_UINT8, &[300_000], 0, &values);
        checkpoint::index([row(0, name, &entry)])
    };
    let sound = checkpoint(index("w"), &values);
    let [damaged, renamed] = ["w", "v"].map(|name| checkpoint(index(name), &[8; 300_000]));
    for other in [&sound, &damaged, &renamed] {
        assert_eq!(verdict(&damaged, other, within(1.0, 0.0)), Verdict::Incomplete);
        assert_eq!(verdict(other, &damaged, Options::new()), Verdict::Incomplete);
    }
}

#[test]
fn a_damaged_object_graph_is_no_answer_even_if_left_out() {
    let object_graph = checkpoint::entry(tf::DT_STRING, &[], 1, 8);
    let weight = checkpoint::summed_entry(tf::DT_UINT8, &[1], 0, &[7]);
    let rows = [row(0, "_CHECKPOINTABLE_OBJECT_GRAPH", &object_graph), row(0, "w", &weight)];
    let model = checkpoint(checkpoint::index(rows), &[7; 9]);
    let (_, report) = compare(&model, &model, Options::new().filter(Filter::new().include("w")));
    assert_eq!((report.summary[&Status::Same], report.verdict), (1, Verdict::Incomplete));
    assert_eq!(report.missing[0].kind, Some(tensorwire::MissingKind::LostNames));
}
