//! The expected figures are NumPy's: `norm(a - b) / norm(b)`, `vdot(a, b).real / norm(a) / norm(b)`
//! and `unravel_index(abs(a - b).argmax(), b.shape)`.

use tensorwire::jobs::diff::Metric;

use super::*;

const COMPLEX128: i64 = 15;

#[derive(Clone, Copy, Debug)]
struct Distance {
    differing: u64,
    max_absolute: f64,
    max_relative: f64,
    relative_l2: f64,
    cosine: f64,
}

fn measure(a: Wire, b: Wire, options: Options) -> (Distance, Option<Vec<u64>>) {
    let (a, b) = (model([a]), model([b]));
    let [finding] = &compare(&a, &b, options).0[..] else { panic!("not one pair") };
    let distance = Distance {
        differing: finding.differing.unwrap(),
        max_absolute: finding.max_abs_error.unwrap(),
        max_relative: finding.max_rel_error.unwrap(),
        relative_l2: finding.rel_l2_error.unwrap(),
        cosine: finding.cosine.unwrap(),
    };
    (distance, finding.max_abs_index.clone())
}

#[track_caller]
fn assert_figures(distance: Distance, relative_l2: f64, cosine: f64) {
    let is_close = |got: f64, expected: f64| (got / expected - 1.0).abs() < 1e-12;
    let is_right = is_close(distance.relative_l2, relative_l2) && is_close(distance.cosine, cosine);
    assert!(is_right, "{distance:?}");
}

fn complex(values: [f64; 4]) -> Wire {
    raw("z", COMPLEX128, &[2], values.iter().flat_map(|value| value.to_le_bytes()))
}

#[test]
fn figures_are_numpys_in_any_dtype_and_order() {
    let dims = [2, 3, 1000];
    let a = Vec::from_iter((0..6000_i64).map(|i| i * i % 1009 - 500));
    let shift = |i: i64| (i * 7 % 13 + if i == 4321 { 20 } else { 0 }) as f32 + 0.5;
    let b = Vec::from_iter(a.iter().zip(0..).map(|(&a, i)| a as f32 + shift(i)));
    let as_floats = floats("w", &dims, &Vec::from_iter(a.iter().map(|&a| a as f32)));
    let (moved_dims, moved) = transpose(&b, &dims, &[2, 0, 1]);
    for a in [as_floats, onnx::integers("w", &dims, &a)] {
        for (b, options, index) in [
            (floats("w", &dims, &b), Options::new(), [1, 1, 321]),
            (floats("w", &moved_dims, &moved), within(30.0, 0.0), [321, 1, 1]),
        ] {
            let (distance, largest_at) = measure(a.clone(), b, options);
            assert_figures(distance, 0.025_028_339_064_879_64, 0.999_686_861_182_862_1);
            assert_eq!((distance.max_absolute, distance.max_relative), (29.5, 17.0));
            assert_eq!(largest_at.unwrap(), index);
        }
    }
}

#[test]
fn figures_hold_where_squares_and_gaps_overflow_or_underflow() {
    for unit in [1.0, 3e307, 1e160, 1e-170, f64::from_bits(1)] {
        let vector = |values: [f64; 2]| doubles("w", &[2], &values.map(|value| value * unit));
        let (distance, _) = measure(vector([3.0, -4.0]), vector([-3.0, 5.0]), Options::new());
        assert_figures(distance, 1.855_040_827_202_527, -0.994_691_793_826_551_2);
        assert!((distance.max_relative - 2.0).abs() < 1e-12, "{distance:?}");

        let [a, b] = [[1.0, 2.0, 3.0, -1.0], [1.0, 1.0, 2.0, 2.0]].map(|z| z.map(|x| x * unit));
        let (distance, _) = measure(complex(a), complex(b), Options::new());
        assert_figures(distance, 1.048_808_848_170_151_4, 0.571_547_606_649_408_2);
        assert!((distance.max_relative - 1.118_033_988_749_895).abs() < 1e-12, "{distance:?}");
        assert_eq!(distance.differing, 2);
    }
}

#[test]
fn huge_complex_numbers_differ() {
    let [a, b] = [1e308, 1.5e308].map(|part| model([complex([part; 4])]));
    assert_eq!(verdict(&a, &b, Options::new()), Verdict::Different);
    assert_eq!(verdict(&a, &b, within(0.0, 0.3)), Verdict::Different);
    assert_eq!(verdict(&a, &b, within(0.0, 0.4)), Verdict::Equal);
}

#[test]
fn values_that_are_not_finite_count_only_where_they_differ() {
    let vector = |values: [f32; 4]| floats("w", &[4], &values);
    let a = vector([f32::NAN, 3.0, f32::NEG_INFINITY, 4.0]);
    let b = vector([f32::NAN, 4.0, f32::NEG_INFINITY, 4.0]);
    let (distance, _) = measure(a.clone(), b, Options::new());
    assert_figures(distance, 0.176_776_695_296_636_87, 0.989_949_493_661_166_4);

    let (distance, index) = measure(a, vector([f32::NAN, 9.0, 0.0, f32::NAN]), within(9.0, 9.0));
    assert_eq!((distance.differing, distance.relative_l2), (2, f64::INFINITY));
    assert!(distance.cosine.is_nan());
    assert_eq!(index.unwrap(), [2]);
}

#[test]
fn each_metric_sorts_its_worst_first() {
    let tensors = [
        ("same", [1.0, 2.0], [1.0, 2.0]),
        ("large", [100.0, 200.0], [100.0, 230.0]), // 0.12, 0.9986, 30
        ("turned", [1.0, 2.0], [2.0, 1.0]),        // 0.63, 0.8, 1
        ("scaled", [1.0, 2.0], [10.0, 20.0]),      // 0.9, 1, 18
        ("nan", [1.0, 2.0], [1.0, f32::NAN]),
    ];
    let gone = floats("gone", &[], &[7.0]);
    let a = model([gone].into_iter().chain(tensors.map(|(name, a, _)| floats(name, &[2], &a))));
    let b = model(tensors.map(|(name, _, b)| floats(name, &[2], &b)));
    for (metric, expected) in [
        (Metric::RelativeL2, ["nan", "scaled", "turned", "large", "same", "gone"]),
        (Metric::Cosine, ["nan", "turned", "large", "scaled", "same", "gone"]),
        (Metric::MaxAbsolute, ["nan", "large", "scaled", "turned", "same", "gone"]),
    ] {
        let (findings, _) = compare(&a, &b, Options::new().sort(Some(metric)));
        assert_eq!(
            Vec::from_iter(findings.iter().map(|it| it.a.as_ref().unwrap().name())),
            expected
        );
    }
}
