//! Canonical bytes of any real dtype to floats.

use half::{bf16, f16};

use super::minifloat;
use super::odd::RoundToOdd;
use crate::base::error::{Remedy, Result, error};
use crate::kernel;
use crate::tensor::{DType, Element, View};

/// [`f16`](struct@f16), [`bf16`], `f32` or `f64`: what any real dtype converts to. Sealed.
///
/// A value is rounded once, to nearest with ties to even. A NaN stays a NaN. The largest value of
/// a float dtype, with which models mask attention, becomes the largest of the new one. Any other
/// finite value that would become infinite is an error, [unless](crate::Cursor::allow_loss) that is allowed.
///
/// ```
/// use tensorwire::half::f16;
///
/// // A TensorProto: int64, shape [2], and the varints 3 and 2049.
/// let bytes = b"\x08\x09\x12\x04\x12\x02\x08\x02\x52\x03\x03\x81\x10";
/// let mut halves = [f16::ZERO; 2];
/// tensorwire::tf::decode_tensor(bytes)?.convert_to(&mut halves)?;
/// assert_eq!(halves.map(f16::to_f32), [3.0, 2048.0]);
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub trait Float: Element + Cast {}

/// Each cast rounds once, so no value is rounded twice on its way.
///
/// Code that is bounded by [`Float`] can call these, so they are as good as public.
pub trait Cast: Sized {
    fn from_i32(value: i32) -> Self;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn is_infinity(&self) -> bool;

    /// Casts little-endian `f32` values.
    fn cast_stored_f32(input: &[[u8; 4]], out: &mut [Self]) {
        map(input.as_flattened(), out, Self::from_f32);
    }

    /// Casts 16-bit floats by way of `f32`, which holds them exactly.
    fn widen(kernel: Widen, input: &[[u8; 2]], out: &mut [Self]) {
        const STEP: usize = 512;
        let mut singles = [0.0; STEP];
        for (input, out) in input.chunks(STEP).zip(out.chunks_mut(STEP)) {
            let singles = &mut singles[..input.len()];
            kernel(input, singles);
            let bits: &mut [u32] = bytemuck::cast_slice_mut(singles);
            bits.iter_mut().for_each(|bits| *bits = bits.to_le());
            Self::cast_stored_f32(bytemuck::cast_slice(bits), out);
        }
    }
}

type Widen = fn(&[[u8; 2]], &mut [f32]);

macro_rules! casts {
    ($float:ident) => {
        #[inline(always)]
        fn is_infinity(&self) -> bool {
            self.to_bits() << 1 == $float::INFINITY.to_bits() << 1
        }
    };
    (|$value:ident| $cast:expr) => {
        casts!(|$value| $cast, from_i32: i32, from_i64: i64, from_u64: u64);
        casts!(|$value| $cast, from_f32: f32, from_f64: f64);
    };
    (|$value:ident| $cast:expr, $($name:ident: $from:ty),*) => {$(
        #[inline(always)]
        fn $name($value: $from) -> Self {
            $cast
        }
    )*};
}

impl Float for f16 {}

impl Cast for f16 {
    casts!(f16);
    casts!(|value| kernel::nearest_f16(value.round_to_odd()));

    fn cast_stored_f32(input: &[[u8; 4]], out: &mut [f16]) {
        kernel::round_to_f16(input, out);
    }
}

impl Float for bf16 {}

impl Cast for bf16 {
    casts!(bf16);
    casts!(|value| kernel::nearest_bf16(value.round_to_odd()));

    fn cast_stored_f32(input: &[[u8; 4]], out: &mut [bf16]) {
        kernel::round_to_bf16(input, out);
    }
}

impl Float for f32 {}

impl Cast for f32 {
    casts!(f32);
    casts!(|value| value as Self);

    fn widen(kernel: Widen, input: &[[u8; 2]], out: &mut [f32]) {
        kernel(input, out);
    }
}

impl Float for f64 {}

impl Cast for f64 {
    casts!(f64);
    casts!(|value| value as Self);
}

/// Converts the elements in `bytes`, which are as many as `out` has. `dtype` is real.
pub(crate) fn convert<F: Float>(
    dtype: DType,
    bytes: &[u8],
    out: &mut [F],
    allows_loss: bool,
) -> Result<()> {
    /// So many results are still in the first-level cache when they are searched for infinities.
    const STEP: usize = 4096;
    if largest(F::DTYPE) >= largest(dtype) {
        round(dtype, bytes, out);
        return Ok(());
    }
    for (bytes, out) in bytes.chunks(STEP * dtype.word_size()).zip(out.chunks_mut(STEP)) {
        round(dtype, bytes, out);
        let has_infinity = kernel::vectorized(
            #[inline(always)]
            || out.iter().fold(false, |any, value| any | value.is_infinity()),
        );
        if has_infinity {
            mend_overflows(dtype, bytes, out, allows_loss)?;
        }
    }
    Ok(())
}

/// The largest finite value of the four usual floats, and a bound on that of any other dtype.
fn largest(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::MAX.into(),
        DType::BF16 => bf16::MAX.into(),
        DType::F32 => f32::MAX.into(),
        DType::F64 => f64::MAX,
        DType::F8E8M0FNU => 3e38,
        _ => (1_u128 << (8 * dtype.word_size())) as f64,
    }
}

#[cold]
fn mend_overflows<F: Float>(
    dtype: DType,
    bytes: &[u8],
    out: &mut [F],
    allows_loss: bool,
) -> Result<()> {
    let mut originals = alloc::vec![0.0_f64; out.len()];
    round(dtype, bytes, &mut originals);
    for (out, original) in out.iter_mut().zip(originals) {
        if dtype.is_float() && dtype.word_size() > 1 && original.abs() == largest(dtype) {
            *out = F::from_f64(largest(F::DTYPE).copysign(original));
        } else if out.is_infinity() && original.is_finite() && !allows_loss {
            let error = error!(Mismatch, "{original:e} overflows {} to infinity", F::DTYPE);
            return Err(error.with_remedy(Remedy::AllowLoss));
        }
    }
    Ok(())
}

/// As [`convert`], where nothing can overflow.
pub(crate) fn round<F: Float>(dtype: DType, bytes: &[u8], out: &mut [F]) {
    let integer = |value: i32| F::from_i32(value);
    match dtype.unquantized() {
        DType::F16 => F::widen(kernel::widen_f16, bytes.as_chunks().0, out),
        DType::BF16 => F::widen(kernel::widen_bf16, bytes.as_chunks().0, out),
        DType::Bool => map(bytes, out, |value: bool| integer(value.into())),
        DType::F32 => F::cast_stored_f32(bytes.as_chunks().0, out),
        DType::F64 => map(bytes, out, F::from_f64),
        DType::I2 => map(bytes, out, |bits: i8| integer((bits << 6 >> 6).into())),
        DType::I4 => map(bytes, out, |bits: i8| integer((bits << 4 >> 4).into())),
        DType::I8 => map(bytes, out, |value: i8| integer(value.into())),
        DType::I16 => map(bytes, out, |value: i16| integer(value.into())),
        DType::I32 => map(bytes, out, integer),
        DType::I64 => map(bytes, out, F::from_i64),
        DType::U16 => map(bytes, out, |value: u16| integer(value.into())),
        DType::U32 => map(bytes, out, |value: u32| F::from_i64(value.into())),
        DType::U64 => map(bytes, out, F::from_u64),
        one_byte => match minifloat::table(one_byte) {
            Some(table) => map(bytes, out, |bits: u8| F::from_f32(table[usize::from(bits)])),
            None => map(bytes, out, |value: u8| integer(value.into())),
        },
    }
}

#[inline(always)]
fn map<T: Element, F>(bytes: &[u8], out: &mut [F], cast: impl Fn(T) -> F) {
    kernel::vectorized(
        #[inline(always)]
        || {
            for (out, value) in out.iter_mut().zip(View::<T>::new(bytes).iter()) {
                *out = cast(value);
            }
        },
    );
}
