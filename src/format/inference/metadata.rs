use alloc::{string::String, vec::Vec};

use super::Version;
use crate::tensor::DType;

/// What a server says about a model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "jobs", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Metadata {
    /// The name under which it is served.
    pub model: String,
    /// Its versions. TF Serving names only the one that is described.
    pub versions: Vec<Version>,
    /// KServe only: what runs it, such as `onnxruntime_onnx`.
    pub platform: String,
    /// What it takes.
    pub inputs: Vec<TensorSpec>,
    /// What it gives.
    pub outputs: Vec<TensorSpec>,
}

impl Metadata {
    /// Describes a model by its interface.
    pub fn new(
        model: impl Into<String>,
        inputs: Vec<TensorSpec>,
        outputs: Vec<TensorSpec>,
    ) -> Self {
        Self { model: model.into(), inputs, outputs, ..Self::default() }
    }
}

/// An input or output of a served model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "jobs", derive(serde::Serialize))]
#[non_exhaustive]
pub struct TensorSpec {
    /// The name that calls use.
    pub name: String,
    /// The type of the elements.
    pub dtype: DType,
    /// The size of each axis, where it is fixed. `None` if even the rank is open.
    pub shape: Option<Vec<Option<u64>>>,
}

impl TensorSpec {
    /// As in both protocols, a size of -1 stands for any.
    pub fn new(name: impl Into<String>, dtype: DType, shape: &[i64]) -> Self {
        let shape = Some(shape.iter().map(|&size| size.try_into().ok()).collect());
        Self { name: name.into(), dtype, shape }
    }

    /// The shape as [`Self::new`] takes it.
    pub(crate) fn sizes(&self) -> Option<impl Iterator<Item = i64>> {
        Some(self.shape.as_ref()?.iter().map(|size| size.map_or(-1, |size| size as i64)))
    }
}
