use alloc::borrow::Cow;

use crate::format::message::{message, oneof};

message! {
    /// The model that a TensorFlow Serving request is for, or that a response came from.
    proto3 "tensorflow.serving.ModelSpec" struct ModelSpec<'a> {
        /// The name under which the model is served.
        1 => name: Cow<'a, str>,
        /// Its version. Without one, the server picks.
        2 | 4 => version_choice: Option<VersionChoice<'a>>,
        /// The signature to run. Empty means `serving_default`.
        3 => signature_name: Cow<'a, str>,
    }
}

oneof! {
    /// How a [`ModelSpec`] names a version.
    enum VersionChoice<'a> {
        /// By number.
        2 => Version(Int64Value<'a>) as "version",
        /// By a label that the server has assigned, such as `stable`.
        4 => VersionLabel(Cow<'a, str>) as "version_label",
    }
}

message! {
    /// Protobuf's wrapper around an integer.
    proto3 "google.protobuf.Int64Value" struct Int64Value<'a> {
        /// The integer.
        1 => value: i64,
    }
}
