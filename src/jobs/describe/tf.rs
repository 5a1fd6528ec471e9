//! TensorFlow's meta graphs with their signatures, and the model of a Predict message.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::DType;
use crate::tf::{Encoding, MetaGraphInfo, ModelSpec, TensorInfo, TypeSpecClass, VersionChoice};

/// A [`MetaGraphInfo`] in plain types.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct MetaGraph {
    /// What a loader chooses it by, such as `serve`.
    pub tags: Vec<String>,
    /// The release that wrote it.
    pub tensorflow_version: String,
    /// The commit of that release.
    pub tensorflow_git_version: String,
    /// The version of the graph's format.
    pub graph_version: i32,
    /// The oldest such version that a reader may have.
    pub min_consumer: i32,
    /// The ways to call it, by name.
    pub signatures: BTreeMap<String, Signature>,
}

/// One way to call a model.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Signature {
    /// Such as `tensorflow/serving/predict`.
    pub method: String,
    /// The inputs, by name.
    pub inputs: BTreeMap<String, Port>,
    /// The outputs, by name.
    pub outputs: BTreeMap<String, Port>,
}

/// An input, an output, or a component of one.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Port {
    /// `tensor`, `sparse`, `ragged`, `composite` or `unknown`.
    pub kind: &'static str,
    /// Names in the graph: a `tensor`; or `values`, `indices` and `dense_shape`. A composite has
    /// the name of its `class` here.
    #[serde(flatten)]
    pub names: BTreeMap<&'static str, String>,
    /// The parts of a composite; for a ragged tensor, the values and then the row splits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<Vec<Port>>,
    /// The type of the elements.
    pub dtype: DType,
    /// The size of each axis, where it is known.
    pub shape: Option<Vec<Option<u64>>>,
}

/// The model that a Predict message is for, or from.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Spec {
    /// The model's name.
    pub name: String,
    /// Its version, if that is given by number.
    pub version: Option<i64>,
    /// Its version, if that is given by label.
    pub version_label: Option<String>,
    /// The signature's name.
    pub signature: String,
}

impl MetaGraph {
    pub(super) fn new(info: &MetaGraphInfo<'_>) -> Self {
        let ports = |infos: &BTreeMap<Cow<'_, str>, TensorInfo<'_>>| {
            infos.iter().map(|(name, info)| (name.to_string(), Port::new(info))).collect()
        };
        let signatures = info.signatures.iter().map(|(name, def)| {
            let (inputs, outputs) = (ports(&def.inputs), ports(&def.outputs));
            (name.to_string(), Signature { method: def.method_name.to_string(), inputs, outputs })
        });
        Self {
            tags: info.tags.iter().map(ToString::to_string).collect(),
            tensorflow_version: info.tensorflow_version.to_string(),
            tensorflow_git_version: info.tensorflow_git_version.to_string(),
            graph_version: info.producer,
            min_consumer: info.min_consumer,
            signatures: signatures.collect(),
        }
    }
}

impl Port {
    fn new(info: &TensorInfo<'_>) -> Self {
        let (mut names, mut components) = (BTreeMap::new(), None);
        let mut add = |key, name: &dyn ToString| drop(names.insert(key, name.to_string()));
        let kind = match &info.encoding {
            Some(Encoding::Name(tensor)) => {
                add("tensor", tensor);
                "tensor"
            }
            Some(Encoding::CooSparse(sparse)) => {
                add("values", &sparse.values_tensor_name);
                add("indices", &sparse.indices_tensor_name);
                add("dense_shape", &sparse.dense_shape_tensor_name);
                "sparse"
            }
            Some(Encoding::CompositeTensor(composite)) => {
                components = Some(composite.components.iter().map(Self::new).collect());
                match &composite.type_spec {
                    Some(it) if it.type_spec_class == TypeSpecClass::RAGGED_TENSOR_SPEC => {}
                    Some(it) if it.type_spec_class_name.is_empty() => {
                        add("class", &it.type_spec_class)
                    }
                    Some(it) => add("class", &it.type_spec_class_name),
                    None => add("class", &""),
                }
                if names.is_empty() { "ragged" } else { "composite" }
            }
            _ => "unknown",
        };
        let shape = info.tensor_shape.as_ref().filter(|shape| !shape.unknown_rank);
        let shape = shape.map(|it| it.dim.iter().map(|dim| dim.size.try_into().ok()).collect());
        Self { kind, names, components, dtype: info.dtype.dtype(), shape }
    }
}

impl Spec {
    pub(super) fn new(spec: ModelSpec<'_>) -> Self {
        let (version, version_label) = match spec.version_choice {
            Some(VersionChoice::Version(version)) => (Some(version.value), None),
            Some(VersionChoice::VersionLabel(label)) => (None, Some(label.into())),
            _ => (None, None),
        };
        Self {
            name: spec.name.into(),
            version,
            version_label,
            signature: spec.signature_name.into(),
        }
    }
}
