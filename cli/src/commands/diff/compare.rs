//! Compares values, element by element.

use tensorwire::num_complex::Complex64;
use tensorwire::{Result, Tensor};
use tensorwire_tools::values::{Reader, Value};

/// As in NumPy, `a` is close to `b` if `|a - b| <= absolute + relative * |b|`.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    pub fn is_exact(self) -> bool {
        self.absolute == 0.0 && self.relative == 0.0
    }

    fn at(self, size: f64) -> f64 {
        self.absolute + self.relative * size
    }
}

/// How far apart two tensors are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distance {
    /// Elements that are not close.
    pub differing: u64,
    pub max_absolute: f64,
    pub max_relative: f64,
}

impl Distance {
    #[inline]
    pub fn add(&mut self, a: Value<'_>, b: Value<'_>, tolerance: Tolerance) {
        if a == b {
            return;
        }
        let (gap, size) = gap_and_size(a, b);
        if gap > 0.0 {
            self.differing += u64::from(gap.is_infinite() || gap > tolerance.at(size));
            self.max_absolute = self.max_absolute.max(gap);
            self.max_relative = self.max_relative.max(gap / size);
        }
    }

    /// As [`Self::add`] for each pair, but with no branches unless some gap is not finite.
    fn add_floats(&mut self, a: &[f64], b: &[f64], tolerance: Tolerance) {
        let (mut quick, mut all_finite) = (*self, true);
        // Unlike `f64::max`, this is one instruction. It too passes over the NaN of 0 / 0.
        let max = |so_far: f64, new: f64| if new > so_far { new } else { so_far };
        for (a, b) in a.iter().zip(b) {
            let (gap, size) = ((a - b).abs(), b.abs());
            all_finite &= gap < f64::INFINITY;
            quick.differing += u64::from(gap > tolerance.at(size));
            quick.max_absolute = max(quick.max_absolute, gap);
            quick.max_relative = max(quick.max_relative, gap / size);
        }
        if all_finite {
            *self = quick;
        } else {
            a.iter().zip(b).for_each(|(&a, &b)| self.add(a.into(), b.into(), tolerance));
        }
    }
}

/// `|a - b|` and `|b|`. The gap is infinite between values that no tolerance brings together.
#[inline]
fn gap_and_size(a: Value<'_>, b: Value<'_>) -> (f64, f64) {
    const APART: (f64, f64) = (f64::INFINITY, 0.0);
    if let (Value::Float(a), Value::Float(b)) = (a, b)
        && a.is_finite()
        && b.is_finite()
    {
        return ((a - b).abs(), b.abs());
    }
    if let (Some(a), Some(b)) = (integer(a), integer(b)) {
        return (a.abs_diff(b) as f64, b.unsigned_abs() as f64);
    }
    match (complex(a), complex(b)) {
        (Some(a), Some(b)) if a == b || a.is_nan() && b.is_nan() => (0.0, 0.0),
        (Some(a), Some(b)) if a.is_finite() && b.is_finite() => ((a - b).norm(), b.norm()),
        _ => APART,
    }
}

/// Whole floats count, so that 2^53 + 1 differs from the float that it would round to.
fn integer(value: Value<'_>) -> Option<i128> {
    match value {
        Value::Integer(integer) => Some(integer),
        Value::Float(real) | Value::Complex(Complex64 { re: real, im: 0.0 }) => {
            (real.fract() == 0.0 && real.abs() < 1e30).then_some(real as i128)
        }
        _ => None,
    }
}

fn complex(value: Value<'_>) -> Option<Complex64> {
    match value {
        Value::Integer(integer) => Some((integer as f64).into()),
        Value::Float(float) => Some(float.into()),
        Value::Complex(complex) => Some(complex),
        Value::Bytes(_) => None,
    }
}

/// Compares two tensors of one length in row-major order, until `enough` says to stop.
pub fn compare(
    a: &Tensor<'_>,
    b: &Tensor<'_>,
    tolerance: Tolerance,
    enough: impl Fn(&Distance) -> bool,
) -> Result<Distance> {
    let mut distance = Distance::default();
    if a.dtype() == b.dtype() && a.dtype().size().is_some() && same_bytes(a, b)? {
        return Ok(distance);
    }
    if a.dtype().is_float() && b.dtype().is_float() {
        let (mut a, mut b) = (a.cursor()?, b.cursor()?);
        let (mut left, mut right) = ([0.0; 256], [0.0; 256]);
        while !enough(&distance)
            && let count @ 1.. = a.convert(&mut left)?.min(b.convert(&mut right)?)
        {
            distance.add_floats(&left[..count], &right[..count], tolerance);
        }
        return Ok(distance);
    }
    let (mut a, mut b) = (Reader::of_tensor(a)?, Reader::of_tensor(b)?);
    while !enough(&distance)
        && let (a @ [_, ..], b) = (a.read(u64::MAX)?, b.read(u64::MAX)?)
    {
        a.iter().zip(b).for_each(|(&a, &b)| distance.add(a, b, tolerance));
    }
    Ok(distance)
}

/// The usual case, at the speed of memory.
fn same_bytes(a: &Tensor<'_>, b: &Tensor<'_>) -> Result<bool> {
    let (mut a, mut b) = (a.cursor()?, b.cursor()?);
    let mut left: &[u8] = &[];
    while let Some(mut right) = b.next_bytes()? {
        while !right.is_empty() {
            if left.is_empty() {
                let Some(next) = a.next_bytes()? else { return Ok(false) };
                left = next;
            }
            let len = left.len().min(right.len());
            if left[..len] != right[..len] {
                return Ok(false);
            }
            (left, right) = (&left[len..], &right[len..]);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differ(a: impl Into<Value<'static>>, b: impl Into<Value<'static>>, t: [f64; 2]) -> bool {
        let mut distance = Distance::default();
        distance.add(a.into(), b.into(), Tolerance { absolute: t[0], relative: t[1] });
        distance.differing == 1
    }

    #[test]
    fn exact_means_equal_as_numbers() {
        let exact = [0.0; 2];
        assert!(!differ(f64::NAN, -f64::NAN, exact));
        assert!(!differ(0.0, -0.0, exact));
        assert!(!differ(3_i8, 3.0, exact));
        assert!(differ(u64::MAX, u64::MAX - 1, exact));
        assert!(differ((1_i64 << 53) + 1, (1_i64 << 53) as f64, exact));
        assert!(differ(Complex64::new(1.0, 2.0), Complex64::new(1.0, -2.0), exact));
    }

    #[test]
    fn the_quick_path_agrees_with_the_general_one() {
        let floats = [0.0, -0.0, 1.0, 1.25, -3.0, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN];
        let tolerance = Tolerance { absolute: 0.125, relative: 0.1 };
        for (a, b) in floats.into_iter().flat_map(|a| floats.map(|b| (a, b))) {
            let (mut quick, mut general) = (Distance::default(), Distance::default());
            quick.add_floats(&[a], &[b], tolerance);
            general.add(a.into(), b.into(), tolerance);
            assert_eq!(quick, general, "{a} and {b}");
        }
    }

    /// The expected answers are those of `numpy.isclose`.
    #[test]
    fn tolerances_are_numpys() {
        assert!(!differ(1.0, 2.0, [0.0, 0.5]));
        assert!(differ(2.0, 1.0, [0.0, 0.5]));
        assert!(!differ(2.0, 1.0, [0.5, 0.5]));
        assert!(differ(1.0, f64::INFINITY, [1e300; 2]));
        assert!(differ(f64::NAN, 1.0, [1e300; 2]));
    }
}
