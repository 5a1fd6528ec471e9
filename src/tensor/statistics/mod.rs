//! Summaries of a tensor's values, in time that follows what is stored, not what is declared.

mod moments;
mod non_finite;

use alloc::vec::Vec;

use num_complex::{Complex32, Complex64};

use self::moments::Moments;
pub use self::non_finite::NonFinite;
use super::decode::convert::round;
use super::decode::reader::Reader;
use super::{DType, Data, Element, Sink, Strings, Tensor, View};
use crate::base::error::Result;
use crate::kernel;

/// A summary of a tensor's values.
///
/// The extremes and moments are of the finite elements, as `f64`. They are `None` if there are no
/// such elements, or the dtype is not [real](DType::is_real).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Statistics {
    finite: Option<Moments>,
    zeros: u64,
    non_finite: NonFinite,
}

impl Statistics {
    /// The smallest value.
    pub fn min(&self) -> Option<f64> {
        self.finite.map(|moments| moments.min)
    }

    /// The largest value.
    pub fn max(&self) -> Option<f64> {
        self.finite.map(|moments| moments.max)
    }

    /// The mean.
    pub fn mean(&self) -> Option<f64> {
        self.finite.map(|moments| moments.mean)
    }

    /// The variance of the population, like NumPy's `var`.
    pub fn variance(&self) -> Option<f64> {
        self.finite.map(|moments| moments.squares / moments.count)
    }

    /// The standard deviation of the population, like NumPy's `std`.
    #[cfg(feature = "std")]
    pub fn std_dev(&self) -> Option<f64> {
        self.variance().map(f64::sqrt)
    }

    /// The number of elements that equal zero. Strings never do.
    pub fn zeros(&self) -> u64 {
        self.zeros
    }

    /// The numbers of NaNs and infinities.
    pub fn non_finite(&self) -> NonFinite {
        self.non_finite
    }
}

/// Something that is computed from chunks of canonical bytes, in any order.
pub(crate) trait Summary: Default {
    /// Takes in the elements of `chunk`, each `weight` times.
    fn add(&mut self, dtype: DType, chunk: &[u8], weight: u64);
}

impl Tensor<'_> {
    /// Reads every stored value and summarises them all. Expands no fill and no sparse tensor.
    ///
    /// # Errors
    ///
    /// If the values are damaged.
    pub fn statistics(&self) -> Result<Statistics> {
        let mut statistics = Statistics::default();
        self.summarize(&mut statistics).map(|()| statistics)
    }

    /// As [`statistics`](Self::statistics), but quicker: it only counts NaN and infinity.
    ///
    /// # Errors
    ///
    /// If the values are damaged.
    pub fn verify(&self) -> Result<NonFinite> {
        let mut counts = NonFinite::default();
        self.summarize(&mut counts).map(|()| counts)
    }

    pub(crate) fn summarize(&self, summary: &mut impl Summary) -> Result<()> {
        let Some(size) = self.dtype.size() else { return Strings::new(self).map(drop) };
        let reader = match &self.data {
            Data::Sliced(sliced) => return sliced.parts().try_for_each(|p| p.summarize(summary)),
            Data::Sparse(sparse) => {
                let (_, values): (_, Reader<'_>) = sparse.open(&self.shape)?;
                summary.add(self.dtype, &[0; 16][..size], self.len() - values.remaining());
                values
            }
            Data::Raw(..) | Data::Repeated(_) | Data::Framed(..) => Reader::new(self)?,
        };
        reader.summarize(summary)
    }
}

impl Reader<'_> {
    pub(crate) fn summarize(mut self, summary: &mut impl Summary) -> Result<()> {
        let (dtype, mut buffer) = (self.dtype(), Vec::new());
        while self.remaining() > 0 {
            if self.is_filling() {
                let (mut filler, count) = ([0; 16], self.remaining());
                self.read(&mut Sink::bytes(&mut filler, dtype), 1)?;
                summary.add(dtype, &filler[..dtype.size().unwrap_or(0)], count);
                return self.skip(count - 1);
            }
            summary.add(dtype, self.next_chunk(&mut buffer)?, 1);
        }
        Ok(())
    }
}

/// Chunks are short enough for a 32-bit counter, which fills a vector better.
#[inline(always)]
fn count<T: Element>(chunk: &[u8], test: impl Fn(T) -> bool) -> u64 {
    kernel::vectorized(
        #[inline(always)]
        || {
            let mut count = 0u32;
            for value in View::<T>::new(chunk).iter() {
                count += u32::from(test(value));
            }
            count.into()
        },
    )
}

fn count_zeros<T: Element>(chunk: &[u8]) -> u64 {
    count(chunk, |value: T| value == T::default())
}

impl Summary for Statistics {
    fn add(&mut self, dtype: DType, chunk: &[u8], weight: u64) {
        let before = self.non_finite;
        self.non_finite.add(dtype, chunk, weight);
        match dtype {
            _ if weight == 0 => {}
            DType::C64 => self.zeros += weight * count_zeros::<Complex32>(chunk),
            DType::C128 => self.zeros += weight * count_zeros::<Complex64>(chunk),
            _ => self.add_real(dtype, chunk, weight, self.non_finite == before),
        }
    }
}

impl Statistics {
    fn add_real(&mut self, dtype: DType, chunk: &[u8], weight: u64, all_finite: bool) {
        const BLOCK: usize = 1024;
        let (mut block, size) = ([0.0; BLOCK], dtype.word_size());
        for bytes in chunk.chunks(BLOCK * size) {
            let mut len = bytes.len() / size;
            round(dtype, bytes, &mut block[..len]);
            if !all_finite {
                let mut kept = 0;
                for i in 0..len {
                    block[kept] = block[i];
                    kept += usize::from(f64::is_finite(block[i]));
                }
                len = kept;
            }
            if len > 0 {
                let (moments, zeros) = kernel::vectorized(
                    #[inline(always)]
                    || Moments::of(&block[..len]),
                );
                let moments = moments.repeated(weight as f64);
                self.finite = Some(self.finite.map_or(moments, |so_far| so_far.join(moments)));
                self.zeros += zeros * weight;
            }
        }
    }
}
