//! The one schema that the scanners, the messages and the writers share.

#[cfg(feature = "std")]
mod fields;
#[cfg(feature = "std")]
mod nesting;

#[cfg(feature = "std")]
pub(crate) use self::fields::*;
#[cfg(feature = "std")]
pub(crate) use self::nesting::*;
use crate::tensor::DType;

/// The field numbers of `TensorProto`.
pub(crate) mod field {
    pub const DIMS: u32 = 1;
    pub const DATA_TYPE: u32 = 2;
    pub const SEGMENT: u32 = 3;
    pub const FLOAT_DATA: u32 = 4;
    pub const INT32_DATA: u32 = 5;
    pub const STRING_DATA: u32 = 6;
    pub const INT64_DATA: u32 = 7;
    pub const NAME: u32 = 8;
    pub const RAW_DATA: u32 = 9;
    pub const DOUBLE_DATA: u32 = 10;
    pub const UINT64_DATA: u32 = 11;
    pub const DOC_STRING: u32 = 12;
    pub const EXTERNAL_DATA: u32 = 13;
    pub const DATA_LOCATION: u32 = 14;
    pub const METADATA_PROPS: u32 = 16;
}

/// The dtype of each value of the `TensorProto.DataType` enum.
#[rustfmt::skip]
const DTYPES: [DType; 29] = {
    use DType::*;
    [
        Unknown, F32, U8, I8, U16, I16, I32, I64, String, Bool, F16, F64, U32, U64, C64, C128, BF16,
        F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ, U4, I4, F4E2M1FN, F8E8M0FNU, U2, I2, F6E2M3FN,
        F6E3M2FN,
    ]
};

/// The dtype of a `data_type` value.
#[inline]
pub(crate) fn dtype(number: i32) -> DType {
    DTYPES.get(number as usize).copied().unwrap_or(DType::Unknown)
}

/// The `data_type` value of a dtype, if ONNX has it.
#[inline]
pub(crate) fn dtype_number(dtype: DType) -> Option<i32> {
    (1..).zip(&DTYPES[1..]).find_map(|(number, &known)| (known == dtype).then_some(number))
}
