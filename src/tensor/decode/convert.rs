//! Canonical bytes of any real dtype to `f32` or `f64`.

use super::minifloat;
use crate::kernel;
use crate::tensor::{DType, Element, View};

/// `f32` or `f64`: what any real dtype converts to. Sealed.
pub trait Float: Element + Cast {}

/// Each cast rounds once, so no value is rounded twice on its way.
pub trait Cast: Sized {
    fn from_i32(value: i32) -> Self;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn widen(kernel: Widen, input: &[[u8; 2]], out: &mut [Self]);
}

type Widen = fn(&[[u8; 2]], &mut [f32]);

macro_rules! casts {
    ($($name:ident: $from:ty),*) => {$(
        #[inline(always)]
        fn $name(value: $from) -> Self {
            value as Self
        }
    )*};
}

impl Float for f32 {}

impl Cast for f32 {
    casts!(from_i32: i32, from_i64: i64, from_u64: u64, from_f32: f32, from_f64: f64);

    fn widen(kernel: Widen, input: &[[u8; 2]], out: &mut [f32]) {
        kernel(input, out);
    }
}

impl Float for f64 {}

impl Cast for f64 {
    casts!(from_i32: i32, from_i64: i64, from_u64: u64, from_f32: f32, from_f64: f64);

    fn widen(kernel: Widen, input: &[[u8; 2]], out: &mut [f64]) {
        const STEP: usize = 512;
        let mut singles = [0.0; STEP];
        for (input, out) in input.chunks(STEP).zip(out.chunks_mut(STEP)) {
            kernel(input, &mut singles[..input.len()]);
            out.iter_mut().zip(&singles).for_each(|(out, &single)| *out = single.into());
        }
    }
}

/// Converts the elements in `bytes`, which are as many as `out` has. `dtype` is real.
pub(crate) fn convert<F: Float>(dtype: DType, bytes: &[u8], out: &mut [F]) {
    let integer = |value: i32| F::from_i32(value);
    match dtype.unquantized() {
        DType::F16 => F::widen(kernel::widen_f16, bytes.as_chunks().0, out),
        DType::BF16 => F::widen(kernel::widen_bf16, bytes.as_chunks().0, out),
        DType::Bool => map(bytes, out, |value: bool| integer(value.into())),
        DType::F32 => map(bytes, out, F::from_f32),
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
