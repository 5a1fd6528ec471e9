//! ONNX's messages.

#[cfg(feature = "std")]
pub(crate) mod constant;
pub mod denotation;
pub(crate) mod external;
mod messages;
mod schema;
#[cfg(feature = "std")]
pub(crate) mod sparse;
pub(crate) mod tensor;
#[cfg(feature = "std")]
pub(crate) mod walk;

pub use denotation::{DimensionDenotation, TypeDenotation};
pub use messages::{
    DataLocation, DataType, DenotationConstProto, Dimension, DimensionValue, MapType, OpaqueType,
    OperatorSetIdProto, OptionalType, Segment, SequenceType, SparseTensorProto, SparseTensorType,
    StringStringEntryProto, TensorProto, TensorShapeProto, TensorType, TypeProto, TypeValue,
    ValueInfoProto,
};
pub use tensor::{decode_tensor, decode_tensor_with};
