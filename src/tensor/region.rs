//! Boxes in a tensor: a slice of a partitioned variable, or what is left after narrowing.

use alloc::vec::Vec;
use core::ops::Range;

use super::Dims;

/// The number of elements in a shape. It stops at `u64::MAX`.
#[inline]
pub(crate) fn element_count(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |product, &size| product.saturating_mul(size))
}

/// A range along each axis of a whole, inside which it lies.
#[derive(Clone)]
pub(crate) struct Region {
    start: Dims,
    shape: Dims,
}

impl Region {
    pub(crate) fn new(start: &[u64], shape: &[u64]) -> Self {
        Self { start: start.into(), shape: shape.into() }
    }

    pub(crate) fn whole(shape: &[u64]) -> Self {
        Self::from_ranges(shape.iter().map(|&size| 0..size))
    }

    pub(crate) fn from_ranges(ranges: impl Iterator<Item = Range<u64>> + Clone) -> Self {
        let start = ranges.clone().map(|range| range.start).collect();
        Self { start, shape: ranges.map(|range| range.end.saturating_sub(range.start)).collect() }
    }

    pub(crate) fn start(&self) -> &[u64] {
        self.start.as_slice()
    }

    pub(crate) fn shape(&self) -> &[u64] {
        self.shape.as_slice()
    }

    pub(crate) fn ranges(&self) -> impl ExactSizeIterator<Item = Range<u64>> + Clone {
        self.start().iter().zip(self.shape()).map(|(&start, &size)| start..start + size)
    }

    /// The number of elements.
    pub(crate) fn len(&self) -> u64 {
        element_count(self.shape())
    }

    /// The part that `range` covers along `axis`, counted from this region's own start.
    pub(crate) fn narrow(&self, axis: usize, range: Range<u64>) -> Self {
        Self::from_ranges(self.ranges().enumerate().map(|(i, old)| match i == axis {
            true => old.start + range.start..old.start + range.end,
            false => old,
        }))
    }

    /// The blocks of `size` along `axis` that this touches.
    pub(crate) fn coarsened(&self, axis: usize, size: u64) -> Self {
        Self::from_ranges(self.ranges().enumerate().map(|(i, old)| match i == axis {
            true => old.start / size..old.end.div_ceil(size),
            false => old,
        }))
    }

    /// What this has in common with `other`, unless that is nothing.
    pub(crate) fn overlap(&self, other: &Self) -> Option<Self> {
        let ranges = self.ranges().zip(other.ranges());
        let common = ranges.map(|(a, b)| a.start.max(b.start)..a.end.min(b.end));
        common.clone().all(|range| !range.is_empty()).then(|| Self::from_ranges(common))
    }

    /// This region with `outer`, which it lies in, as the whole.
    pub(crate) fn relative_to(&self, outer: &Self) -> Self {
        let start = self.start().iter().zip(outer.start()).map(|(own, outer)| own - outer);
        Self { start: start.collect(), shape: self.shape.clone() }
    }

    /// How many elements are adjacent in the whole: the trailing axes that the region spans, and
    /// one more.
    pub(crate) fn run_len(&self, whole: &[u64]) -> u64 {
        let last_cut = self.shape().iter().zip(whole).rposition(|(size, whole)| size != whole);
        self.shape()[last_cut.unwrap_or(0)..].iter().product()
    }

    /// The row-major position in the whole of the region's element `index`.
    pub(crate) fn position(&self, mut index: u64, whole: &[u64]) -> u64 {
        let (mut position, mut stride) = (0, 1);
        for ((size, start), whole) in self.shape().iter().zip(self.start()).zip(whole).rev() {
            position += (start + index % size) * stride;
            (index, stride) = (index / size, stride * whole);
        }
        position
    }
}

impl core::fmt::Debug for Region {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{:?}", self.ranges().collect::<Vec<_>>())
    }
}
