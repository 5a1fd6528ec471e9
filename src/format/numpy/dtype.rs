use crate::tensor::DType;

/// Each dtype's type string, and its other spellings: a letter, and the names of C and Python.
const NAMES: &[(DType, &str, &[&str])] = &[
    (DType::Bool, "|b1", &["?", "bool_"]),
    (DType::I8, "|i1", &["b", "byte"]),
    (DType::I16, "<i2", &["h", "short"]),
    (DType::I32, "<i4", &["i", "intc"]),
    (DType::I64, "<i8", &["q", "l", "longlong", "long", "int"]),
    (DType::U8, "|u1", &["B", "ubyte"]),
    (DType::U16, "<u2", &["H", "ushort"]),
    (DType::U32, "<u4", &["I", "uintc"]),
    (DType::U64, "<u8", &["Q", "L", "ulonglong", "ulong", "uint"]),
    (DType::F16, "<f2", &["e", "half"]),
    (DType::F32, "<f4", &["f", "single"]),
    (DType::F64, "<f8", &["d", "double", "float"]),
    (DType::C64, "<c8", &["F", "csingle"]),
    (DType::C128, "<c16", &["D", "cdouble", "complex"]),
];

/// NumPy's little-endian type string for a `dtype` of numbers, such as `<f4`, if it has one.
pub(crate) fn name(dtype: DType) -> Option<&'static str> {
    NAMES.iter().find(|&&(known, ..)| known == dtype).map(|&(_, name, _)| name)
}

/// The dtype of a type string without its byte order, or of a name. Our names are those of NumPy
/// and ml_dtypes, such as `float32` and `bfloat16`.
pub(super) fn named(name: &str) -> Option<DType> {
    let found =
        NAMES.iter().find(|(_, known, others)| known[1..] == *name || others.contains(&name));
    found.map(|&(dtype, ..)| dtype).or_else(|| name.parse().ok())
}
