#![expect(missing_docs, reason = "a constant is named as its dtype is")]

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use tensorwire::DType;

use crate::status::c_text;

/// The type of a tensor's elements: one of the constants below. Later versions may add more.
pub type tw_dtype = u32;

pub const TW_UNKNOWN: tw_dtype = 0;
pub const TW_BOOL: tw_dtype = 1;
pub const TW_INT2: tw_dtype = 2;
pub const TW_INT4: tw_dtype = 3;
pub const TW_INT8: tw_dtype = 4;
pub const TW_INT16: tw_dtype = 5;
pub const TW_INT32: tw_dtype = 6;
pub const TW_INT64: tw_dtype = 7;
pub const TW_UINT2: tw_dtype = 8;
pub const TW_UINT4: tw_dtype = 9;
pub const TW_UINT8: tw_dtype = 10;
pub const TW_UINT16: tw_dtype = 11;
pub const TW_UINT32: tw_dtype = 12;
pub const TW_UINT64: tw_dtype = 13;
pub const TW_QINT8: tw_dtype = 14;
pub const TW_QINT16: tw_dtype = 15;
pub const TW_QINT32: tw_dtype = 16;
pub const TW_QUINT8: tw_dtype = 17;
pub const TW_QUINT16: tw_dtype = 18;
pub const TW_FLOAT4_E2M1FN: tw_dtype = 19;
pub const TW_FLOAT6_E2M3FN: tw_dtype = 20;
pub const TW_FLOAT6_E3M2FN: tw_dtype = 21;
pub const TW_FLOAT8_E4M3FN: tw_dtype = 22;
pub const TW_FLOAT8_E4M3FNUZ: tw_dtype = 23;
pub const TW_FLOAT8_E4M3B11FNUZ: tw_dtype = 24;
pub const TW_FLOAT8_E5M2: tw_dtype = 25;
pub const TW_FLOAT8_E5M2FNUZ: tw_dtype = 26;
pub const TW_FLOAT8_E8M0FNU: tw_dtype = 27;
pub const TW_FLOAT16: tw_dtype = 28;
pub const TW_BFLOAT16: tw_dtype = 29;
pub const TW_FLOAT32: tw_dtype = 30;
pub const TW_FLOAT64: tw_dtype = 31;
pub const TW_COMPLEX64: tw_dtype = 32;
pub const TW_COMPLEX128: tw_dtype = 33;
pub const TW_STRING: tw_dtype = 34;
pub const TW_VARIANT: tw_dtype = 35;
pub const TW_RESOURCE: tw_dtype = 36;

const ALL: &[(tw_dtype, DType)] = &[
    (TW_UNKNOWN, DType::Unknown),
    (TW_BOOL, DType::Bool),
    (TW_INT2, DType::I2),
    (TW_INT4, DType::I4),
    (TW_INT8, DType::I8),
    (TW_INT16, DType::I16),
    (TW_INT32, DType::I32),
    (TW_INT64, DType::I64),
    (TW_UINT2, DType::U2),
    (TW_UINT4, DType::U4),
    (TW_UINT8, DType::U8),
    (TW_UINT16, DType::U16),
    (TW_UINT32, DType::U32),
    (TW_UINT64, DType::U64),
    (TW_QINT8, DType::QI8),
    (TW_QINT16, DType::QI16),
    (TW_QINT32, DType::QI32),
    (TW_QUINT8, DType::QU8),
    (TW_QUINT16, DType::QU16),
    (TW_FLOAT4_E2M1FN, DType::F4E2M1FN),
    (TW_FLOAT6_E2M3FN, DType::F6E2M3FN),
    (TW_FLOAT6_E3M2FN, DType::F6E3M2FN),
    (TW_FLOAT8_E4M3FN, DType::F8E4M3FN),
    (TW_FLOAT8_E4M3FNUZ, DType::F8E4M3FNUZ),
    (TW_FLOAT8_E4M3B11FNUZ, DType::F8E4M3B11FNUZ),
    (TW_FLOAT8_E5M2, DType::F8E5M2),
    (TW_FLOAT8_E5M2FNUZ, DType::F8E5M2FNUZ),
    (TW_FLOAT8_E8M0FNU, DType::F8E8M0FNU),
    (TW_FLOAT16, DType::F16),
    (TW_BFLOAT16, DType::BF16),
    (TW_FLOAT32, DType::F32),
    (TW_FLOAT64, DType::F64),
    (TW_COMPLEX64, DType::C64),
    (TW_COMPLEX128, DType::C128),
    (TW_STRING, DType::String),
    (TW_VARIANT, DType::Variant),
    (TW_RESOURCE, DType::Resource),
];

pub(crate) fn number_of(dtype: DType) -> tw_dtype {
    ALL.iter().find(|&&(_, known)| known == dtype).map_or(TW_UNKNOWN, |&(number, _)| number)
}

fn position(dtype: tw_dtype) -> usize {
    ALL.iter().position(|&(known, _)| known == dtype).unwrap_or(0)
}

/// NumPy's name for a dtype, such as "float32". It is never null, and lasts for good.
#[unsafe(no_mangle)]
pub extern "C" fn tw_dtype_name(dtype: tw_dtype) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| ALL.iter().map(|(_, dtype)| c_text(dtype.name())).collect());
    NAMES[position(dtype)].as_ptr()
}

/// The bytes of one element in `tw_tensor_copy`, or 0 if elements vary in size.
#[unsafe(no_mangle)]
pub extern "C" fn tw_dtype_size(dtype: tw_dtype) -> usize {
    ALL[position(dtype)].1.size().unwrap_or(0)
}

/// Whether `tw_tensor_convert` takes it: bools, integers and floats.
#[unsafe(no_mangle)]
pub extern "C" fn tw_dtype_is_real(dtype: tw_dtype) -> bool {
    ALL[position(dtype)].1.is_real()
}
