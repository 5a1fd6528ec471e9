//! ONNX's messages, field by field.

mod tensor;
mod value_info;

pub use tensor::{
    DataLocation, DataType, Segment, SparseTensorProto, StringStringEntryProto, TensorProto,
};
pub use value_info::{
    DenotationConstProto, Dimension, DimensionValue, MapType, OpaqueType, OperatorSetIdProto,
    OptionalType, SequenceType, SparseTensorType, TensorShapeProto, TensorType, TypeProto,
    TypeValue, ValueInfoProto,
};
