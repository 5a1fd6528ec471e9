//! Counts NaNs and infinities.

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::{Summary, count};
use crate::tensor::decode::minifloat;
use crate::tensor::{DType, Element};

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

    pub(crate) fn join(&mut self, other: Self) {
        self.nan += other.nan;
        self.infinite += other.infinite;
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
