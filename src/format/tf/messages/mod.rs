//! TensorFlow's messages, field by field.

mod description;
mod serving;
mod signature;
mod tensor;

pub use description::{AllocationDescription, TensorDescription};
pub use serving::{Int64Value, ModelSpec, VersionChoice};
pub use signature::{
    CompositeTensor, CooSparse, Encoding, SignatureDef, TensorInfo, TypeSpecClass, TypeSpecProto,
};
pub use tensor::{
    DataType, Dim, DtypeAndShape, ResourceHandleProto, TensorProto, TensorShapeProto,
    VariantTensorDataProto,
};
