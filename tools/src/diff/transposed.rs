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

use super::axes::squeezed;
use super::budget::{Budget, Cost};
use super::chunks::{Chunks, Floats, fits_f64};
use super::distance::{Distance, Meter, Tolerance};
use super::finding::Obstacle;
use super::in_order::Opened;
use crate::values::{Axis, Grid, Reader};

/// The most memory that a block takes.
const BLOCK_BYTES: usize = 16 << 20;
/// The elements of a first, small block, at which most wrong orders fail.
const PROBE: u64 = 64;

/// The claim that `b` is `a.transpose(order)`, once both are squeezed.
pub(super) struct Transposition<'t, 'm> {
    pub a: &'t Opened<'m>,
    pub b: &'t Opened<'m>,
    pub order: &'t [usize],
    pub tolerance: Tolerance,
    pub cost: Cost,
}

impl<'t> Transposition<'t, '_> {
    /// The distance, if all values agree.
    pub fn check(&self, budget: &mut Budget) -> Result<Option<Distance>, Obstacle> {
        if fits_f64(self.a.dtype()) && fits_f64(self.b.dtype()) {
            self.check_as::<Floats<'_>>(budget)
        } else {
            self.check_as::<Reader<'_>>(budget)
        }
    }

    fn check_as<C: Chunks<'t>>(&self, budget: &mut Budget) -> Result<Option<Distance>, Obstacle> {
        let shapes = [self.a, self.b].map(|tensor| squeezed(tensor.item.shape()));
        let mut agree = |block: Vec<Axis>, meter: &mut Meter| {
            let permuted = self.order.iter().map(|&axis| block[axis]).collect();
            let a = Grid { shape: &shapes[0], axes: block };
            budget.spend(self.cost.of(a.count()))?;
            self.measure::<C>(&a, &Grid { shape: &shapes[1], axes: permuted }, meter)?;
            Ok::<_, Obstacle>(!meter.differs())
        };

        if self.a.item.elements() > PROBE {
            let corner = block_shape(&shapes[0], self.order, PROBE).into_iter().map(Axis::whole);
            if !agree(corner.collect(), &mut Meter::new(self.tolerance))? {
                return Ok(None);
            }
        }
        let most = (BLOCK_BYTES / size_of::<C::Element>()) as u64;
        let mut meter = Meter::new(self.tolerance);
        for block in blocks(&shapes[0], block_shape(&shapes[0], self.order, most)) {
            if !agree(block, &mut meter)? {
                return Ok(None);
            }
        }
        Ok(Some(meter.finish()))
    }

    /// Measures one block, up to its first difference.
    fn measure<C: Chunks<'t>>(
        &self,
        a: &Grid<'_>,
        b: &Grid<'_>,
        meter: &mut Meter,
    ) -> tensorwire::Result<()> {
        let mut block = Vec::with_capacity(a.count() as usize);
        read::<C>(self.a, a, |values, _| {
            block.extend_from_slice(values);
            true
        })?;
        let (mut positions, mut gathered) = (Positions::new(&a.axes, self.order), Vec::new());
        read::<C>(self.b, b, |values, start| {
            gathered.clear();
            gathered.extend(values.iter().map(|_| block[positions.next()]));
            C::measure(meter, &gathered, values, start);
            !meter.differs()
        })
    }
}

/// Passes the values in `grid` to `visit`, each chunk with its position, while that returns true.
fn read<'t, C: Chunks<'t>>(
    tensor: &'t Opened<'_>,
    grid: &Grid<'_>,
    mut visit: impl FnMut(&[C::Element], u64) -> bool,
) -> tensorwire::Result<()> {
    let (mut chunks, mut position) = (tensor.chunks::<C>()?, 0);
    for (start, len) in grid.runs() {
        chunks.skip(start - position)?;
        position = start;
        while position < start + len {
            let values = chunks.read(start + len - position)?;
            assert!(!values.is_empty(), "a stream has as many elements as its shape");
            if !visit(values, position) {
                return Ok(());
            }
            position += values.len() as u64;
        }
    }
    Ok(())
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
struct Positions {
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
    fn next(&mut self) -> usize {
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
