use alloc::vec::Vec;

use super::DType;
use crate::base::error::{Error, Result, error};
use crate::base::limits::{Limit, Limits};

/// Ranks up to this need no allocation.
const INLINE: usize = Shape::SMALL_RANK;

/// Dimensions as a file declares them: any of them may be negative or huge.
#[derive(Clone, Default)]
pub(crate) struct Dims {
    rank: usize,
    inline: [u64; INLINE],
    /// All dimensions, once there are too many for `inline`.
    spilled: Vec<u64>,
}

impl Dims {
    /// Appends a dimension, given as the bits of an int64.
    #[inline(always)]
    pub(crate) fn push(&mut self, size: u64, limits: &Limits) -> Result<()> {
        limits.check(Limit::Rank, self.rank as u64 + 1, "the shape")?;
        self.push_unlimited(size);
        Ok(())
    }

    #[inline(always)]
    fn push_unlimited(&mut self, size: u64) {
        match self.inline.get_mut(self.rank) {
            Some(slot) => *slot = size,
            None => self.spill(size),
        }
        self.rank += 1;
    }

    #[cold]
    fn spill(&mut self, size: u64) {
        if self.spilled.is_empty() {
            self.spilled.extend(self.inline);
        }
        self.spilled.push(size);
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[u64] {
        self.inline.get(..self.rank).unwrap_or(&self.spilled)
    }

    /// The number of elements. As in TensorFlow, no product from the left may pass `i64::MAX`.
    #[inline]
    pub(crate) fn checked_count(&self) -> Option<u64> {
        checked_count(self.as_slice())
    }

    #[inline]
    pub(crate) fn element_count(&self) -> Result<u64> {
        self.checked_count().ok_or_else(|| why_invalid(self.as_slice()))
    }

    #[inline]
    pub(crate) fn into_shape(self) -> Result<Shape> {
        Ok(Shape { len: self.element_count()?, dims: self })
    }
}

impl From<&[u64]> for Dims {
    /// No slot is chosen by a variable, so they can all stay in registers.
    #[inline(always)]
    fn from(sizes: &[u64]) -> Self {
        let inline = core::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(0));
        let spilled = if sizes.len() > INLINE { sizes.to_vec() } else { Vec::new() };
        Self { rank: sizes.len(), inline, spilled }
    }
}

impl FromIterator<u64> for Dims {
    #[inline]
    fn from_iter<I: IntoIterator<Item = u64>>(sizes: I) -> Self {
        let mut dims = Self::default();
        sizes.into_iter().for_each(|size| dims.push_unlimited(size));
        dims
    }
}

/// Dimensions whose product is known to fit an `i64`.
#[derive(Clone)]
pub(crate) struct Shape {
    dims: Dims,
    len: u64,
}

impl Shape {
    pub(crate) const SMALL_RANK: usize = 5;

    #[inline(always)]
    pub(crate) fn new(sizes: &[u64]) -> Result<Self> {
        Ok(Self {
            len: checked_count(sizes).ok_or_else(|| why_invalid(sizes))?,
            dims: sizes.into(),
        })
    }

    /// The first `rank` of `sizes`, whose product the caller has found to be `len`.
    #[inline(always)]
    pub(crate) fn small(sizes: [u64; INLINE], rank: usize, len: u64) -> Self {
        Self { dims: Dims { rank, inline: sizes, spilled: Vec::new() }, len }
    }

    #[inline]
    pub(crate) fn dims(&self) -> &[u64] {
        self.dims.as_slice()
    }

    #[inline]
    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// The bytes that the elements take at `bits` each. No product of the two overflows this.
    #[inline]
    pub(crate) fn byte_len(&self, bits: u32) -> u128 {
        (u128::from(self.len) * u128::from(bits)).div_ceil(8)
    }

    /// Refuses `stored` bytes unless they hold exactly the elements, at `bits` each.
    #[inline]
    pub(crate) fn check_size(&self, dtype: DType, bits: u32, stored: u64) -> Result<()> {
        match self.byte_len(bits) {
            needed if needed == u128::from(stored) => Ok(()),
            needed => Err(wrong_size(dtype, self.dims(), needed, stored)),
        }
    }
}

#[cold]
fn wrong_size(dtype: DType, dims: &[u64], needed: u128, stored: u64) -> Error {
    error!(Malformed, "{dtype} of shape {dims:?} takes {needed} bytes, but {stored} are stored")
}

#[inline(always)]
fn checked_count(sizes: &[u64]) -> Option<u64> {
    let product = sizes.iter().try_fold(1i64, |product, &size| {
        i64::try_from(size).ok().and_then(|size| product.checked_mul(size))
    });
    product.map(|len| len as u64)
}

#[cold]
fn why_invalid(sizes: &[u64]) -> Error {
    match sizes.iter().map(|&size| size as i64).find(|&size| size < 0) {
        Some(size) => error!(Malformed, "the shape has a dimension of {size}"),
        None => error!(Malformed, "the shape {sizes:?} has too many elements"),
    }
}
