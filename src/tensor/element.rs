use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::DType;

/// A Rust type that the elements of a tensor can be read as.
///
/// Sealed. Types narrower than 16-bit floats and 8-bit integers have none: convert those, or
/// take their bytes.
pub trait Element: Sealed + Copy + Default + PartialEq + core::fmt::Debug + Send + Sync {
    /// The dtype of this type. An integer type also reads its quantized twin.
    const DTYPE: DType;
}

pub trait Sealed: bytemuck::NoUninit {
    /// The stored form, which needs no alignment.
    type Bytes: bytemuck::Pod + Send + Sync;

    fn from_stored(bytes: &Self::Bytes) -> Self;

    /// `bytes` as elements, if they are aligned and each is a valid value.
    fn cast_slice(bytes: &[u8]) -> Option<&[Self]>;
}

macro_rules! elements {
    ($($type:ty: $dtype:ident, $from_le:expr;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl Sealed for $type {
            type Bytes = [u8; size_of::<$type>()];

            #[inline(always)]
            fn from_stored(bytes: &Self::Bytes) -> Self {
                $from_le(*bytes)
            }

            #[inline]
            fn cast_slice(bytes: &[u8]) -> Option<&[Self]> {
                bytemuck::checked::try_cast_slice(bytes).ok()
            }
        }
    )*};
}

elements! {
    bool: Bool, |[byte]: [u8; 1]| byte != 0;
    i8: I8, i8::from_le_bytes;
    i16: I16, i16::from_le_bytes;
    i32: I32, i32::from_le_bytes;
    i64: I64, i64::from_le_bytes;
    u8: U8, u8::from_le_bytes;
    u16: U16, u16::from_le_bytes;
    u32: U32, u32::from_le_bytes;
    u64: U64, u64::from_le_bytes;
    f16: F16, f16::from_le_bytes;
    bf16: BF16, bf16::from_le_bytes;
    f32: F32, f32::from_le_bytes;
    f64: F64, f64::from_le_bytes;
    Complex32: C64, |bytes| {
        let [re, im] = bytemuck::cast::<_, [[u8; 4]; 2]>(bytes).map(f32::from_le_bytes);
        Complex32::new(re, im)
    };
    Complex64: C128, |bytes| {
        let [re, im] = bytemuck::cast::<_, [[u8; 8]; 2]>(bytes).map(f64::from_le_bytes);
        Complex64::new(re, im)
    };
}
