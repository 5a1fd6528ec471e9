//! The one schema that the scanners, the messages and the writers share.

mod fields;
mod nesting;

pub(crate) use self::fields::*;
pub(crate) use self::nesting::*;
pub(crate) use crate::proto::map_entry;
use crate::tensor::DType;

crate::proto::field_numbers! {
    /// The field numbers of `TensorProto`.
    field {
        DTYPE = 1, TENSOR_SHAPE = 2, VERSION_NUMBER = 3, TENSOR_CONTENT = 4, FLOAT_VAL = 5,
        DOUBLE_VAL = 6, INT_VAL = 7, STRING_VAL = 8, SCOMPLEX_VAL = 9, INT64_VAL = 10,
        BOOL_VAL = 11, DCOMPLEX_VAL = 12, HALF_VAL = 13, RESOURCE_HANDLE_VAL = 14, VARIANT_VAL = 15,
        UINT32_VAL = 16, UINT64_VAL = 17, FLOAT8_VAL = 18,
    }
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
