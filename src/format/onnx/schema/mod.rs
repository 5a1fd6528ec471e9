//! The one schema that the scanners, the messages and the writers share.

mod fields;
mod nesting;

pub(crate) use self::fields::*;
pub(crate) use self::nesting::*;
use crate::tensor::DType;

crate::proto::field_numbers! {
    /// The field numbers of `TensorProto`.
    field {
        DIMS = 1, DATA_TYPE = 2, SEGMENT = 3, FLOAT_DATA = 4, INT32_DATA = 5, STRING_DATA = 6,
        INT64_DATA = 7, NAME = 8, RAW_DATA = 9, DOUBLE_DATA = 10, UINT64_DATA = 11, DOC_STRING = 12,
        EXTERNAL_DATA = 13, DATA_LOCATION = 14, METADATA_PROPS = 16,
    }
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
