//! The field numbers and datatypes of `inference.GRPCInferenceService`.

use crate::base::error::{Result, error};
use crate::format::inference::Direction;
use crate::tensor::{DType, Encoding};

crate::proto::field_numbers! {
    /// `ModelInferRequest` and `ModelInferResponse`. Other requests start with the same two.
    infer {
        MODEL_NAME = 1, MODEL_VERSION = 2, ID = 3, PARAMETERS = 4, TENSORS = 5,
        REQUESTED_OUTPUTS = 6, RAW_INPUT_CONTENTS = 7, RAW_OUTPUT_CONTENTS = 6,
    }
    /// `InferInputTensor` and `InferOutputTensor`. `TensorMetadata` has the first three.
    tensor { NAME = 1, DATATYPE = 2, SHAPE = 3, PARAMETERS = 4, CONTENTS = 5 }
    requested_output { NAME = 1, PARAMETERS = 2 }
    parameter { BOOL = 1, INT64 = 2, STRING = 3, DOUBLE = 4, UINT64 = 5 }
    contents { BOOL = 1, INT = 2, INT64 = 3, UINT = 4, UINT64 = 5, FP32 = 6, FP64 = 7, BYTES = 8 }
    model_metadata { NAME = 1, VERSIONS = 2, PLATFORM = 3, INPUTS = 4, OUTPUTS = 5 }
    server_metadata { NAME = 1, VERSION = 2 }
}

/// The parameter by which Triton says that a tensor is not in the message.
pub(super) const SHARED_MEMORY: &str = "shared_memory_region";

/// The name of a message, and the number of its field of raw contents.
pub(super) fn message(direction: Direction) -> (&'static str, u32) {
    match direction {
        Direction::Request => ("ModelInferRequest", infer::RAW_INPUT_CONTENTS),
        Direction::Response => ("ModelInferResponse", infer::RAW_OUTPUT_CONTENTS),
    }
}

/// Each datatype, with its field of `InferTensorContents`. The 16-bit floats have none.
const DATATYPES: [(&str, DType, u32); 14] = [
    ("FP32", DType::F32, contents::FP32),
    ("INT64", DType::I64, contents::INT64),
    ("BYTES", DType::String, contents::BYTES),
    ("BOOL", DType::Bool, contents::BOOL),
    ("UINT8", DType::U8, contents::UINT),
    ("UINT16", DType::U16, contents::UINT),
    ("UINT32", DType::U32, contents::UINT),
    ("UINT64", DType::U64, contents::UINT64),
    ("INT8", DType::I8, contents::INT),
    ("INT16", DType::I16, contents::INT),
    ("INT32", DType::I32, contents::INT),
    ("FP16", DType::F16, 0),
    ("BF16", DType::BF16, 0),
    ("FP64", DType::F64, contents::FP64),
];

pub(super) fn dtype(datatype: &[u8]) -> DType {
    DATATYPES.iter().find(|it| it.0.as_bytes() == datatype).map_or(DType::Unknown, |it| it.1)
}

pub(super) fn datatype(dtype: DType) -> Result<&'static str> {
    let found = DATATYPES.iter().find(|it| it.1 == dtype);
    found.map(|it| it.0).ok_or_else(|| error!(Unsupported, "KServe has no {dtype}"))
}

/// The field of `InferTensorContents` that holds a dtype, or 0.
pub(super) fn contents_field(dtype: DType) -> u32 {
    DATATYPES.iter().find(|it| it.1 == dtype).map_or(0, |it| it.2)
}

pub(super) fn encoding_of(field: u32) -> Option<Encoding> {
    match field {
        contents::BOOL..=contents::UINT64 => Some(Encoding::Varint),
        contents::FP32 => Some(Encoding::Fixed32),
        contents::FP64 => Some(Encoding::Fixed64),
        contents::BYTES => Some(Encoding::Bytes),
        _ => None,
    }
}
