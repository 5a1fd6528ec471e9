//! An ONNX model's producer, inputs and outputs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Display};

use serde::Serialize;

use crate::base::text::Name;
use crate::onnx::{self, DimensionValue, ModelInfo, TypeProto, TypeValue, ValueInfoProto};
use crate::{DType, Model};

/// A [`ModelInfo`] in plain types.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Header {
    /// The program that wrote the model.
    pub producer_name: String,
    /// That program's version.
    pub producer_version: String,
    /// The version of the file format.
    pub ir_version: i64,
    /// The version of each operator set, by its domain.
    pub opsets: BTreeMap<String, i64>,
    /// The model's own namespace.
    pub domain: String,
    /// The model's own version.
    pub model_version: i64,
    /// The name of the main graph.
    pub graph_name: String,
    /// The model's documentation.
    pub doc_string: String,
    /// Values by their keys.
    pub metadata: BTreeMap<String, String>,
    /// The inputs of the main graph.
    pub inputs: Vec<Port>,
    /// Its outputs.
    pub outputs: Vec<Port>,
}

/// An input or an output.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Port {
    /// Its name.
    pub name: String,
    /// Whether the model holds a value for it.
    pub is_initializer: bool,
    /// Its type.
    #[serde(flatten)]
    pub r#type: Type,
}

/// The type of a value. It displays, safely, as `float32 [batch, 16]`.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Type {
    /// `tensor`, `sparse`, `sequence`, `map`, `optional`, `opaque` or `unknown`.
    pub kind: &'static str,
    /// That of the elements, or of a map's keys.
    pub dtype: Option<DType>,
    /// The size of each axis, where it is known.
    pub shape: Option<Vec<Option<Length>>>,
    /// What each axis means.
    pub axis_denotations: Option<Vec<Option<String>>>,
    /// What the value means.
    pub denotation: Option<String>,
    /// The type that a sequence, a map or an optional holds.
    pub element: Option<Box<Type>>,
}

/// The size of an axis.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Length {
    /// A number.
    Known(i64),
    /// A symbol, such as `batch`.
    Named(String),
}

impl Header {
    pub(super) fn new(info: ModelInfo<'_>, model: &Model) -> Self {
        let top_level = model.entries().filter(|entry| entry.scope().is_empty());
        let initializers: HashSet<&str> = top_level.map(|entry| entry.name()).collect();
        let port = |value: ValueInfoProto<'_>| {
            let (name, r#type) = (value.name.unwrap_or_default(), Type::new(value.r#type.as_ref()));
            Port { is_initializer: initializers.contains(&*name), name: name.into(), r#type }
        };
        let opsets = info.opsets.iter().map(|it| {
            (present(it.domain.as_deref()).unwrap_or("ai.onnx".into()), it.version.unwrap_or(0))
        });
        let metadata = info.metadata.into_iter().map(|pair| {
            (pair.key.unwrap_or_default().into(), pair.value.unwrap_or_default().into())
        });
        Self {
            producer_name: info.producer_name.into(),
            producer_version: info.producer_version.into(),
            ir_version: info.ir_version,
            opsets: opsets.collect(),
            domain: info.domain.into(),
            model_version: info.model_version,
            graph_name: info.graph_name.into(),
            doc_string: info.doc_string.into(),
            metadata: metadata.collect(),
            inputs: info.inputs.into_iter().map(port).collect(),
            outputs: info.outputs.into_iter().map(port).collect(),
        }
    }
}

/// Writers often store an empty string for none.
fn present(text: Option<&str>) -> Option<String> {
    text.filter(|text| !text.is_empty()).map(Into::into)
}

impl Type {
    fn new(proto: Option<&TypeProto<'_>>) -> Self {
        let (kind, dtype, shape, element) = match proto.and_then(|proto| proto.value.as_ref()) {
            Some(TypeValue::Tensor(it)) => {
                ("tensor", Some(it.elem_type.unwrap_or_default()), it.shape.as_ref(), None)
            }
            Some(TypeValue::SparseTensor(it)) => {
                ("sparse", Some(it.elem_type.unwrap_or_default()), it.shape.as_ref(), None)
            }
            Some(TypeValue::Sequence(it)) => ("sequence", None, None, Some(&it.elem_type)),
            Some(TypeValue::Optional(it)) => ("optional", None, None, Some(&it.elem_type)),
            Some(TypeValue::Map(it)) => ("map", it.key_type, None, Some(&it.value_type)),
            Some(TypeValue::Opaque(_)) => ("opaque", None, None, None),
            _ => ("unknown", None, None, None),
        };
        let length = |dim: &onnx::Dimension<'_>| match dim.value.as_ref()? {
            DimensionValue::Value(len) => Some(Length::Known(*len)),
            DimensionValue::Param(name) => present(Some(name)).map(Length::Named),
        };
        let meaning = |dim: &onnx::Dimension<'_>| present(Some(dim.denotation.as_ref()?.as_str()));
        Self {
            kind,
            dtype: dtype.map(|dtype| dtype.dtype()),
            shape: shape.map(|shape| shape.dim.iter().map(length).collect()),
            axis_denotations: shape.map(|shape| shape.dim.iter().map(meaning).collect()),
            denotation: present(proto.and_then(|proto| Some(proto.denotation.as_ref()?.as_str()))),
            element: element.map(|element| Box::new(Self::new(element.as_deref()))),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.dtype, &self.element) {
            (kind, Some(key), Some(element)) => write!(f, "{kind}<{key}, {element}>")?,
            (kind, None, Some(element)) => write!(f, "{kind}<{element}>")?,
            ("tensor", Some(dtype), None) => dtype.fmt(f)?,
            (kind, Some(dtype), None) => write!(f, "{kind} {dtype}")?,
            (kind, None, None) => f.write_str(kind)?,
        }
        if let (Some(shape), Some(denotations)) = (&self.shape, &self.axis_denotations) {
            let axis = |(length, denotation): (&Option<Length>, &Option<String>)| {
                let length = match length {
                    Some(Length::Known(len)) => len.to_string(),
                    Some(Length::Named(name)) => Name(name).to_string(),
                    None => "?".into(),
                };
                denotation.iter().fold(length, |length, text| format!("{length} ({})", Name(text)))
            };
            write!(f, " [{}]", Vec::from_iter(shape.iter().zip(denotations).map(axis)).join(", "))?;
        }
        self.denotation.as_ref().map_or(Ok(()), |text| write!(f, " ({})", Name(text)))
    }
}
