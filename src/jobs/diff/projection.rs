//! Weighted sums of a tensor's values that tell its axes apart, whatever their order.
//!
//! Each index along an axis has two pseudo-random weights, `w` and `u`. The projection for an axis
//! sums each value times `u` of its index along that axis and `w` of its other indices:
//!
//! ```text
//! axis 0: sum of x[i, j] * u(i) * w(j)        axis 1: sum of x[i, j] * w(i) * u(j)
//! ```
//!
//! Permuting the axes only permutes the projections. Any other shuffle changes them, which is what
//! separates masks and permutation matrices, whose values are all alike.

use std::num::Wrapping;
use std::ops::{AddAssign, Mul};

pub(super) trait Term: Copy + Default + AddAssign + Mul<Output = Self> {
    fn weight(random: u64) -> Self;
}

/// For hashes of values. Weights are odd, so that no product of them is zero.
impl Term for Wrapping<u64> {
    fn weight(random: u64) -> Self {
        Self(random | 1)
    }
}

/// For the values themselves. Weights are between 0.5 and 1, of either sign.
impl Term for f64 {
    fn weight(random: u64) -> Self {
        const EXPONENT: u64 = 0x7ff << 52;
        Self::from_bits(random & !EXPONENT | 0.5_f64.to_bits())
    }
}

/// Takes values in row-major order, in constant time for each if no axis has length 1.
pub(super) struct Projector<T> {
    /// Outermost first.
    levels: Vec<Level<T>>,
}

/// Sums over an axis and those inside it, for the current indices along those outside it.
struct Level<T> {
    len: u64,
    index: u64,
    /// With `w` for every axis.
    plain: T,
    /// With `u` for this axis, for the next one in, and so on.
    projections: Vec<T>,
}

impl<T: Term> Projector<T> {
    /// `shape` has at least one axis.
    pub fn new(shape: &[u64]) -> Self {
        let level = |(axis, &len)| {
            let projections = vec![T::default(); shape.len() - axis];
            Level { len, index: 0, plain: T::default(), projections }
        };
        Self { levels: shape.iter().enumerate().map(level).collect() }
    }

    pub fn add(&mut self, values: impl Iterator<Item = T>) {
        let mut values = values.peekable();
        while let (Some(row), Some(_)) = (self.levels.last_mut(), values.peek()) {
            let (mut plain, mut own) = (row.plain, row.projections[0]);
            for (index, value) in (row.index..row.len).zip(&mut values) {
                let (w, u) = weights::<T>(row.len, index);
                plain += value * w;
                own += value * u;
                row.index = index + 1;
            }
            (row.plain, row.projections[0]) = (plain, own);
            self.carry();
        }
    }

    /// Adds each level that is complete to the one outside it.
    fn carry(&mut self) {
        let mut levels = &mut self.levels[..];
        while let [.., outer, inner] = levels
            && inner.index == inner.len
        {
            let (w, u) = weights::<T>(outer.len, outer.index);
            let plain = std::mem::take(&mut inner.plain);
            outer.plain += plain * w;
            outer.projections[0] += plain * u;
            for (outer, inner) in outer.projections[1..].iter_mut().zip(&mut inner.projections) {
                *outer += std::mem::take(inner) * w;
            }
            (outer.index, inner.index) = (outer.index + 1, 0);
            let outside = levels.len() - 1;
            levels = &mut levels[..outside];
        }
    }

    /// The projection for each axis.
    pub fn finish(mut self) -> Vec<T> {
        self.levels.swap_remove(0).projections
    }
}

#[inline]
fn weights<T: Term>(len: u64, index: u64) -> (T, T) {
    let random = mix(len.rotate_left(32) ^ index);
    (T::weight(random), T::weight(random.swap_bytes()))
}

pub(super) const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

/// Spreads each bit over the word.
#[inline]
pub(super) fn mix(bits: u64) -> u64 {
    let once = (bits ^ bits >> 32).wrapping_add(1).wrapping_mul(ODD);
    let twice = (once ^ once >> 29).wrapping_mul(ODD);
    twice ^ twice >> 32
}

#[test]
fn projections_follow_their_axes() {
    let project = |shape: &[u64], values: [u64; 12]| {
        let mut projector = Projector::new(shape);
        values.chunks(5).for_each(|chunk| projector.add(chunk.iter().copied().map(Wrapping)));
        projector.finish()
    };
    let a = project(&[2, 2, 3], std::array::from_fn(|at| at as u64));
    // numpy.arange(12).reshape(2, 2, 3).transpose(2, 1, 0)
    assert_eq!(project(&[3, 2, 2], [0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11]), [a[2], a[1], a[0]]);
    let shuffled = project(&[3, 2, 2], [6, 0, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11]);
    assert!(a[0] != a[1] && shuffled.iter().all(|projection| !a.contains(projection)));
}
