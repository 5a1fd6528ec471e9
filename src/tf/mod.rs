//! TensorFlow's messages.

#[cfg(feature = "std")]
pub(crate) mod checkpoint;
#[cfg(feature = "std")]
pub(crate) mod crc;
#[cfg(feature = "std")]
pub(crate) mod graph;
#[cfg(feature = "std")]
pub(crate) mod list;
#[cfg(feature = "std")]
mod map;
mod messages;
#[cfg(feature = "std")]
pub(crate) mod record;
mod schema;
pub(crate) mod tensor;

pub use messages::{
    AllocationDescription, CompositeTensor, CooSparse, DataType, Dim, DtypeAndShape, Encoding,
    Int64Value, ModelSpec, ResourceHandleProto, SignatureDef, TensorDescription, TensorInfo,
    TensorProto, TensorShapeProto, TypeSpecClass, TypeSpecProto, VariantTensorDataProto,
    VersionChoice,
};
pub use tensor::{decode_tensor, decode_tensor_with};
