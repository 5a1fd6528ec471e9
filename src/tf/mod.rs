//! TensorFlow's messages.

mod messages;
mod schema;

pub use messages::{
    AllocationDescription, CompositeTensor, CooSparse, DataType, Dim, DtypeAndShape, Encoding,
    Int64Value, ModelSpec, ResourceHandleProto, SignatureDef, TensorDescription, TensorInfo,
    TensorProto, TensorShapeProto, TypeSpecClass, TypeSpecProto, VariantTensorDataProto,
    VersionChoice,
};
