//! Tensors that are put together from others: sparse, partitioned and narrowed ones.
//!
//! Going through the whole in row-major order goes through each part in its own order. So each
//! part needs only a forward reader, and a *route* says whose turn it is and for how long.

use alloc::{vec, vec::Vec};

use crate::base::error::{Result, error};
use crate::tensor::storage::sliced::SlicedRoute;
use crate::tensor::storage::sparse::SparseRoute;
use crate::tensor::{DType, Dims, Origin, Region};
use crate::tensor::{Data, Tensor};

/// A forward reader over one part: of numbers or of strings.
pub(crate) trait PartReader<'a>: Sized {
    fn open(tensor: &Tensor<'a>) -> Result<Self>;

    /// A reader over the elements at `picks`, in that order.
    fn gather(self, picks: impl ExactSizeIterator<Item = usize>) -> Result<Self>;

    /// Steps over `count` elements, which must remain.
    fn step_over(&mut self, count: u64) -> Result<()>;

    /// Ends the reading early, but for checking a checksum that covers the rest too.
    fn leave(&mut self) -> Result<()> {
        Ok(())
    }

    /// A reader over the `len` elements of an assembly.
    fn assembled(parts: Assembly<'a, Self>, dtype: DType, len: u64, origin: Origin<'a>) -> Self;
}

/// A stretch of the whole: elements that no part stores, or the next elements of part `P`.
pub(crate) enum Step<P> {
    Zeros(u64),
    Stored(P, u64),
}

enum Route<'a> {
    Sparse(SparseRoute<'a>),
    Sliced(SlicedRoute),
    Narrowed(NarrowedRoute),
}

pub(crate) struct Assembly<'a, P> {
    route: Route<'a>,
    parts: Vec<P>,
}

impl<'a, P: PartReader<'a>> Assembly<'a, P> {
    pub(crate) fn new(tensor: &Tensor<'a>) -> Result<Self> {
        match &tensor.data {
            Data::Sparse(sparse) => {
                let (route, values) = sparse.open(&tensor.shape)?;
                Ok(Self { route: Route::Sparse(route), parts: vec![values] })
            }
            Data::Sliced(sliced) => Ok(Self {
                route: Route::Sliced(SlicedRoute::new(sliced.regions.clone(), tensor.shape())),
                parts: sliced.parts().map(P::open).collect::<Result<_>>()?,
            }),
            Data::Raw(..) | Data::Repeated(_) | Data::Framed(..) => {
                Err(error!(Malformed, "the storage does not suit the dtype {}", tensor.dtype))
            }
        }
    }

    /// Joins slices whose regions tile `whole`.
    pub(crate) fn sliced((regions, parts): (Vec<Region>, Vec<P>), whole: &[u64]) -> Self {
        Self { route: Route::Sliced(SlicedRoute::new(regions.into(), whole)), parts }
    }

    /// Takes a region, which is not empty, out of a tensor of the shape `whole`.
    pub(crate) fn narrowed(reader: P, whole: &[u64], region: Region) -> Self {
        let (run_len, len) = (region.run_len(whole), region.len());
        let route = NarrowedRoute { region, whole: whole.into(), run_len, len, done: 0, at: 0 };
        Self { route: Route::Narrowed(route), parts: vec![reader] }
    }

    /// Visits the stretches that make up the next `count` elements.
    pub(crate) fn walk(
        &mut self,
        mut count: u64,
        mut visit: impl FnMut(Step<&mut P>) -> Result<()>,
    ) -> Result<()> {
        while count > 0 {
            let step = match &mut self.route {
                Route::Sparse(route) => route.step(count)?,
                Route::Sliced(route) => route.step(count)?,
                Route::Narrowed(route) => {
                    let (gap, len) = route.step(count);
                    self.parts[0].step_over(gap)?;
                    Step::Stored(0, len)
                }
            };
            let (Step::Zeros(len) | Step::Stored(_, len)) = step;
            visit(match step {
                Step::Zeros(_) => Step::Zeros(len),
                Step::Stored(part, _) => Step::Stored(&mut self.parts[part], len),
            })?;
            count -= len;
        }
        if matches!(&self.route, Route::Narrowed(route) if route.done == route.len) {
            self.parts[0].leave()?;
        }
        Ok(())
    }
}

/// The route through a region of one tensor.
struct NarrowedRoute {
    region: Region,
    whole: Dims,
    run_len: u64,
    len: u64,
    /// The elements of the region so far, and the position in the whole after the last.
    done: u64,
    at: u64,
}

impl NarrowedRoute {
    /// How many elements to step over, and how many to take then: at least 1, at most `most`.
    fn step(&mut self, most: u64) -> (u64, u64) {
        let position = self.region.position(self.done, self.whole.as_slice());
        let (gap, len) = (position - self.at, most.min(self.run_len - self.done % self.run_len));
        (self.done, self.at) = (self.done + len, position + len);
        (gap, len)
    }
}
