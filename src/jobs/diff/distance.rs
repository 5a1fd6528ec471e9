//! How far apart values are.

use num_complex::Complex64;

use super::norms::Norms;
use crate::jobs::values::Value;

/// As in NumPy, `a` agrees with `b` if `|a - b| <= absolute + relative * |b|`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    pub fn is_exact(self) -> bool {
        self.absolute == 0.0 && self.relative == 0.0
    }

    pub fn agrees(self, a: Value<'_>, b: Value<'_>) -> bool {
        match Gap::between(a, b) {
            Gap::None => true,
            Gap::Finite { gap, size, scale } => gap <= self.absolute * scale + self.relative * size,
            Gap::Unbounded => false,
        }
    }
}

/// How far apart the values of two tensors are: the figures of a [`Finding`](super::Finding).
#[derive(Clone, Copy, Debug)]
pub(super) struct Distance {
    pub differing: u64,
    pub max_absolute: f64,
    pub max_relative: f64,
    pub relative_l2: f64,
    pub cosine: f64,
    /// The first row-major position in `b` with the largest difference, if there is a difference.
    pub largest_at: Option<u64>,
}

impl Distance {
    pub const ZERO: Self = Self {
        differing: 0,
        max_absolute: 0.0,
        max_relative: 0.0,
        relative_l2: 0.0,
        cosine: 1.0,
        largest_at: None,
    };
}

/// Takes pairs of values in any order, and gives their [`Distance`].
pub(super) struct Meter {
    tolerance: Tolerance,
    so_far: Distance,
    /// `None` once a gap is unbounded.
    norms: Option<Norms>,
}

impl Meter {
    pub fn new(tolerance: Tolerance) -> Self {
        Self { tolerance, so_far: Distance::ZERO, norms: Some(Norms::default()) }
    }

    pub fn differs(&self) -> bool {
        self.so_far.differing > 0
    }

    pub fn finish(self) -> Distance {
        let (relative_l2, cosine) = match self.norms {
            _ if self.so_far.largest_at.is_none() => return Distance::ZERO,
            Some(norms) => (norms.relative_l2(), norms.cosine()),
            None => (f64::INFINITY, f64::NAN),
        };
        Distance { relative_l2, cosine, ..self.so_far }
    }

    pub fn add(&mut self, a: Value<'_>, b: Value<'_>, position: u64) {
        let (absolute, relative) = match Gap::between(a, b) {
            Gap::None => (0.0, 0.0),
            Gap::Finite { gap, size, scale } => (gap / scale, gap / size),
            Gap::Unbounded => {
                self.norms = None;
                (f64::INFINITY, f64::INFINITY)
            }
        };
        if absolute > 0.0 {
            self.so_far.differing += u64::from(!self.tolerance.agrees(a, b));
            self.note_largest(absolute, relative, || position);
        }
        if let (Some(norms), Some(a), Some(b)) = (&mut self.norms, finite(a), finite(b)) {
            if a.im == 0.0 && b.im == 0.0 {
                // This gap is exact between integers that round to one float.
                norms.add(a.re, b.re, absolute);
            } else {
                norms.add(a.re, b.re, a.re - b.re);
                norms.add(a.im, b.im, a.im - b.im);
            }
        }
    }

    /// As [`Self::add`] for each pair from `start` on, but in vector instructions if the values
    /// are of ordinary size.
    pub fn add_floats(&mut self, a: &[f64], b: &[f64], start: u64) {
        let Some(chunk) = Chunk::measure(a, b, self.tolerance) else {
            let pairs = a.iter().zip(b).zip(start..);
            return pairs.for_each(|((&a, &b), at)| self.add(Value::Float(a), Value::Float(b), at));
        };
        self.so_far.differing += chunk.differing;
        self.norms.iter_mut().for_each(|norms| norms.add_products(chunk.products));
        if chunk.max_absolute > 0.0 {
            let is_smaller = |&(a, b): &(&f64, &f64)| (a - b).abs() < chunk.max_absolute;
            let position = || start + a.iter().zip(b).take_while(is_smaller).count() as u64;
            self.note_largest(chunk.max_absolute, chunk.max_relative, position);
        }
    }

    fn note_largest(&mut self, absolute: f64, relative: f64, position: impl FnOnce() -> u64) {
        let so_far = &mut self.so_far;
        so_far.max_relative = so_far.max_relative.max(relative);
        if absolute > so_far.max_absolute {
            (so_far.max_absolute, so_far.largest_at) = (absolute, Some(position()));
        } else if absolute == so_far.max_absolute {
            so_far.largest_at = so_far.largest_at.min(Some(position()));
        }
    }
}

/// The measurements of a short run of floats.
struct Chunk {
    differing: u64,
    max_absolute: f64,
    max_relative: f64,
    /// For [`Norms::add_products`].
    products: [f64; 4],
}

impl Chunk {
    /// Sums that do not wait for each other, so that the compiler can put them in one register.
    const LANES: usize = 4;
    /// Below this, a sum of squares may have lost terms to underflow.
    const SMALLEST_SUM: f64 = 1e-280;

    /// `None` if a value is not finite, or a square overflows or underflows.
    fn measure(a: &[f64], b: &[f64], tolerance: Tolerance) -> Option<Self> {
        // Unlike `f64::max`, this is one instruction. It too passes over the NaN of 0 / 0.
        let max = |so_far: f64, new: f64| if new > so_far { new } else { so_far };
        let [mut differing, mut absolute, mut relative] = [[0.0; Self::LANES]; 3];
        let [mut aa, mut bb, mut ab, mut gaps] = [[0.0; Self::LANES]; 4];
        let mut add = |lane: usize, a: f64, b: f64| {
            let (gap, size) = ((a - b).abs(), b.abs());
            let allowed = tolerance.absolute + tolerance.relative * size;
            differing[lane] += if gap > allowed { 1.0 } else { 0.0 };
            absolute[lane] = max(absolute[lane], gap);
            relative[lane] = max(relative[lane], gap / size);
            aa[lane] += a * a;
            bb[lane] += b * b;
            ab[lane] += a * b;
            gaps[lane] += gap * gap;
        };
        let (whole_a, rest_a) = a.as_chunks::<{ Self::LANES }>();
        let (whole_b, rest_b) = b.as_chunks::<{ Self::LANES }>();
        for (a, b) in whole_a.iter().zip(whole_b) {
            (0..Self::LANES).for_each(|lane| add(lane, a[lane], b[lane]));
        }
        rest_a.iter().zip(rest_b).for_each(|(&a, &b)| add(0, a, b));

        let [differing, aa, bb, ab, gaps] =
            [differing, aa, bb, ab, gaps].map(|lanes| lanes.iter().sum::<f64>());
        let [max_absolute, max_relative] =
            [absolute, relative].map(|lanes| lanes.into_iter().fold(0.0, max));
        let is_sound = |sum: f64, terms: &[f64]| {
            (Self::SMALLEST_SUM..f64::INFINITY).contains(&sum) || terms.iter().all(|&x| x == 0.0)
        };
        let (differing, products) = (differing as u64, [aa, bb, ab, gaps]);
        let chunk = Self { differing, max_absolute, max_relative, products };
        (is_sound(aa, a) && is_sound(bb, b) && is_sound(gaps, &[max_absolute])).then_some(chunk)
    }
}

enum Gap {
    None,
    /// `|a - b|` and `|b|`, each times `scale`: a power of two that keeps them within an `f64`.
    Finite {
        gap: f64,
        size: f64,
        scale: f64,
    },
    /// No tolerance brings the values together.
    Unbounded,
}

impl Gap {
    fn between(a: Value<'_>, b: Value<'_>) -> Self {
        if a == b {
            return Self::None;
        }
        if let (Some(a), Some(b)) = (integer(a), integer(b)) {
            let (gap, size) = (a.abs_diff(b) as f64, b.unsigned_abs() as f64);
            return Self::Finite { gap, size, scale: 1.0 };
        }
        match (complex(a), complex(b)) {
            (Some(a), Some(b)) if a == b || a.is_nan() && b.is_nan() => Self::None,
            (Some(a), Some(b)) if a.is_finite() && b.is_finite() => Self::of_finite(a, b),
            _ => Self::Unbounded,
        }
    }

    fn of_finite(a: Complex64, b: Complex64) -> Self {
        let scaled = |scale: f64| ((a * scale - b * scale).norm(), (b * scale).norm());
        let (gap, size) = scaled(1.0);
        let scale = match gap.max(size) {
            f64::INFINITY => 0.25,
            // A subnormal norm has too few digits.
            ..f64::MIN_POSITIVE if a.im != 0.0 || b.im != 0.0 => 1.0 / f64::EPSILON,
            _ => return Self::Finite { gap, size, scale: 1.0 },
        };
        let (gap, size) = scaled(scale);
        // Scaling down can round the tiny parts of two huge numbers to the same.
        Self::Finite { gap: gap.max(f64::from_bits(1)), size, scale }
    }
}

/// Whole floats count, so that 2^53 + 1 differs from the float that it would round to.
fn integer(value: Value<'_>) -> Option<i128> {
    match value {
        Value::Integer(integer) => Some(integer),
        Value::Float(real) | Value::Complex(Complex64 { re: real, im: 0.0 }) => {
            (real.fract() == 0.0 && real.abs() < 1e30).then_some(real as i128)
        }
        Value::Complex(_) | Value::Bytes(_) => None,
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

fn finite(value: Value<'_>) -> Option<Complex64> {
    complex(value).filter(|number| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! values_from {
        ($($type:ty => $variant:ident),+) => {$(
            impl From<$type> for Value<'_> {
                fn from(element: $type) -> Self {
                    Self::$variant(element.into())
                }
            }
        )+};
    }

    values_from!(i8 => Integer, i64 => Integer, u64 => Integer, f64 => Float, Complex64 => Complex);

    const EXACT: [f64; 2] = [0.0; 2];

    fn differ(a: impl Into<Value<'static>>, b: impl Into<Value<'static>>, t: [f64; 2]) -> bool {
        let mut meter = Meter::new(Tolerance { absolute: t[0], relative: t[1] });
        meter.add(a.into(), b.into(), 0);
        meter.differs()
    }

    #[test]
    fn exact_means_equal_as_numbers() {
        assert!(!differ(f64::NAN, -f64::NAN, EXACT));
        assert!(!differ(0.0, -0.0, EXACT));
        assert!(!differ(3_i8, 3.0, EXACT));
        assert!(differ(u64::MAX, u64::MAX - 1, EXACT));
        assert!(differ((1_i64 << 53) + 1, (1_i64 << 53) as f64, EXACT));
        assert!(differ(Complex64::new(1.0, 2.0), Complex64::new(1.0, -2.0), EXACT));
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

    #[test]
    fn huge_and_tiny_numbers_behave_as_ordinary_ones() {
        // The largest and the smallest units in which 2 and 3 can be written.
        for unit in [5.9e307, 1.0, f64::from_bits(1)] {
            let z = |re: f64, im: f64| Complex64::new(re * unit, im * unit);
            assert!(differ(z(2.0, 2.0), z(3.0, 3.0), EXACT), "{unit}");
            assert!(differ(z(2.0, 2.0), z(3.0, 3.0), [0.0, 0.33]), "{unit}");
            assert!(!differ(z(2.0, 2.0), z(3.0, 3.0), [0.0, 0.34]), "{unit}");
            assert!(differ(z(-3.0, -3.0), z(3.0, 3.0), [0.0, 1.9]), "{unit}");
            assert!(!differ(z(-3.0, -3.0), z(3.0, 3.0), [0.0, 2.1]), "{unit}");
        }
        assert!(differ(f64::MAX, f64::MIN, [f64::MAX, 0.9]));
        assert!(!differ(f64::MAX, f64::MIN, [f64::MAX, 1.0]));
        let mixed = |im| Complex64::new(f64::MAX, im);
        assert!(differ(mixed(0.0), mixed(f64::from_bits(1)), EXACT));
    }

    #[test]
    fn the_quick_path_agrees_with_the_general_one() {
        let floats =
            [0.0, -0.0, 1.0, 1.25, -3.0, 1e-200, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN];
        let tolerance = Tolerance { absolute: 0.125, relative: 0.1 };
        for (x, y) in floats.into_iter().flat_map(|x| floats.map(|y| (x, y))) {
            for rest in [0.0, 2.0] {
                let (a, b) = ([rest, x, rest, rest, x], [rest, y, rest, rest, y]);
                let (mut quick, mut general) = (Meter::new(tolerance), Meter::new(tolerance));
                quick.add_floats(&a, &b, 7);
                (0..5).rev().for_each(|at| {
                    general.add(Value::Float(a[at]), Value::Float(b[at]), 7 + at as u64)
                });
                let [quick, general] = [quick, general].map(|meter| {
                    let it = meter.finish();
                    let exact = (it.differing, it.max_absolute, it.max_relative, it.largest_at);
                    (exact, format!("{:.9e} {:.9}", it.relative_l2, it.cosine + 2.0))
                });
                assert_eq!(quick, general, "{x} and {y}");
            }
        }
    }
}
