//! The formats, each in a folder with its schema, reader and writer; and how a file's is found.

#[cfg(feature = "std")]
pub(crate) mod align;
#[cfg(feature = "std")]
pub(crate) mod detect;
#[cfg(feature = "std")]
mod foreign;
#[cfg(feature = "std")]
mod list;
pub(crate) mod message;
#[cfg(feature = "numpy")]
pub(crate) mod numpy;
pub mod onnx;
#[cfg(feature = "safetensors")]
pub(crate) mod safetensors;
#[cfg(feature = "std")]
pub(crate) mod search;
pub mod tf;

#[cfg(feature = "std")]
list::formats! {
    /// one TensorFlow `TensorProto`.
    TfTensor = "tf-tensor" in tf::containers::BareTensor,
    /// a `GraphDef`, such as a frozen graph.
    TfGraph = "tf-graph" in tf::containers::GraphDef,
    /// a SavedModel's constants and variables.
    TfSavedModel = "tf-saved-model" in tf::containers::SavedModel,
    /// a `MetaGraphDef`, usually named `*.meta`.
    TfMetaGraph = "tf-meta-graph" in tf::containers::MetaGraphDef,
    /// a V2 checkpoint, which is an `.index` and its shards.
    TfCheckpoint = "tf-checkpoint" in tf::containers::Checkpoint,
    /// a V1 checkpoint.
    TfCheckpointV1 = "tf-checkpoint-v1" in tf::containers::CheckpointV1,
    /// an uncompressed TFRecord file of tensors, Examples, events or TF Serving's logs.
    TfRecord = "tf-record" in tf::containers::RecordFile,
    /// TF Serving's `PredictRequest`. Never detected.
    TfPredictRequest = "tf-predict-request" in tf::containers::REQUEST,
    /// TF Serving's `PredictResponse`. Never detected.
    TfPredictResponse = "tf-predict-response" in tf::containers::RESPONSE,
    /// an ONNX `ModelProto`.
    Onnx = "onnx" in onnx::containers::ModelProto,
    /// one ONNX `TensorProto`.
    OnnxTensor = "onnx-tensor" in onnx::containers::BareTensor,
    /// a safetensors file, or the JSON index of several. Needs the feature `safetensors`.
    Safetensors = "safetensors" if "safetensors" in safetensors::Safetensors,
    /// NumPy's zip archive of arrays. Needs the feature `numpy`.
    Npz = "npz" if "numpy" in numpy::Npz,
    /// one NumPy array. Needs the feature `numpy`.
    Npy = "npy" if "numpy" in numpy::Npy,
}
