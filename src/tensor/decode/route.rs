//! Tensors that are put together from others: sparse ones and partitioned ones.
//!
//! Going through the whole in row-major order goes through each part in its own order. So each
//! part needs only a forward reader, and a *route* says whose turn it is and for how long.

use alloc::{vec, vec::Vec};

use crate::error::{Result, error};
#[cfg(feature = "std")]
use crate::tensor::storage::sliced::SlicedRoute;
use crate::tensor::storage::sparse::SparseRoute;
use crate::tensor::{Data, Tensor};

/// A forward reader over one part: of numbers or of strings.
pub(crate) trait PartReader<'a>: Sized {
    fn open(tensor: &Tensor<'a>) -> Result<Self>;

    /// A reader over the elements at `picks`, in that order.
    fn gather(self, picks: impl ExactSizeIterator<Item = usize>) -> Result<Self>;
}

/// A stretch of the whole: elements that no part stores, or the next elements of part `P`.
pub(crate) enum Step<P> {
    Zeros(u64),
    Stored(P, u64),
}

enum Route<'a> {
    Sparse(SparseRoute<'a>),
    #[cfg(feature = "std")]
    Sliced(SlicedRoute<'a>),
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
            #[cfg(feature = "std")]
            Data::Sliced(sliced) => Ok(Self {
                route: Route::Sliced(SlicedRoute::new(sliced.clone(), tensor.shape.clone())),
                parts: sliced.parts().map(P::open).collect::<Result<_>>()?,
            }),
            _ => Err(error!(Malformed, "the storage does not suit the dtype {}", tensor.dtype)),
        }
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
                #[cfg(feature = "std")]
                Route::Sliced(route) => route.step(count)?,
            };
            let (Step::Zeros(len) | Step::Stored(_, len)) = step;
            visit(match step {
                Step::Zeros(_) => Step::Zeros(len),
                Step::Stored(part, _) => Step::Stored(&mut self.parts[part], len),
            })?;
            count -= len;
        }
        Ok(())
    }
}
