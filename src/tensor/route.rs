//! Tensors that are put together from others: sparse ones and partitioned ones.
//!
//! Going through the whole in row-major order goes through each part in its own order. So each
//! part needs only a forward reader, and a *route* says whose turn it is and for how long.

use alloc::{vec, vec::Vec};

#[cfg(feature = "std")]
use super::sliced::Tiles;
use super::sparse::Gaps;
use super::{Data, Tensor};
use crate::error::{Result, error};

/// A forward reader over one part: of numbers or of strings.
pub(super) trait Part<'a>: Sized {
    fn open(tensor: &Tensor<'a>) -> Result<Self>;

    /// A reader over the elements at `picks`, in that order.
    fn gather(self, picks: impl ExactSizeIterator<Item = usize>) -> Result<Self>;
}

/// A stretch of the whole: elements that no part stores, or the next elements of part `P`.
pub(super) enum Step<P> {
    Zeros(u64),
    Stored(P, u64),
}

enum Route<'a> {
    Sparse(Gaps<'a>),
    #[cfg(feature = "std")]
    Sliced(Tiles<'a>),
}

pub(super) struct Assembly<'a, P> {
    route: Route<'a>,
    parts: Vec<P>,
}

impl<'a, P: Part<'a>> Assembly<'a, P> {
    pub(super) fn new(tensor: &Tensor<'a>) -> Result<Self> {
        match &tensor.data {
            Data::Sparse(sparse) => {
                let (gaps, values) = sparse.open(&tensor.shape)?;
                Ok(Self { route: Route::Sparse(gaps), parts: vec![values] })
            }
            #[cfg(feature = "std")]
            Data::Sliced(sliced) => Ok(Self {
                route: Route::Sliced(Tiles::new(sliced.clone(), tensor.shape.clone())),
                parts: sliced.parts().map(P::open).collect::<Result<_>>()?,
            }),
            _ => Err(error!(Malformed, "the storage does not suit the dtype {}", tensor.dtype)),
        }
    }

    /// Visits the stretches that make up the next `count` elements.
    pub(super) fn walk(
        &mut self,
        mut count: u64,
        mut visit: impl FnMut(Step<&mut P>) -> Result<()>,
    ) -> Result<()> {
        while count > 0 {
            let step = match &mut self.route {
                Route::Sparse(gaps) => gaps.step(count)?,
                #[cfg(feature = "std")]
                Route::Sliced(tiles) => tiles.step(count)?,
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
