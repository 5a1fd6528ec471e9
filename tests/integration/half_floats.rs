//! Conversions to float16 and bfloat16. The expected values are found by search, not by rounding.

use tensorwire::half::{bf16, f16};
use tensorwire::{DType, Element, Float, tf};

fn convert<T: Element, F: Float>(values: &[T]) -> Vec<F> {
    let (shape, mut message) = ([values.len() as u64], Vec::new());
    tf::TensorWriter::new(values, &shape).unwrap().encode(&mut message);
    let mut out = vec![F::default(); values.len()];
    tf::decode_tensor(&message)
        .unwrap()
        .cursor()
        .unwrap()
        .allow_loss(true)
        .convert(&mut out)
        .unwrap();
    out
}

fn convert_to_bits<T: Element>(values: &[T], dtype: DType) -> Vec<u16> {
    match dtype {
        DType::F16 => convert(values).into_iter().map(f16::to_bits).collect(),
        _ => convert(values).into_iter().map(bf16::to_bits).collect(),
    }
}

/// The point halfway between each positive value, by its bits, and the next. The last leads to
/// infinity.
fn ties(dtype: DType) -> Vec<f64> {
    let value = |bits| match dtype {
        DType::F16 => f16::from_bits(bits).to_f64(),
        _ => bf16::from_bits(bits).to_f64(),
    };
    let mut values: Vec<f64> = (0..).map(value).take_while(|value| value.is_finite()).collect();
    values.push(2.0 * values[values.len() - 1] - values[values.len() - 2]);
    values.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect()
}

/// The bits of the value nearest to a number that compares with each tie as `compare` says.
fn nearest(ties: &[f64], negative: bool, compare: impl Fn(&f64) -> std::cmp::Ordering) -> u16 {
    let bits = ties.binary_search_by(compare).map_or_else(|above| above, |tie| tie + tie % 2);
    bits as u16 | u16::from(negative) << 15
}

fn check_floats<T: Element + Into<f64>>(values: &[T], dtype: DType) {
    let ties = ties(dtype);
    let infinity = ties.len() as u16;
    for (&value, bits) in values.iter().zip(convert_to_bits(values, dtype)) {
        let value: f64 = value.into();
        if value.is_nan() {
            assert!(bits & 0x7fff > infinity, "NaN became {bits:#x}");
        } else {
            let expected =
                nearest(&ties, value.is_sign_negative(), |tie| tie.total_cmp(&value.abs()));
            let largest = [f64::MAX, f32::MAX.into(), bf16::MAX.into()];
            let is_mask = [DType::F64, DType::F32, DType::BF16]
                .into_iter()
                .zip(largest)
                .any(|it| it == (T::DTYPE, value.abs()));
            let overflows = expected & 0x7fff == infinity;
            assert_eq!(bits, expected - u16::from(is_mask && overflows), "{value:e} to {dtype}");
        }
    }
}

fn check_integers<T: Element + TryFrom<i128> + Into<i128>>(dtype: DType) {
    let ties = ties(dtype);
    let near_ties = ties.iter().filter(|&&tie| (1.0..2e19).contains(&tie)).map(|&tie| tie as i128);
    let values: Vec<T> = near_ties
        .chain((0..=64).map(|power| 1 << power))
        .flat_map(|n| [n - 1, n, n + 1, 1 - n, -n, -n - 1])
        .filter_map(|n| n.try_into().ok())
        .collect();
    for (&value, bits) in values.iter().zip(convert_to_bits(&values, dtype)) {
        let value: i128 = value.into();
        // Ties may have a fraction, or be past any integer.
        let compare = |tie: &f64| (*tie as i128, tie.fract() > 0.0).cmp(&(value.abs(), false));
        assert_eq!(bits, nearest(&ties, value < 0, compare), "{value} to {dtype}");
    }
}

#[test]
fn doubles_are_rounded_once() {
    for dtype in [DType::F16, DType::BF16] {
        let nan_with_only_a_low_bit = f64::from_bits(f64::INFINITY.to_bits() + 1);
        let extremes = [0.0, 5e-324, 1e39, f64::MAX, f64::INFINITY, nan_with_only_a_low_bit];
        let near_ties = ties(dtype).into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]);
        let values: Vec<f64> = near_ties.chain(extremes).flat_map(|x| [x, -x]).collect();
        check_floats(&values, dtype);
    }
}

#[test]
fn integers_are_rounded_once() {
    for dtype in [DType::F16, DType::BF16] {
        check_integers::<i8>(dtype);
        check_integers::<u8>(dtype);
        check_integers::<i16>(dtype);
        check_integers::<u16>(dtype);
        check_integers::<i32>(dtype);
        check_integers::<u32>(dtype);
        check_integers::<i64>(dtype);
        check_integers::<u64>(dtype);
    }
}

#[test]
fn narrower_floats_are_rounded_to_nearest() {
    let singles: Vec<f32> = (0..=u32::MAX).step_by(65_521).map(f32::from_bits).collect();
    check_floats(&singles, DType::F16);
    check_floats(&singles, DType::BF16);
    check_floats(&(0..=u16::MAX).map(f16::from_bits).collect::<Vec<_>>(), DType::BF16);
    check_floats(&(0..=u16::MAX).map(bf16::from_bits).collect::<Vec<_>>(), DType::F16);
}
