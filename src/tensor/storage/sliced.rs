//! Partitioned variables: boxes that tile the whole, in any order and along any axes.

use alloc::{collections::BinaryHeap, sync::Arc, vec::Vec};
use core::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};

use crate::error::{Error, Result, error};
use crate::limits::Limits;
use crate::tensor::decode::route::Step;
use crate::tensor::{DType, Data, Origin, Shape, Tensor};

/// A box of the whole. It has the rank of the whole and lies inside it.
pub(crate) struct Slice<'a> {
    /// The coordinates of its first element.
    pub start: &'a [u64],
    pub tensor: Tensor<'a>,
}

pub(crate) struct Sliced<'a> {
    /// None of them is empty.
    slices: Vec<Slice<'a>>,
}

impl<'a> Tensor<'a> {
    /// Joins slices of `dtype`, refusing gaps and overlaps.
    pub(crate) fn from_slices(
        dtype: DType,
        shape: Shape,
        mut slices: Vec<Slice<'a>>,
        origin: Origin<'a>,
        limits: &Limits,
    ) -> Result<Self> {
        slices.retain(|slice| !slice.tensor.is_empty());
        let covered: u128 = slices.iter().map(|slice| u128::from(slice.tensor.len())).sum();
        if covered < u128::from(shape.len()) {
            let len = shape.len();
            return Err(error!(Malformed, "the slices cover {covered} of {len} elements"));
        }
        if covered > u128::from(shape.len()) || !tiles(&slices, shape.dims()) {
            return Err(overlap());
        }
        Ok(match slices.len() {
            0 => Self::new(dtype, shape, Data::EMPTY, origin, limits),
            1 => slices.remove(0).tensor,
            _ => Self::new(dtype, shape, Data::Sliced(Arc::new(Sliced { slices })), origin, limits),
        })
    }
}

/// Whether the slices cover each element exactly once, in linear time.
///
/// Give the element at (i, j, …) the weight Δf(i) · Δg(j) · …, where f, g, … are random functions
/// and Δf(i) = f(i + 1) − f(i). The weights in a box then sum to the product, over the axes, of
/// f(end) − f(start). If the slices tile the whole, their sums add up to its sum. If not, they do
/// so by chance less than once in 2^50, and [`SlicedRoute`] would still notice.
fn tiles(slices: &[Slice<'_>], whole: &[u64]) -> bool {
    const PRIME: u128 = (1 << 61) - 1;
    let random = RandomState::new();
    let f = |axis: usize, at: u64| u128::from(random.hash_one((axis, at))) % PRIME;
    let weight = |start: &[u64], sizes: &[u64]| {
        sizes.iter().enumerate().fold(1, |product, (axis, size)| {
            let start = start.get(axis).copied().unwrap_or(0);
            product * (f(axis, start + size) + PRIME - f(axis, start)) % PRIME
        })
    };
    let sum: u128 = slices.iter().map(|slice| weight(slice.start, slice.tensor.shape())).sum();
    sum % PRIME == weight(&[], whole)
}

#[cold]
fn overlap() -> Error {
    error!(Malformed, "the slices overlap")
}

impl<'a> Sliced<'a> {
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Tensor<'a>> {
        self.slices.iter().map(|slice| &slice.tensor)
    }

    /// How many steps the route takes.
    pub(crate) fn run_count(&self, whole: &[u64]) -> u64 {
        self.slices.iter().map(|slice| slice.tensor.len() / slice.run_len(whole)).sum()
    }

    /// The bytes that a slice reads although another one does too.
    pub(crate) fn shared_bytes(&self) -> u64 {
        let spans = self.parts().filter_map(|part| match part.data {
            Data::Raw(bytes, _) | Data::Framed(bytes, _) => {
                Some((bytes.as_ptr().addr(), bytes.len()))
            }
            _ => None,
        });
        let mut spans: Vec<_> = spans.collect();
        spans.sort_unstable();
        let (mut shared, mut reached) = (0u64, 0usize);
        for (start, len) in spans {
            shared = shared.saturating_add(reached.saturating_sub(start).min(len) as u64);
            reached = reached.max(start + len);
        }
        shared
    }
}

impl Slice<'_> {
    /// How many elements are adjacent in the whole: the trailing axes that the slice spans, and
    /// one more.
    fn run_len(&self, whole: &[u64]) -> u64 {
        let sizes = self.tensor.shape();
        let last_cut = sizes.iter().zip(whole).rposition(|(size, whole)| size != whole);
        sizes[last_cut.unwrap_or(0)..].iter().product()
    }

    /// The row-major position in the whole of the slice's element `index`.
    fn position(&self, mut index: u64, whole: &[u64]) -> u64 {
        let (mut position, mut stride) = (0, 1);
        for ((size, start), whole) in self.tensor.shape().iter().zip(self.start).zip(whole).rev() {
            position += (start + index % size) * stride;
            (index, stride) = (index / size, stride * whole);
        }
        position
    }
}

/// The route through a partitioned variable: a merge of the slices' runs by position.
pub(crate) struct SlicedRoute<'a> {
    sliced: Arc<Sliced<'a>>,
    whole: Shape,
    /// For each unfinished slice: the position of its next run, the slice, and its elements so far.
    upcoming: BinaryHeap<Reverse<(u64, usize, u64)>>,
    at: u64,
    /// The slice whose run is being read, and what is left of the run.
    current: (usize, u64),
}

impl<'a> SlicedRoute<'a> {
    pub(crate) fn new(sliced: Arc<Sliced<'a>>, whole: Shape) -> Self {
        let firsts = sliced.slices.iter().map(|slice| slice.position(0, whole.dims()));
        let upcoming = firsts.enumerate().map(|(i, first)| Reverse((first, i, 0))).collect();
        Self { sliced, whole, upcoming, at: 0, current: (0, 0) }
    }

    /// The next stretch, of at least 1 and at most `most` elements.
    pub(crate) fn step(&mut self, most: u64) -> Result<Step<usize>> {
        if self.current.1 == 0 {
            let next = self.upcoming.pop().filter(|Reverse((position, ..))| *position == self.at);
            let Reverse((_, i, done)) = next.ok_or_else(overlap)?;
            let (slice, whole) = (&self.sliced.slices[i], self.whole.dims());
            self.current = (i, slice.run_len(whole));
            let done = done + self.current.1;
            if done < slice.tensor.len() {
                self.upcoming.push(Reverse((slice.position(done, whole), i, done)));
            }
        }
        let len = self.current.1.min(most);
        self.current.1 -= len;
        self.at += len;
        Ok(Step::Stored(self.current.0, len))
    }
}
