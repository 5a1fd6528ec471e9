use core::{fmt, str::FromStr};

use crate::error::{Error, Excerpt, error};

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A kind of file that holds tensors. It displays and parses as its [name](Self::name).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* $variant,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// A short lower-case name, such as `tf-checkpoint`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

formats! {
    /// one TensorFlow `TensorProto`.
    TfTensor = "tf-tensor",
    /// a `GraphDef`, such as a frozen graph.
    TfGraph = "tf-graph",
    /// a SavedModel's constants and variables.
    TfSavedModel = "tf-saved-model",
    /// a `MetaGraphDef`, usually named `*.meta`.
    TfMetaGraph = "tf-meta-graph",
    /// a V2 checkpoint, which is an `.index` and its shards.
    TfCheckpoint = "tf-checkpoint",
    /// a V1 checkpoint.
    TfCheckpointV1 = "tf-checkpoint-v1",
    /// an uncompressed TFRecord file of serialized tensors.
    TfRecord = "tf-record",
    /// TF Serving's `PredictRequest`. Never detected.
    TfPredictRequest = "tf-predict-request",
    /// TF Serving's `PredictResponse`. Never detected.
    TfPredictResponse = "tf-predict-response",
    /// an ONNX `ModelProto`.
    Onnx = "onnx",
    /// one ONNX `TensorProto`.
    OnnxTensor = "onnx-tensor",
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
