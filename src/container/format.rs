use core::{fmt, str::FromStr};

use super::Container;
use crate::error::{Error, Excerpt, error};
use crate::{onnx::containers as onnx, tf::containers as tf};

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(if $feature:literal)? in $container:expr,)*) => {
        /// A kind of file that holds tensors. It displays and parses as its [name](Self::name).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* $(#[cfg(feature = $feature)])? $variant,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$($(#[cfg(feature = $feature)])? Self::$variant),*];

            /// A short lower-case name, such as `tf-checkpoint`.
            pub const fn name(self) -> &'static str {
                match self { $($(#[cfg(feature = $feature)])? Self::$variant => $name,)* }
            }

            pub(crate) fn container(self) -> &'static dyn Container {
                match self { $($(#[cfg(feature = $feature)])? Self::$variant => &$container,)* }
            }
        }
    };
}

formats! {
    /// one TensorFlow `TensorProto`.
    TfTensor = "tf-tensor" in tf::BareTensor,
    /// a `GraphDef`, such as a frozen graph.
    TfGraph = "tf-graph" in tf::GraphDef,
    /// a SavedModel's constants and variables.
    TfSavedModel = "tf-saved-model" in tf::SavedModel,
    /// a `MetaGraphDef`, usually named `*.meta`.
    TfMetaGraph = "tf-meta-graph" in tf::MetaGraphDef,
    /// a V2 checkpoint, which is an `.index` and its shards.
    TfCheckpoint = "tf-checkpoint" in tf::Checkpoint,
    /// a V1 checkpoint.
    TfCheckpointV1 = "tf-checkpoint-v1" in tf::CheckpointV1,
    /// an uncompressed TFRecord file of tensors, Examples, events or TF Serving's logs.
    TfRecord = "tf-record" in tf::RecordFile,
    /// TF Serving's `PredictRequest`. Never detected.
    TfPredictRequest = "tf-predict-request" in tf::Predict::Request,
    /// TF Serving's `PredictResponse`. Never detected.
    TfPredictResponse = "tf-predict-response" in tf::Predict::Response,
    /// an ONNX `ModelProto`.
    Onnx = "onnx" in onnx::ModelProto,
    /// one ONNX `TensorProto`.
    OnnxTensor = "onnx-tensor" in onnx::BareTensor,
    /// a safetensors file, or the JSON index of several. Needs the feature `safetensors`.
    Safetensors = "safetensors" if "safetensors" in crate::safetensors::Safetensors,
    /// NumPy's zip archive of arrays. Needs the feature `numpy`.
    Npz = "npz" if "numpy" in crate::numpy::Npz,
    /// one NumPy array. Needs the feature `numpy`.
    Npy = "npy" if "numpy" in crate::numpy::Npy,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|format| format.name() == name);
        found.copied().ok_or_else(|| error!(UnknownFormat, "no format is called {}", Excerpt(name)))
    }
}
