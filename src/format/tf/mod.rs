//! TensorFlow's messages, its records, and its writers.

#[cfg(feature = "std")]
pub(crate) mod checkpoint;
#[cfg(feature = "std")]
pub(crate) mod containers;
mod coo;
#[cfg(feature = "std")]
pub(crate) mod example;
#[cfg(feature = "std")]
pub(crate) mod foreign;
#[cfg(feature = "std")]
mod graph;
#[cfg(feature = "std")]
pub(crate) mod info;
#[cfg(feature = "std")]
mod list;
#[cfg(feature = "std")]
pub(crate) mod locate;
mod map;
mod messages;
#[cfg(feature = "std")]
pub(crate) mod needs;
#[cfg(feature = "std")]
pub(crate) mod nodes;
#[cfg(feature = "std")]
pub(crate) mod optimizer;
mod plain;
#[cfg(feature = "std")]
pub(crate) mod record;
pub(crate) mod schema;
pub(crate) mod serving;
pub(crate) mod tensor;
mod writer;

#[cfg(feature = "std")]
pub use checkpoint::writer::{CheckpointWriter, ShardWriter};
#[cfg(feature = "std")]
pub use example::{
    Batch, BatchColumn, BatchValues, Column, Example, ExampleParser, FeatureSpec, FeatureValues,
};
#[cfg(feature = "std")]
pub use info::MetaGraphInfo;
pub use messages::{
    AllocationDescription, CompositeTensor, CooSparse, DataType, Dim, DtypeAndShape, Encoding,
    Int64Value, ModelSpec, ResourceHandleProto, SignatureDef, TensorDescription, TensorInfo,
    TensorProto, TensorShapeProto, TypeSpecClass, TypeSpecProto, VariantTensorDataProto,
    VersionChoice,
};
#[cfg(feature = "std")]
pub use record::{Record, RecordKind, RecordReader, RecordWriter, Records};
pub use serving::PredictRequestWriter;
pub use serving::lookup::{decode_input, decode_output};
pub use tensor::{decode_tensor, decode_tensor_with};
pub use writer::TensorWriter;
