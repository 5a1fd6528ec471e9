//! A few numbers that move only a little when a tensor's floats do. They rule most pairs out, and
//! say which of the rest to try first.

use super::axes;
use super::distance::Tolerance;
use super::projection::Projector;
use super::streams::open;
use crate::jobs::values::{Reader, Value};
use crate::{Result, Selection};

/// Values are clamped to this, so that no sum of them overflows.
const LARGEST: f64 = 1e280;

pub(super) struct Sketch {
    /// The first and last elements, which no order of the axes moves.
    pub ends: [f64; 2],
    /// A [projection](super::projection) of the values in row-major order, and the largest of
    /// those along the axes.
    pub projections: [f64; 2],
    absolute_sum: f64,
}

impl Sketch {
    pub fn new(item: &Selection<'_>) -> Result<Self> {
        let (flat, squeezed) = ([item.len()], axes::squeezed(item.shape()));
        let shapes = [&flat[..], if squeezed.is_empty() { &flat } else { &squeezed }];
        let mut projectors = shapes.map(Projector::<f64>::new);
        let (mut first, mut last, mut absolute_sum) = (None, 0.0, 0.0);

        let stream = open(item)?;
        let mut reader = Reader::new(&stream)?;
        while let values @ &[.., end] = reader.read_floats(u64::MAX)? {
            (first, last) = (first.or(Some(values[0])), end);
            let bounded = |&x: &f64| if x.is_finite() { x.clamp(-LARGEST, LARGEST) } else { 0.0 };
            absolute_sum += values.iter().map(|x| bounded(x).abs()).sum::<f64>();
            projectors.iter_mut().for_each(|projector| projector.add(values.iter().map(bounded)));
        }
        let projections = projectors.map(|it| it.finish().into_iter().fold(f64::MIN, f64::max));
        Ok(Self { ends: [first.unwrap_or(0.0), last], projections, absolute_sum })
    }

    /// How far apart the projections are, in order and transposed. `None` for each way in which
    /// the tensors, of `len` elements, cannot agree.
    pub fn gaps(&self, other: &Self, len: u64, tolerance: Tolerance) -> [Option<f64>; 2] {
        let [own, others] = [self, other].map(|sketch| sketch.ends.map(Value::Float));
        let ends_agree = (0..2).all(|end| tolerance.agrees(own[end], others[end]));
        let reach = reach(tolerance, len, self.absolute_sum);
        let gaps = [0, 1].map(|at| (self.projections[at] - other.projections[at]).abs());
        gaps.map(|gap| (ends_agree && gap <= reach).then_some(gap))
    }
}

/// How far a weighted sum of `len` values can be from that of values with which they agree. The
/// weights are at most 1, and the sizes of the values add up to `absolute_sum`.
pub(super) fn reach(tolerance: Tolerance, len: u64, absolute_sum: f64) -> f64 {
    // From |a - b| <= absolute + relative * |b|, and |b| <= |a| + |a - b|.
    let Tolerance { absolute, relative: relative @ ..1.0 } = tolerance else {
        return f64::INFINITY;
    };
    let len = len as f64;
    let exact = (len * absolute + relative * absolute_sum) / (1.0 - relative);
    let rounding = 4.0 * len * (f64::EPSILON * (absolute_sum + exact) + f64::MIN_POSITIVE);
    exact + rounding
}

/// An integer that sorts as the float does, with every NaN last.
pub(super) fn rank(float: f64) -> i64 {
    let size = if float.is_nan() { i64::MAX } else { float.abs().to_bits() as i64 };
    if float < 0.0 { -size } else { size }
}
