use crate::tensor::DType;

const NAMES: &[(DType, &str)] = &[
    (DType::Bool, "BOOL"),
    (DType::I8, "I8"),
    (DType::I16, "I16"),
    (DType::I32, "I32"),
    (DType::I64, "I64"),
    (DType::U8, "U8"),
    (DType::U16, "U16"),
    (DType::U32, "U32"),
    (DType::U64, "U64"),
    (DType::F8E4M3FN, "F8_E4M3"),
    (DType::F8E4M3FNUZ, "F8_E4M3FNUZ"),
    (DType::F8E5M2FNUZ, "F8_E5M2FNUZ"),
    (DType::F8E8M0FNU, "F8_E8M0"),
    (DType::F6E2M3FN, "F6_E2M3"),
    (DType::F6E3M2FN, "F6_E3M2"),
    (DType::F4E2M1FN, "F4"),
    (DType::F8E5M2, "F8_E5M2"),
    (DType::F16, "F16"),
    (DType::BF16, "BF16"),
    (DType::F32, "F32"),
    (DType::F64, "F64"),
    (DType::C64, "C64"),
];

/// What safetensors calls `dtype`, such as `BF16`, if it has it.
pub(crate) fn name(dtype: DType) -> Option<&'static str> {
    NAMES.iter().find(|&&(known, _)| known == dtype).map(|&(_, name)| name)
}

pub(super) fn named(name: &str) -> Option<DType> {
    NAMES.iter().find(|&&(_, known)| known == name).map(|&(dtype, _)| dtype)
}
