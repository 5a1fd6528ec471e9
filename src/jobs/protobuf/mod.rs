//! Protobuf messages of any size, read by range and with the references' schemas.

mod file;
mod message;
pub(crate) mod schema;
#[rustfmt::skip]
pub(crate) mod tables;

pub(crate) use self::file::ProtobufFile;
pub(crate) use self::message::{KnownField, StoredMessage};
use crate::{Format, Model, Result};

/// The schema of the root file, if it is one message.
pub(crate) fn root_schema(format: Format) -> Option<&'static schema::Schema> {
    Some(match format {
        Format::Onnx => &tables::ONNX_MODEL_PROTO,
        Format::OnnxTensor => &tables::ONNX_TENSOR_PROTO,
        Format::TfSavedModel => &tables::TF_SAVED_MODEL,
        Format::TfMetaGraph => &tables::TF_META_GRAPH_DEF,
        Format::TfGraph => &tables::TF_GRAPH_DEF,
        Format::TfTensor => &tables::TF_TENSOR_PROTO,
        Format::TfPredictRequest => &tables::TF_SERVING_PREDICT_REQUEST,
        Format::TfPredictResponse => &tables::TF_SERVING_PREDICT_RESPONSE,
        Format::KserveRequest => &tables::INFERENCE_MODEL_INFER_REQUEST,
        Format::KserveResponse => &tables::INFERENCE_MODEL_INFER_RESPONSE,
        _ => return None,
    })
}

/// Calls `read` with the root file's message, if it is one.
pub(crate) fn with_root<T: Default>(
    model: &Model,
    read: impl FnOnce(&StoredMessage<'_>) -> Result<T>,
) -> Result<T> {
    let Some(schema) = root_schema(model.format()) else { return Ok(T::default()) };
    let file = ProtobufFile::new(model.catalog.root(), model.limits());
    let root = StoredMessage::root(&file, schema, 0..file.size);
    root.and_then(|root| read(&root)).map_err(|error| model.locate(error))
}
