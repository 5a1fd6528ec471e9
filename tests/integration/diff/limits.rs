use tensorwire::{ErrorKind, Limit, Limits};
use tensorwire_testing::wire::tf;

use super::*;

/// Compares two models that are opened with this work limit.
fn with_work(models: [&Model; 2], options: Options, bytes: u64) -> (Vec<ErrorKind>, Report) {
    let opening = tensorwire::Options::new().limits(Limits::new().with(Limit::Work, bytes));
    let [a, b] = models.map(|it| opening.load(it.read_root().unwrap().into_owned()).unwrap());
    let (findings, mut report) = compare(&a, &b, options);
    report.summary.retain(|_, count| *count > 0);
    (findings.into_iter().filter_map(|it| Some(it.error?.error.kind())).collect(), report)
}

/// A tensor of zeros with one value.
fn sparse(name: &str, dims: &[i64], position: i64, value: f32) -> Wire {
    onnx::sparse(&floats(name, &[1], &[value]), &onnx::integers("", &[1], &[position]), dims)
}

fn zeros(count: usize, dims: &[i64]) -> Model {
    let nodes =
        (0..count).map(|at| tf::constant(format!("a{at}"), &tf::tensor(tf::DT_FLOAT, dims)));
    open(nodes.fold(Wire::default(), Wire::raw))
}

#[test]
fn what_a_file_stores_pairs_without_any_allowance_of_work() {
    let values = Vec::from_iter((0..60_000).map(|i| i as f32));
    let (dims, moved) = transpose(&values, &[200, 300], &[1, 0]);
    let a = model([floats("a", &[200, 300], &values)]);
    for shift in [0.0, 0.25] {
        let b = model([floats("b", &dims, &Vec::from_iter(moved.iter().map(|x| x + shift)))]);
        let (_, report) = with_work([&a, &b], within(0.3, 0.0), 0);
        assert_eq!(report.summary, [(Status::Transposed, 1)].into());
    }
}

#[test]
fn pairing_that_would_pass_the_work_limit_is_no_answer() {
    let a = zeros(1, &[100_000]);
    let b = open(onnx::model(onnx::SPARSE_INITIALIZER, [sparse("b", &[100_000], 5, 1e-3)]));
    assert_eq!(verdict(&a, &b, within(0.01, 0.0)), Verdict::Equal);
    let (errors, report) = with_work([&a, &b], within(0.01, 0.0), 500_000);
    assert_eq!((report.verdict, report.summary[&Status::Undecided]), (Verdict::Incomplete, 2));
    assert_eq!(errors, [ErrorKind::Limit(Limit::Work); 2]);
}

/// Each of these pairs would have to be read to its end, in each of 120 orders.
#[test]
fn tensors_that_nearly_fit_cost_no_search_without_a_tolerance() {
    let dims = [6; 5];
    let b = (0..8).map(|at| sparse(&format!("b{at}"), &dims, 6_i64.pow(5) - 2, 1.0));
    let (a, b) = (zeros(8, &dims), open(onnx::model(onnx::SPARSE_INITIALIZER, b)));
    let expected = [(Status::Removed, 8), (Status::Added, 8)];
    // That is little more than reading each tensor once.
    assert_eq!(with_work([&a, &b], Options::new(), 250_000).1.summary, expected.into());
    let (_, report) = with_work([&a, &b], within(0.5, 0.0), 1 << 20);
    assert_eq!(report.summary, [(Status::Undecided, 16)].into());
}

#[test]
fn a_search_that_is_not_linear_stops_under_any_work_limit() {
    // No order of the axes fits, and only reading shows that.
    let (dims, values) = ([2; 15], Vec::from_iter((0..1 << 15).map(|i| f32::from(i % 3 == 1))));
    let few_ones = Vec::from_iter((0..1 << 15).map(|i| f32::from(i == 32_767 || i == 12_345)));
    let a = model([floats("a", &dims, &values), floats("other", &[], &[1.0])]);
    let b = model([floats("b", &dims, &few_ones)]);
    let (errors, report) = with_work([&a, &b], within(0.5, 0.0), u64::MAX);
    assert_eq!(report.verdict, Verdict::Incomplete);
    assert_eq!(report.summary, [(Status::Removed, 1), (Status::Undecided, 2)].into());
    assert_eq!(errors, [ErrorKind::Ambiguous; 2]);
}

/// Sorting these indices anew for each of the other model's tensors would pass the work limit.
#[test]
fn one_costly_tensor_is_not_tried_against_each_of_many() {
    let indices = Vec::from_iter((0..20_000).map(|i| i % 2));
    let values = floats("s", &[20_000], &[1.0; 20_000]);
    let costly = onnx::sparse(&values, &onnx::integers("", &[20_000], &indices), &[2]);
    let a = model((0..1000).map(|i| floats(format!("a{i}"), &[2], &[i as f32 + 5.0, 1.0])));
    let b = open(onnx::model(onnx::SPARSE_INITIALIZER, [costly]));
    for options in [Options::new(), within(0.1, 0.1)] {
        let expected = [(Status::Removed, 1000), (Status::Added, 1)];
        assert_eq!(with_work([&a, &b], options, 100).1.summary, expected.into());
    }
}
