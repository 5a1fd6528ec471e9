//! The list of formats.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Excerpt, error};
use crate::catalog::Container;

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
    TfTensor = "tf-tensor" in super::tf::containers::BareTensor,
    /// a `GraphDef`, such as a frozen graph.
    TfGraph = "tf-graph" in super::tf::containers::GraphDef,
    /// a SavedModel's constants and variables.
    TfSavedModel = "tf-saved-model" in super::tf::containers::SavedModel,
    /// a `MetaGraphDef`, usually named `*.meta`.
    TfMetaGraph = "tf-meta-graph" in super::tf::containers::MetaGraphDef,
    /// a V2 checkpoint, which is an `.index` and its shards.
    TfCheckpoint = "tf-checkpoint" in super::tf::containers::Checkpoint,
    /// a V1 checkpoint.
    TfCheckpointV1 = "tf-checkpoint-v1" in super::tf::containers::CheckpointV1,
    /// an uncompressed TFRecord file of tensors, Examples, events or TF Serving's logs.
    TfRecord = "tf-record" in super::tf::containers::RecordFile,
    /// TF Serving's `PredictRequest`. Never detected.
    TfPredictRequest = "tf-predict-request" in super::tf::containers::Predict::Request,
    /// TF Serving's `PredictResponse`. Never detected.
    TfPredictResponse = "tf-predict-response" in super::tf::containers::Predict::Response,
    /// an ONNX `ModelProto`.
    Onnx = "onnx" in super::onnx::containers::ModelProto,
    /// one ONNX `TensorProto`.
    OnnxTensor = "onnx-tensor" in super::onnx::containers::BareTensor,
    /// a safetensors file, or the JSON index of several. Needs the feature `safetensors`.
    Safetensors = "safetensors" if "safetensors" in super::safetensors::Safetensors,
    /// NumPy's zip archive of arrays. Needs the feature `numpy`.
    Npz = "npz" if "numpy" in super::numpy::Npz,
    /// one NumPy array. Needs the feature `numpy`.
    Npy = "npy" if "numpy" in super::numpy::Npy,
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
