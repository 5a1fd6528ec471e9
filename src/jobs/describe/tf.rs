//! TensorFlow's meta graphs with their signatures, and the model of a Predict message.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::tf::{
    Encoding, MetaGraphInfo, ModelSpec, SignatureDef, TensorInfo, TypeSpecClass, VersionChoice,
};

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct MetaGraph<'a> {
    pub tags: &'a [Cow<'a, str>],
    pub tensorflow_version: &'a str,
    pub tensorflow_git_version: &'a str,
    pub graph_version: i32,
    pub min_consumer: i32,
    pub signatures: BTreeMap<&'a str, Signature<'a>>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Signature<'a> {
    pub method: &'a str,
    pub inputs: BTreeMap<&'a str, Port<'a>>,
    pub outputs: BTreeMap<&'a str, Port<'a>>,
}

/// An input, an output, or a component of one.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Port<'a> {
    #[serde(flatten)]
    pub form: Form<'a>,
    pub dtype: &'static str,
    pub shape: Option<Vec<Option<u64>>>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form<'a> {
    Tensor { tensor: &'a str },
    Sparse { values: &'a str, indices: &'a str, dense_shape: &'a str },
    Ragged { components: Vec<Port<'a>> },
    Composite { class: String, components: Vec<Port<'a>> },
    Unknown,
}

impl<'a> MetaGraph<'a> {
    pub fn new(info: &'a MetaGraphInfo<'_>) -> Self {
        let ports = |infos: &'a BTreeMap<Cow<'_, str>, TensorInfo<'_>>| {
            infos.iter().map(|(name, info)| (&**name, Port::new(info))).collect()
        };
        let signature = |def: &'a SignatureDef<'_>| Signature {
            method: &def.method_name,
            inputs: ports(&def.inputs),
            outputs: ports(&def.outputs),
        };
        Self {
            tags: &info.tags,
            tensorflow_version: &info.tensorflow_version,
            tensorflow_git_version: &info.tensorflow_git_version,
            graph_version: info.producer,
            min_consumer: info.min_consumer,
            signatures: info
                .signatures
                .iter()
                .map(|(name, def)| (&**name, signature(def)))
                .collect(),
        }
    }
}

impl<'a> Port<'a> {
    fn new(info: &'a TensorInfo<'_>) -> Self {
        let form = match &info.encoding {
            Some(Encoding::Name(tensor)) => Form::Tensor { tensor },
            Some(Encoding::CooSparse(sparse)) => Form::Sparse {
                values: &sparse.values_tensor_name,
                indices: &sparse.indices_tensor_name,
                dense_shape: &sparse.dense_shape_tensor_name,
            },
            Some(Encoding::CompositeTensor(composite)) => {
                let components = composite.components.iter().map(Self::new).collect();
                let class = match &composite.type_spec {
                    Some(spec) if spec.type_spec_class == TypeSpecClass::RAGGED_TENSOR_SPEC => None,
                    Some(spec) if spec.type_spec_class_name.is_empty() => {
                        Some(spec.type_spec_class.to_string())
                    }
                    Some(spec) => Some(spec.type_spec_class_name.to_string()),
                    None => Some(String::new()),
                };
                match class {
                    Some(class) => Form::Composite { class, components },
                    None => Form::Ragged { components },
                }
            }
            _ => Form::Unknown,
        };
        let shape = info.tensor_shape.as_ref().filter(|shape| !shape.unknown_rank);
        let shape =
            shape.map(|shape| shape.dim.iter().map(|dim| dim.size.try_into().ok()).collect());
        Self { form, dtype: info.dtype.dtype().name(), shape }
    }
}

/// The model that a Predict message is for, or from.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Spec<'a> {
    pub name: &'a str,
    pub version: Option<i64>,
    pub version_label: Option<&'a str>,
    pub signature: &'a str,
}

impl<'a> Spec<'a> {
    pub fn new(spec: &'a ModelSpec<'_>) -> Self {
        let (version, version_label) = match &spec.version_choice {
            Some(VersionChoice::Version(version)) => (Some(version.value), None),
            Some(VersionChoice::VersionLabel(label)) => (None, Some(&**label)),
            _ => (None, None),
        };
        Self { name: &spec.name, version, version_label, signature: &spec.signature_name }
    }
}
