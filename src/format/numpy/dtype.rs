use crate::tensor::DType;

const NAMES: &[(DType, &str)] = &[
    (DType::Bool, "|b1"),
    (DType::I8, "|i1"),
    (DType::I16, "<i2"),
    (DType::I32, "<i4"),
    (DType::I64, "<i8"),
    (DType::U8, "|u1"),
    (DType::U16, "<u2"),
    (DType::U32, "<u4"),
    (DType::U64, "<u8"),
    (DType::F16, "<f2"),
    (DType::F32, "<f4"),
    (DType::F64, "<f8"),
    (DType::C64, "<c8"),
    (DType::C128, "<c16"),
];

/// NumPy's little-endian type string for a `dtype` of numbers, such as `<f4`, if it has one.
pub fn dtype_name(dtype: DType) -> Option<&'static str> {
    NAMES.iter().find(|&&(known, _)| known == dtype).map(|&(_, name)| name)
}

/// The dtype of a type string without its byte order.
pub(super) fn named(name: &str) -> Option<DType> {
    NAMES.iter().find(|(_, known)| known[1..] == *name).map(|&(dtype, _)| dtype)
}
