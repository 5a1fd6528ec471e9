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

/// The constants count the library's dtypes from 1. A test holds them to their names.
pub(crate) fn number_of(dtype: DType) -> tw_dtype {
    if dtype == DType::Unknown { TW_UNKNOWN } else { dtype as tw_dtype + 1 }
}

pub(crate) fn dtype_of(number: tw_dtype) -> DType {
    DType::ALL.iter().copied().find(|&it| number_of(it) == number).unwrap_or(DType::Unknown)
}

/// NumPy's name for a dtype, such as "float32". It is never null, and lasts for good.
#[unsafe(no_mangle)]
pub extern "C" fn tw_dtype_name(dtype: tw_dtype) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| DType::ALL.iter().map(|dtype| c_text(dtype.name())).collect());
    NAMES[dtype_of(dtype) as usize].as_ptr()
}

/// The bytes of one element in `tw_tensor_copy`, or 0 if elements vary in size.
#[unsafe(no_mangle)]
pub extern "C" fn tw_dtype_size(dtype: tw_dtype) -> usize {
    dtype_of(dtype).size().unwrap_or(0)
}

/// Whether `tw_tensor_convert` takes it: bools, integers and floats.
#[unsafe(no_mangle)]
pub extern "C" fn tw_dtype_is_real(dtype: tw_dtype) -> bool {
    dtype_of(dtype).is_real()
}
