//! Partitioned variables: boxes that tile the whole, in any order and along any axes.

use alloc::collections::BinaryHeap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cmp::Reverse;

use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::tensor::decode::route::Step;
use crate::tensor::{DType, Data, Dims, Origin, Region, Shape, Tensor};

pub(crate) struct Sliced<'a> {
    /// Where each of the slices lies. None is empty.
    pub regions: Arc<[Region]>,
    slices: Vec<Tensor<'a>>,
}

impl<'a> Tensor<'a> {
    /// Joins slices of `dtype` whose regions are known to tile the whole.
    pub(crate) fn from_slices(
        dtype: DType,
        shape: Shape,
        (regions, mut slices): (Vec<Region>, Vec<Self>),
        origin: Origin<'a>,
        limits: &Limits,
    ) -> Self {
        let data = match slices.len() {
            0 => Data::EMPTY,
            1 => return slices.remove(0),
            _ => Data::Sliced(Arc::new(Sliced { regions: regions.into(), slices })),
        };
        Self::new(dtype, shape, data, origin, limits)
    }
}

impl<'a> Sliced<'a> {
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Tensor<'a>> {
        self.slices.iter()
    }

    /// The bytes that a slice reads although another one does too.
    pub(crate) fn shared_bytes(&self) -> u64 {
        let spans = self.parts().filter_map(|part| match part.data {
            Data::Raw(bytes, _) | Data::Framed(bytes, _) => {
                Some((bytes.as_ptr().addr(), bytes.len()))
            }
            Data::Repeated(_) | Data::Sparse(_) | Data::Sliced(_) => None,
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

/// The route through a partitioned variable: a merge of the slices' runs by position.
pub(crate) struct SlicedRoute {
    regions: Arc<[Region]>,
    whole: Dims,
    /// For each unfinished slice: the position of its next run, the slice, and its elements so far.
    upcoming: BinaryHeap<Reverse<(u64, usize, u64)>>,
    at: u64,
    /// The slice whose run is being read, and what is left of the run.
    current: (usize, u64),
}

impl SlicedRoute {
    pub(crate) fn new(regions: Arc<[Region]>, whole: &[u64]) -> Self {
        let firsts = regions.iter().map(|region| region.position(0, whole));
        let upcoming = firsts.enumerate().map(|(i, first)| Reverse((first, i, 0))).collect();
        Self { regions, whole: whole.into(), upcoming, at: 0, current: (0, 0) }
    }

    /// The next stretch, of at least 1 and at most `most` elements.
    pub(crate) fn step(&mut self, most: u64) -> Result<Step<usize>> {
        if self.current.1 == 0 {
            let next = self.upcoming.pop().filter(|Reverse((position, ..))| *position == self.at);
            let Reverse((_, i, done)) = next.ok_or_else(overlap)?;
            let (region, whole) = (&self.regions[i], self.whole.as_slice());
            self.current = (i, region.run_len(whole));
            let done = done + self.current.1;
            if done < region.len() {
                self.upcoming.push(Reverse((region.position(done, whole), i, done)));
            }
        }
        let len = self.current.1.min(most);
        self.current.1 -= len;
        self.at += len;
        Ok(Step::Stored(self.current.0, len))
    }
}

#[cold]
pub(super) fn overlap() -> Error {
    error!(Malformed, "the slices overlap")
}
