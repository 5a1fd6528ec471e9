//! Summaries of a tensor's values, in time that follows what is stored, not what is declared.

use alloc::vec::Vec;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::convert::convert;
use super::reader::Reader;
use super::{DType, Data, Element, Sink, Strings, Tensor, View, minifloat};
use crate::error::Result;
use crate::kernel;

/// How many elements are NaN or infinite.
///
/// A complex number counts if either half does. One that holds both counts as NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NonFinite {
    nan: u64,
    infinite: u64,
}

impl NonFinite {
    /// The number of NaNs.
    pub fn nan(&self) -> u64 {
        self.nan
    }

    /// The number of infinities, of either sign.
    pub fn infinite(&self) -> u64 {
        self.infinite
    }
}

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

    pub(crate) fn summarize(&self, summary: &mut impl Summary) -> Result<()> {
        let Some(size) = self.dtype.size() else { return Strings::new(self).map(drop) };
        let mut reader = match &self.data {
            #[cfg(feature = "std")]
            Data::Sliced(sliced) => return sliced.parts().try_for_each(|p| p.summarize(summary)),
            Data::Sparse(sparse) => {
                let (_, values): (_, Reader<'_>) = sparse.open(&self.shape)?;
                summary.add(self.dtype, &[0; 16][..size], self.len() - values.remaining());
                values
            }
            _ => Reader::new(self)?,
        };
        let mut buffer = Vec::new();
        while reader.remaining() > 0 {
            if reader.is_filling() {
                let (mut filler, count) = ([0; 16], reader.remaining());
                reader.read(&mut Sink::bytes(&mut filler, self.dtype), 1)?;
                summary.add(self.dtype, &filler[..size], count);
                return reader.skip(count - 1);
            }
            summary.add(self.dtype, reader.next_chunk(&mut buffer)?, 1);
        }
        Ok(())
    }
}

impl Summary for NonFinite {
    fn add(&mut self, dtype: DType, chunk: &[u8], weight: u64) {
        let counts = match dtype {
            DType::F16 => classify(chunk, f16::is_finite, f16::is_nan),
            DType::BF16 => classify(chunk, bf16::is_finite, bf16::is_nan),
            DType::F32 => classify(chunk, f32::is_finite, f32::is_nan),
            DType::F64 => classify(chunk, f64::is_finite, f64::is_nan),
            DType::C64 => classify(chunk, Complex32::is_finite, Complex32::is_nan),
            DType::C128 => classify(chunk, Complex64::is_finite, Complex64::is_nan),
            _ => minifloat::table(dtype).map_or(Self::default(), |table| {
                let value = |bits: u8| table[usize::from(bits)];
                classify(chunk, |bits| value(bits).is_finite(), |bits| value(bits).is_nan())
            }),
        };
        self.nan += counts.nan * weight;
        self.infinite += counts.infinite * weight;
    }
}

#[inline(always)]
fn classify<T: Element>(
    chunk: &[u8],
    is_finite: impl Fn(T) -> bool,
    is_nan: impl Fn(T) -> bool,
) -> NonFinite {
    let non_finite = count(chunk, |value| !is_finite(value));
    let nan = if non_finite > 0 { count(chunk, is_nan) } else { 0 };
    NonFinite { nan, infinite: non_finite - nan }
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
            convert(dtype, bytes, &mut block[..len]);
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

#[derive(Clone, Copy, Debug, PartialEq)]
struct Moments {
    count: f64,
    min: f64,
    max: f64,
    mean: f64,
    /// The sum of squared distances from the mean, which loses less than a plain sum of squares.
    squares: f64,
}

impl Moments {
    /// Of some finite values, with the number of zeros among them.
    #[inline(always)]
    fn of(values: &[f64]) -> (Self, u64) {
        let count = values.len() as f64;
        let (lesser, greater) =
            (|a, b| if b < a { b } else { a }, |a, b| if b > a { b } else { a });
        let add = |a, b| a + b;
        let min = reduce(values, values[0], |value| value, lesser);
        let max = reduce(values, values[0], |value| value, greater);
        // Scaling first keeps the sum finite; the clamp undoes its rounding for a constant block.
        let share = count.recip();
        let mean = reduce(values, 0.0, |value| value * share, add).clamp(min, max);
        let squares = reduce(values, 0.0, |value| (value - mean) * (value - mean), add);
        let zeros = reduce(values, 0.0, |value| f64::from(u8::from(value == 0.0)), add);
        (Self { count, min, max, mean, squares }, zeros as u64)
    }

    fn repeated(self, times: f64) -> Self {
        Self { count: self.count * times, squares: self.squares * times, ..self }
    }

    /// Chan's formula for the moments of a union.
    fn join(self, other: Self) -> Self {
        let count = self.count + other.count;
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        let (share, gap) = (other.count / count, other.mean - self.mean);
        let mean = (self.mean * (self.count / count) + other.mean * share).clamp(min, max);
        let squares = self.squares + other.squares + gap * gap * self.count * share;
        Self { count, min, max, mean, squares }
    }
}

/// Folds in a fixed number of lanes, so that it vectorises and rounds alike on every CPU.
#[inline(always)]
fn reduce(
    values: &[f64],
    start: f64,
    map: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut lanes = [start; 16];
    let (rows, rest) = values.as_chunks::<16>();
    for row in rows {
        for (lane, &value) in lanes.iter_mut().zip(row) {
            *lane = join(*lane, map(value));
        }
    }
    let folded = rest.iter().fold(start, |folded, &value| join(folded, map(value)));
    lanes.into_iter().fold(folded, join)
}
