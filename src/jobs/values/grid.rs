//! Some of a tensor's elements: evenly spaced indices along each axis.

use std::ops::Range;

/// The indices `first`, `first + step`, … along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// The lowest index.
    pub first: u64,
    /// The distance between indices; at least 1.
    pub step: u64,
    /// The number of indices.
    pub count: u64,
}

impl Axis {
    /// Every index of an axis of this size.
    pub(crate) fn whole(len: u64) -> Self {
        Self { first: 0, step: 1, count: len }
    }

    /// From the lowest index to just past the highest.
    pub fn span(self) -> Range<u64> {
        self.first..self.first + self.count.checked_sub(1).map_or(0, |steps| steps * self.step + 1)
    }

    fn contains(self, index: u64) -> bool {
        index.checked_sub(self.first).is_some_and(|distance| {
            distance.is_multiple_of(self.step) && distance / self.step < self.count
        })
    }
}

/// The elements whose index on every axis is chosen.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid<'a> {
    /// The shape of the whole tensor.
    pub shape: &'a [u64],
    /// The indices on each of its axes.
    pub axes: Vec<Axis>,
}

impl<'a> Grid<'a> {
    /// Every element.
    pub(crate) fn all(shape: &'a [u64]) -> Self {
        Self { shape, axes: shape.iter().map(|&len| Axis::whole(len)).collect() }
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.axes.iter().fold(1, |product, axis| product.saturating_mul(axis.count))
    }

    /// Whether the element at this position, in row-major order, is selected.
    pub(super) fn contains(&self, mut position: u64) -> bool {
        self.axes.iter().zip(self.shape).rev().all(|(axis, &len)| {
            let index = position % len;
            position /= len;
            axis.contains(index)
        })
    }

    /// The selected positions as ascending runs: where each starts, and how long it is.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (u64, u64)> {
        // Inner axes join the run while it has no gaps; the rest each repeat it.
        let (mut start, mut run, mut stride) = (0, 1, 1);
        let mut repeats = Vec::new();
        let axes = if self.count() == 0 { &[][..] } else { &self.axes };
        for (axis, &len) in axes.iter().zip(self.shape).rev() {
            start += axis.first * stride;
            if run == stride && axis.step == 1 {
                run *= axis.count;
            } else if axis.count > 1 {
                repeats.push((axis.count, axis.step * stride));
            }
            stride *= len;
        }
        (0..self.count() / run).map(move |mut number| {
            let mut position = start;
            for &(count, distance) in &repeats {
                position += number % count * distance;
                number /= count;
            }
            (position, run)
        })
    }
}

/// The index on each axis of a position in row-major order.
pub(crate) fn unravel(mut position: u64, shape: &[u64]) -> Vec<u64> {
    let mut index = shape.to_vec();
    for len in index.iter_mut().rev() {
        (position, *len) = (position / *len, position % *len);
    }
    index
}

#[test]
fn runs_cover_exactly_the_selected_positions() {
    let choices = [(0, 1, 4), (1, 1, 2), (0, 3, 2), (2, 1, 1), (0, 1, 0)]
        .map(|(first, step, count)| Axis { first, step, count });
    let indices = |axis: Axis| (0..axis.count).map(move |i| axis.first + i * axis.step);
    for number in 0..125 {
        let [a, b, c] = [number / 25, number / 5 % 5, number % 5].map(|choice| choices[choice]);
        let expected: Vec<u64> = indices(a)
            .flat_map(|i| indices(b).flat_map(move |j| indices(c).map(move |k| 16 * i + 4 * j + k)))
            .collect();
        let selection = Grid { shape: &[4, 4, 4], axes: vec![a, b, c] };
        let covered: Vec<u64> = selection.runs().flat_map(|(at, len)| at..at + len).collect();
        assert_eq!(covered, expected);
        assert!((0..64).filter(|&at| selection.contains(at)).eq(expected));
    }
    assert!(Grid::all(&[2, 3]).runs().eq([(0, 6)]));
}
