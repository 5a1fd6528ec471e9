use fastrand::Rng;

use super::*;

/// Every finding must be a transposition by `axes`, of the tensor with the same number.
#[track_caller]
fn assert_transposed(a: &Model, b: &Model, options: Options, axes: &[usize]) {
    for finding in compare(a, b, options).0 {
        assert_eq!(finding.status, Status::Transposed, "{finding:?}");
        assert_eq!(finding.a.unwrap().name()[1..], finding.b.unwrap().name()[1..]);
        assert_eq!(finding.axes.as_deref(), Some(axes));
    }
}

#[test]
fn transposes_of_every_dtype_pair() {
    let (dims, axes, mut rng) = ([6, 1, 40, 6], [3, 2, 1, 0], Rng::with_seed(1));
    // The ONNX types, by their size in bytes. Random bytes also make NaNs of every kind.
    let sizes = [(1, 4), (2, 1), (3, 1), (4, 2), (5, 2), (6, 4), (7, 8), (9, 1), (10, 2), (11, 8)];
    let more = [(12, 4), (13, 8), (14, 8), (15, 16), (16, 2), (17, 1), (19, 1), (24, 1)];
    let (string, int4, varints) = ((onnx::STRING, 3), (22, 1), (-onnx::INT64, 1));
    for (dtype, size) in sizes.into_iter().chain(more).chain([string, int4, varints]) {
        let most = if dtype == onnx::BOOL { 1 } else { 255 };
        let element = |_| Vec::from_iter((0..size).map(|_| rng.u8(..=most)));
        let values = Vec::from_iter((0..1440).map(element));
        let tensor = |name: &str, (dims, values): (Vec<i64>, Vec<Vec<u8>>)| match dtype {
            onnx::STRING => onnx::tensor(name, dtype, &dims).each(6, values),
            22 => raw(name, dtype, &dims, values.chunks(2).map(|x| x[0][0] & 15 | x[1][0] << 4)),
            ..0 => values.iter().fold(onnx::tensor(name, -dtype, &dims), |wire, value| {
                wire.int(onnx::INT64_DATA, value[0].into())
            }),
            _ => raw(name, dtype, &dims, values.into_iter().flatten()),
        };
        let b = model([tensor("b", transpose(&values, &dims, &axes))]);
        assert_transposed(&model([tensor("a", (dims.into(), values))]), &b, Options::new(), &axes);
    }
}

#[test]
fn a_transpose_of_several_blocks_is_compared_to_its_last_element() {
    // A block holds 2^19 of these.
    let (dims, mut values) = ([1100, 600], Vec::from_iter(0..660_000));
    let (moved_dims, moved) = transpose(&values, &dims, &[1, 0]);
    let b = model([onnx::integers("w", &moved_dims, &moved)]);
    assert_transposed(&model([onnx::integers("w", &dims, &values)]), &b, Options::new(), &[1, 0]);
    values[659_999] += 1;
    let a = model([onnx::integers("w", &dims, &values)]);
    assert_eq!(counts(&a, &b, Options::new()), [(Status::Reshaped, 1)]);
}

/// Two models of `count` matrices: the second has them transposed, scaled and in reverse order.
fn transposed_matrices(count: usize, scale: f32, mut make: impl FnMut() -> Vec<f32>) -> [Model; 2] {
    let matrices = Vec::from_iter((0..count).map(|_| make()));
    let dims = [matrices[0].len().isqrt() as i64; 2];
    let a = matrices.iter().enumerate().map(|(at, it)| floats(format!("a{at}"), &dims, it));
    let b = matrices.iter().enumerate().rev().map(|(at, it)| {
        let scaled = Vec::from_iter(it.iter().map(|value| value * scale));
        floats(format!("b{at}"), &dims, &transpose(&scaled, &dims, &[1, 0]).1)
    });
    [model(a), model(b)]
}

#[test]
fn transposes_that_share_their_values_pair() {
    const SIDE: usize = 16;
    let shuffled = |rng: &mut Rng, mut values: Vec<f32>| {
        rng.shuffle(&mut values);
        values
    };
    let one_multiset = |rng: &mut Rng| shuffled(rng, (0..SIDE * SIDE).map(|i| i as f32).collect());
    let mask = |rng: &mut Rng| shuffled(rng, (0..SIDE * SIDE).map(|i| (i % 2) as f32).collect());
    let permutation = |rng: &mut Rng| {
        let columns = shuffled(rng, (0..SIDE).map(|i| i as f32).collect());
        (0..SIDE * SIDE).map(|i| f32::from(columns[i / SIDE] == (i % SIDE) as f32)).collect()
    };
    // Each of these plus its transpose is the same matrix.
    let tournament = |rng: &mut Rng| {
        let wins = Vec::from_iter((0..SIDE * SIDE).map(|_| rng.bool()));
        let cell = |i: usize, j: usize| i != j && wins[i.min(j) * SIDE + i.max(j)] == (i < j);
        (0..SIDE * SIDE).map(|at| f32::from(cell(at / SIDE, at % SIDE))).collect()
    };
    type Make<'a> = &'a dyn Fn(&mut Rng) -> Vec<f32>;
    for make in [&one_multiset as Make<'_>, &mask, &permutation, &tournament] {
        for (scale, options) in [(1.0, Options::new()), (1.001, within(0.0, 0.002))] {
            let mut rng = Rng::with_seed(2);
            let [a, b] = transposed_matrices(150, scale, || make(&mut rng));
            assert_transposed(&a, &b, options, &[1, 0]);
        }
    }
}

#[test]
fn the_order_of_many_equal_axes_is_found() {
    let (dims, axes) = ([2; 12], [7, 11, 0, 3, 9, 1, 10, 5, 2, 8, 6, 4]);
    let values = Vec::from_iter((0..4096).map(|i| i as f32));
    let (a, moved) = (model([floats("a", &dims, &values)]), transpose(&values, &dims, &axes).1);
    assert_transposed(&a, &model([floats("b", &dims, &moved)]), Options::new(), &axes);

    let dims = [2, 2, 2, 2, 2, 2, 64];
    let axes = [6, 5, 4, 3, 2, 1, 0];
    let (moved_dims, moved) = transpose(&values, &dims, &axes);
    let a = model([floats("w", &dims, &values)]);
    assert_transposed(&a, &model([floats("w", &moved_dims, &moved)]), Options::new(), &axes);
    let close = Vec::from_iter(moved.iter().map(|value| value + 0.25));
    for name in ["w", "b"] {
        assert_transposed(&a, &model([floats(name, &moved_dims, &close)]), within(0.3, 0.0), &axes);
    }
}

#[test]
fn floats_pair_across_widths_and_shapes() {
    let a = model([floats("a", &[4], &[1.0, 2.0, 3.0, 0.1]), floats("c", &[], &[f32::NAN])]);
    let b = model([doubles("b", &[2, 2], &[1.0, 2.0, 3.0, 0.1]), doubles("d", &[], &[-f64::NAN])]);
    let expected = [(Status::Renamed, 1), (Status::Removed, 1), (Status::Added, 1)];
    assert_eq!(counts(&a, &b, Options::new()), expected);
    assert_eq!(counts(&a, &b, within(0.0, 1e-7)), [(Status::Reshaped, 1), (Status::Renamed, 1)]);
}

/// The size of the largest matching, by trying every one.
fn most_pairs(a: &[[f32; 3]], b: &[[f32; 3]], agree: &dyn Fn(f32, f32) -> bool) -> u64 {
    let [first, rest @ ..] = a else { return 0 };
    let partners = (0..b.len()).filter(|&at| (0..3).all(|i| agree(first[i], b[at][i])));
    let with = partners.map(|at| 1 + most_pairs(rest, &[&b[..at], &b[at + 1..]].concat(), agree));
    with.max().unwrap_or(0).max(most_pairs(rest, b, agree))
}

#[test]
fn as_many_pair_within_a_tolerance_as_can() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..300 {
        let [a, b] = [(); 2].map(|()| [(); 7].map(|()| [(); 3].map(|()| rng.f32() * 4.0 - 1.0)));
        let (absolute, relative) = (rng.f64() * 2.0, rng.choice([0.0, 0.4, 1.5]).unwrap());
        let agree = |a: f32, b: f32| {
            (f64::from(a) - f64::from(b)).abs() <= absolute + relative * f64::from(b).abs()
        };
        let expected = most_pairs(&a, &b, &agree);
        let [a, b] =
            [("a", a), ("b", b)].map(|(name, it)| model(it.map(|x| floats(name, &[3], &x))));
        let (findings, report) = compare(&a, &b, within(absolute, relative));
        assert_eq!(report.summary[&Status::Renamed], expected);
        let mut partners = Vec::from_iter(findings.iter().filter_map(|it| it.b.as_ref()));
        partners.sort_by_key(|item| item.entry().position());
        assert!(partners.iter().map(|item| item.entry().position()).eq(0..7));
    }
}
