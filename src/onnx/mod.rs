//! ONNX's messages.

pub mod denotation;
mod messages;
mod schema;

pub use denotation::{DimensionDenotation, TypeDenotation};
pub use messages::{
    DataLocation, DataType, DenotationConstProto, Dimension, DimensionValue, MapType, OpaqueType,
    OperatorSetIdProto, OptionalType, Segment, SequenceType, SparseTensorProto, SparseTensorType,
    StringStringEntryProto, TensorProto, TensorShapeProto, TensorType, TypeProto, TypeValue,
    ValueInfoProto,
};
