//! The formats, each in a folder with its schema, reader and writer; and how a file's is found.

#[cfg(feature = "std")]
pub(crate) mod align;
#[cfg(feature = "std")]
pub(crate) mod detect;
#[cfg(feature = "std")]
mod foreign;
pub(crate) mod inference;
pub(crate) mod kserve;
pub(crate) mod message;
#[cfg(feature = "numpy")]
pub(crate) mod numpy;
pub mod onnx;
#[cfg(feature = "safetensors")]
pub(crate) mod safetensors;
#[cfg(feature = "std")]
pub(crate) mod search;
pub mod serving;
pub mod tf;

/// Makes [`Format`] from a table of names and containers.
#[cfg(feature = "std")]
macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(if $feature:literal)? in $container:expr,)*) => {
        named_enum! {
            /// A kind of file that holds tensors. It displays and parses as its [name](Self::name).
            enum Format { $($(#[$doc])* $variant = $name $(if $feature)?,)* }
            parses(UnknownFormat, "format")
        }

        impl Format {
            pub(crate) fn container(self) -> &'static dyn crate::catalog::Container {
                match self { $($(#[cfg(feature = $feature)])? Self::$variant => &$container,)* }
            }
        }
    };
}

#[cfg(feature = "std")]
formats! {
    /// One TensorFlow `TensorProto`.
    TfTensor = "tf-tensor" in tf::containers::BareTensor,
    /// A `GraphDef`, such as a frozen graph.
    TfGraph = "tf-graph" in tf::containers::GraphDef,
    /// A SavedModel's constants and variables.
    TfSavedModel = "tf-saved-model" in tf::containers::SavedModel,
    /// A `MetaGraphDef`, usually named `*.meta`.
    TfMetaGraph = "tf-meta-graph" in tf::containers::MetaGraphDef,
    /// A V2 checkpoint, which is an `.index` and its shards.
    TfCheckpoint = "tf-checkpoint" in tf::containers::Checkpoint,
    /// A V1 checkpoint.
    TfCheckpointV1 = "tf-checkpoint-v1" in tf::containers::CheckpointV1,
    /// An uncompressed TFRecord file of tensors, Examples, events or TF Serving's logs.
    TfRecord = "tf-record" in tf::containers::RecordFile,
    /// TF Serving's `PredictRequest`. Never detected.
    TfPredictRequest = "tf-predict-request" in tf::containers::REQUEST,
    /// TF Serving's `PredictResponse`. Never detected.
    TfPredictResponse = "tf-predict-response" in tf::containers::RESPONSE,
    /// KServe's `ModelInferRequest`.
    KserveRequest = "kserve-request" in kserve::container::REQUEST,
    /// KServe's `ModelInferResponse`.
    KserveResponse = "kserve-response" in kserve::container::RESPONSE,
    /// An ONNX `ModelProto`.
    Onnx = "onnx" in onnx::containers::ModelProto,
    /// One ONNX `TensorProto`.
    OnnxTensor = "onnx-tensor" in onnx::containers::BareTensor,
    /// A safetensors file, or the JSON index of several. Needs the feature `safetensors`.
    Safetensors = "safetensors" if "safetensors" in safetensors::Safetensors,
    /// NumPy's zip archive of arrays. Needs the feature `numpy`.
    Npz = "npz" if "numpy" in numpy::Npz,
    /// One NumPy array. Needs the feature `numpy`.
    Npy = "npy" if "numpy" in numpy::Npy,
}
