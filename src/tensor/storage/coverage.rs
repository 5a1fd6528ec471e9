//! Whether slices cover a whole, and whether any two of them overlap.

use alloc::vec::Vec;
use std::hash::{BuildHasher, RandomState};

use super::sliced::overlap;
use crate::base::error::{Result, error};
use crate::tensor::Region;

/// How many elements of `whole` the slices cover. None is empty. Refuses any that overlap.
pub(crate) fn covered(slices: &[Region], whole: &[u64]) -> Result<u64> {
    let len = Region::whole(whole).len();
    match slices.iter().map(|slice| u128::from(slice.len())).sum::<u128>().try_into() {
        Ok(covered) if covered < len && are_disjoint(slices)? => Ok(covered),
        Ok(covered) if covered == len && tiles(slices, whole) => Ok(covered),
        _ => Err(overlap()),
    }
}

/// Whether the slices cover each element exactly once, in linear time.
///
/// Give the element at (i, j, …) the weight Δf(i) · Δg(j) · …, where f, g, … are random functions
/// and Δf(i) = f(i + 1) − f(i). The weights in a box then sum to the product, over the axes, of
/// f(end) − f(start). If the slices tile the whole, their sums add up to its sum. If not, they do
/// so by chance less than once in 2^50, and reading them would still notice.
fn tiles(slices: &[Region], whole: &[u64]) -> bool {
    const PRIME: u128 = (1 << 61) - 1;
    let random = RandomState::new();
    let f = |axis: usize, at: u64| u128::from(random.hash_one((axis, at))) % PRIME;
    let weight = |region: &Region| {
        region.ranges().enumerate().fold(1, |product, (axis, range)| {
            product * (f(axis, range.end) + PRIME - f(axis, range.start)) % PRIME
        })
    };
    slices.iter().map(weight).sum::<u128>() % PRIME == weight(&Region::whole(whole))
}

/// Sorted by their starts, slices need comparing only while they overlap along the first axis
/// that tells them apart. TensorFlow's partitioners cut along one axis, so that is seldom.
fn are_disjoint(slices: &[Region]) -> Result<bool> {
    const COMPARISONS_PER_SLICE: usize = 256;
    let mut sorted: Vec<_> = slices.iter().collect();
    sorted.sort_unstable_by_key(|slice| slice.start());
    let (Some(first), Some(last)) = (sorted.first(), sorted.last()) else { return Ok(true) };
    let Some(axis) = first.start().iter().zip(last.start()).position(|(a, b)| a != b) else {
        return Ok(sorted.len() == 1);
    };
    let mut left = COMPARISONS_PER_SLICE * sorted.len();
    for (i, slice) in sorted.iter().enumerate() {
        let end = slice.start()[axis] + slice.shape()[axis];
        for other in sorted[i + 1..].iter().take_while(|other| other.start()[axis] < end) {
            if slice.overlap(other).is_some() {
                return Ok(false);
            }
            left = left.checked_sub(1).ok_or_else(|| {
                error!(Unsupported, "the slices leave gaps, in too fine a grid to check them")
            })?;
        }
    }
    Ok(true)
}
