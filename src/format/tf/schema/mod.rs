//! The one schema that the scanners, the messages and the writers share.

#[cfg_attr(not(feature = "std"), expect(dead_code, reason = "most are of whole files"))]
mod fields;
#[cfg(feature = "std")]
mod nesting;

pub(crate) use self::fields::*;
#[cfg(feature = "std")]
pub(crate) use self::nesting::*;
use crate::tensor::DType;

/// The field numbers of `TensorProto`.
pub(crate) mod field {
    pub const DTYPE: u32 = 1;
    pub const TENSOR_SHAPE: u32 = 2;
    pub const VERSION_NUMBER: u32 = 3;
    pub const TENSOR_CONTENT: u32 = 4;
    pub const FLOAT_VAL: u32 = 5;
    pub const DOUBLE_VAL: u32 = 6;
    pub const INT_VAL: u32 = 7;
    pub const STRING_VAL: u32 = 8;
    pub const SCOMPLEX_VAL: u32 = 9;
    pub const INT64_VAL: u32 = 10;
    pub const BOOL_VAL: u32 = 11;
    pub const DCOMPLEX_VAL: u32 = 12;
    pub const HALF_VAL: u32 = 13;
    pub const RESOURCE_HANDLE_VAL: u32 = 14;
    pub const VARIANT_VAL: u32 = 15;
    pub const UINT32_VAL: u32 = 16;
    pub const UINT64_VAL: u32 = 17;
    pub const FLOAT8_VAL: u32 = 18;
}

/// The dtype of each value of the `DataType` enum.
#[rustfmt::skip]
const DTYPES: [DType; 35] = {
    use DType::*;
    [
        Unknown, F32, F64, I32, U8, I16, I8, String, C64, I64, Bool, QI8, QU8, QI32, BF16, QI16,
        QU16, U16, C128, F16, Resource, Variant, U32, U64, F8E5M2, F8E4M3FN, F8E4M3FNUZ,
        F8E4M3B11FNUZ, F8E5M2FNUZ, I4, U4, I2, U2, F4E2M1FN, F8E8M0FNU,
    ]
};

/// The dtype of a `DataType` value. Reference types are unknown: no tensor has one.
#[inline]
pub(crate) fn dtype(number: i32) -> DType {
    DTYPES.get(number as usize).copied().unwrap_or(DType::Unknown)
}

/// The `DataType` value of a dtype, if TensorFlow has it.
#[inline]
pub(crate) fn dtype_number(dtype: DType) -> Option<i32> {
    (1..).zip(&DTYPES[1..]).find_map(|(number, &known)| (known == dtype).then_some(number))
}
