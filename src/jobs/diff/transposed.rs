//! Compares a tensor with its axes permuted against another, one block at a time.
//!
//! ```text
//!      a                b
//!   . . . . . .      . . . .      A block of `a` is read into memory, and `b` is
//!   . . # # . .      . . . .      streamed past it. Blocks are about as long as they
//!   . . # # . .      . # # .      are wide, so that both are read in long runs, and
//!   . . . . . .      . # # .      each element is read once.
//!                    . . . .
//!                    . . . .
//! ```

use super::arrange::Pair;
use super::axes::squeezed;
use super::budget::Budget;
use super::distance::{Distance, Meter};
use super::streams::{self, Until, fits_f64, open_box};
use crate::Result;
use crate::jobs::values::{Axis, Grid, Value};

/// The most memory that a block takes.
const BLOCK_BYTES: usize = 16 << 20;
/// The elements of a first, small block, at which most wrong orders fail.
const PROBE: u64 = 64;

impl Pair<'_> {
    /// The distance, if `b` agrees with `a.transpose(order)` once both are squeezed.
    pub fn in_axis_order(&self, order: &[usize], budget: &mut Budget) -> Result<Option<Distance>> {
        let shape = squeezed(self.a.shape());
        if self.a.len() > PROBE {
            let corner = block_shape(&shape, order, PROBE).into_iter().map(Axis::whole);
            let (corner, mut meter) = (Vec::from_iter(corner), Meter::new(self.tolerance));
            if !self.agrees(&corner, order, &mut meter, budget)? {
                return Ok(None);
            }
        }
        let are_floats = fits_f64(self.a.dtype()) && fits_f64(self.b.dtype());
        let width = if are_floats { size_of::<f64>() } else { size_of::<Value<'_>>() };
        let mut meter = Meter::new(self.tolerance);
        for block in blocks(&shape, block_shape(&shape, order, (BLOCK_BYTES / width) as u64)) {
            if !self.agrees(&block, order, &mut meter, budget)? {
                return Ok(None);
            }
        }
        Ok(Some(meter.finish()))
    }

    /// Measures one block of the squeezed `a`, up to its first difference.
    fn agrees(
        &self,
        block: &[Axis],
        order: &[usize],
        meter: &mut Meter,
        budget: &mut Budget,
    ) -> Result<bool> {
        let in_a = unsqueezed(self.a.shape(), block.iter().copied());
        let in_b = unsqueezed(self.b.shape(), order.iter().map(|&axis| block[axis]));
        budget.spend(self.cost.of(in_a.count()))?;
        let streams = [open_box(self.a, &in_a)?, open_box(self.b, &in_b)?];
        let positions = Some(Positions::new(block, order));
        streams::measure(&streams, positions, &in_b, meter, Until::Difference)?;
        Ok(!meter.differs())
    }
}

/// A block of the squeezed `shape`, as one of `shape` itself.
fn unsqueezed(shape: &[u64], mut block: impl Iterator<Item = Axis>) -> Grid<'_> {
    let axis = |&len: &u64| if len == 1 { Some(Axis::whole(1)) } else { block.next() };
    Grid { shape, axes: shape.iter().filter_map(axis).collect() }
}

/// The shape of a block of at most `most` elements. It grows from the innermost axes of both
/// tensors in turn, always where the runs are shorter.
fn block_shape(shape: &[u64], order: &[usize], most: u64) -> Vec<u64> {
    let mut block = vec![1; shape.len()];
    let in_place: Vec<_> = (0..shape.len()).collect();
    loop {
        // The length of a run, and the axis along which it would grow.
        let shortest = [&in_place[..], order].into_iter().filter_map(|axes| {
            let at = axes.iter().rposition(|&axis| block[axis] < shape[axis])?;
            Some((axes[at..].iter().map(|&axis| block[axis]).product::<u64>(), axes[at]))
        });
        let Some((_, axis)) = shortest.min() else { return block };
        let others = block.iter().product::<u64>() / block[axis];
        let grown = shape[axis].min(2 * block[axis]).min(most / others);
        if grown == block[axis] {
            return block;
        }
        block[axis] = grown;
    }
}

/// The blocks that tile a tensor.
fn blocks(shape: &[u64], block: Vec<u64>) -> impl Iterator<Item = Vec<Axis>> {
    let count = shape.iter().zip(&block).map(|(len, side)| len.div_ceil(*side)).product();
    (0..count).map(move |mut number: u64| {
        let along = |(&len, &side): (&u64, &u64)| {
            let first = number % len.div_ceil(side) * side;
            number /= len.div_ceil(side);
            Axis { first, step: 1, count: side.min(len - first) }
        };
        shape.iter().zip(&block).map(along).collect()
    })
}

/// Walks a block as its transpose would be walked, and gives positions in the original.
pub(super) struct Positions {
    /// The index, length and stride of each axis, innermost first.
    axes: Vec<(u64, u64, u64)>,
    position: u64,
}

impl Positions {
    fn new(block: &[Axis], order: &[usize]) -> Self {
        let stride = |axis: usize| block[axis + 1..].iter().map(|inner| inner.count).product();
        let axes = order.iter().rev().map(|&axis| (0, block[axis].count, stride(axis)));
        Self { axes: axes.collect(), position: 0 }
    }

    #[inline]
    pub fn next(&mut self) -> usize {
        let current = self.position;
        for (index, len, stride) in &mut self.axes {
            if *index + 1 < *len {
                *index += 1;
                self.position += *stride;
                break;
            }
            self.position -= std::mem::take(index) * *stride;
        }
        current as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_follow_the_transpose() {
        let mut positions = Positions::new(&[2, 3].map(Axis::whole), &[1, 0]);
        assert_eq!([(); 6].map(|()| positions.next()), [0, 3, 1, 4, 2, 5]);
    }

    #[test]
    fn blocks_have_long_runs_in_both_tensors() {
        assert_eq!(block_shape(&[1000, 1000], &[1, 0], 64), [8, 8]);
        assert_eq!(block_shape(&[1000, 2], &[1, 0], 64), [32, 2]);
        // Runs of 32 in one, and of 3 * 3 * 4 in the other.
        assert_eq!(block_shape(&[3, 3, 500, 500], &[3, 2, 0, 1], 1152), [3, 3, 4, 32]);
    }

    #[test]
    fn blocks_cover_each_element_once() {
        let shape = [5, 7, 3];
        for most in 1..120 {
            let mut covered = Vec::new();
            for axes in blocks(&shape, block_shape(&shape, &[2, 0, 1], most)) {
                let grid = Grid { shape: &shape, axes };
                assert!(grid.count() <= most);
                covered.extend(grid.runs().flat_map(|(start, len)| start..start + len));
            }
            covered.sort_unstable();
            assert!(covered.into_iter().eq(0..105));
        }
    }
}
