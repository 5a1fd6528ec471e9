//! ONNX's messages.

#[cfg(feature = "std")]
mod constant;
#[cfg(feature = "std")]
pub(crate) mod containers;
pub mod denotation;
#[cfg(feature = "std")]
pub(crate) mod external;
#[cfg(feature = "std")]
pub(crate) mod foreign;
#[cfg(feature = "std")]
mod function_scopes;
#[cfg(feature = "std")]
mod in_place;
#[cfg(feature = "std")]
pub(crate) mod info;
#[cfg(feature = "std")]
mod list;
mod messages;
#[cfg(feature = "std")]
pub(crate) mod nodes;
#[cfg(feature = "std")]
mod owner;
#[cfg(feature = "std")]
mod plain;
#[cfg(feature = "std")]
pub(crate) mod relocate;
#[cfg(feature = "std")]
mod repoint;
pub(crate) mod schema;
#[cfg(feature = "std")]
pub(crate) mod stub;
pub(crate) mod tensor;
#[cfg(feature = "std")]
mod walk;
mod writer;

pub use denotation::{DimensionDenotation, TypeDenotation};
#[cfg(feature = "std")]
pub use info::ModelInfo;
pub use messages::{
    DataLocation, DataType, DenotationConstProto, Dimension, DimensionValue, MapType, OpaqueType,
    OperatorSetIdProto, OptionalType, Segment, SequenceType, SparseTensorProto, SparseTensorType,
    StringStringEntryProto, TensorProto, TensorShapeProto, TensorType, TypeProto, TypeValue,
    ValueInfoProto,
};
#[cfg(feature = "std")]
pub use stub::Stub;
pub use tensor::{decode_tensor, decode_tensor_with};
pub use writer::TensorWriter;
