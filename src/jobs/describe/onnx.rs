//! An ONNX model's producer, inputs and outputs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Display};

use serde::Serialize;

use crate::Model;
use crate::base::text::Name;
use crate::onnx::{self, DimensionValue, ModelInfo, TypeProto, TypeValue, ValueInfoProto};

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Description<'a> {
    pub producer_name: &'a str,
    pub producer_version: &'a str,
    pub ir_version: i64,
    pub opsets: BTreeMap<&'a str, i64>,
    pub domain: &'a str,
    pub model_version: i64,
    pub graph_name: &'a str,
    pub doc_string: &'a str,
    pub metadata: BTreeMap<&'a str, &'a str>,
    pub inputs: Vec<Port<'a>>,
    pub outputs: Vec<Port<'a>>,
}

/// An input or an output.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Port<'a> {
    pub name: &'a str,
    pub is_initializer: bool,
    #[serde(flatten)]
    pub r#type: Type<'a>,
}

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Type<'a> {
    pub kind: &'static str,
    /// For a map, that of its keys.
    pub dtype: Option<&'static str>,
    pub shape: Option<Vec<Option<Length<'a>>>>,
    pub axis_denotations: Option<Vec<Option<&'a str>>>,
    pub denotation: Option<&'a str>,
    pub element: Option<Box<Type<'a>>>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Length<'a> {
    Known(i64),
    Named(&'a str),
}

impl<'a> Description<'a> {
    pub fn new(info: &'a ModelInfo<'_>, model: &Model) -> Self {
        let top_level = model.entries().filter(|entry| entry.scope().is_empty());
        let initializers: HashSet<&str> = top_level.map(|entry| entry.name()).collect();
        let port = |value: &'a ValueInfoProto<'_>| {
            let name = value.name.as_deref().unwrap_or_default();
            let r#type = Type::new(value.r#type.as_ref());
            Port { name, is_initializer: initializers.contains(name), r#type }
        };
        let opsets = info.opsets.iter().map(|opset| {
            (present(opset.domain.as_deref()).unwrap_or("ai.onnx"), opset.version.unwrap_or(0))
        });
        let metadata = info.metadata.iter().map(|pair| {
            (pair.key.as_deref().unwrap_or_default(), pair.value.as_deref().unwrap_or_default())
        });
        Self {
            producer_name: &info.producer_name,
            producer_version: &info.producer_version,
            ir_version: info.ir_version,
            opsets: opsets.collect(),
            domain: &info.domain,
            model_version: info.model_version,
            graph_name: &info.graph_name,
            doc_string: &info.doc_string,
            metadata: metadata.collect(),
            inputs: info.inputs.iter().map(port).collect(),
            outputs: info.outputs.iter().map(port).collect(),
        }
    }
}

/// Writers often store an empty string for none.
fn present(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.is_empty())
}

impl<'a> Type<'a> {
    fn new(proto: Option<&'a TypeProto<'_>>) -> Self {
        let holder =
            |kind, dtype: Option<onnx::DataType>, element: &'a Option<Box<TypeProto<'_>>>| Self {
                kind,
                dtype: dtype.map(|dtype| dtype.dtype().name()),
                element: Some(Box::new(Self::new(element.as_deref()))),
                ..Self::default()
            };
        let described = match proto.and_then(|proto| proto.value.as_ref()) {
            Some(TypeValue::Tensor(it)) => Self::tensor("tensor", it.elem_type, it.shape.as_ref()),
            Some(TypeValue::SparseTensor(it)) => {
                Self::tensor("sparse", it.elem_type, it.shape.as_ref())
            }
            Some(TypeValue::Sequence(it)) => holder("sequence", None, &it.elem_type),
            Some(TypeValue::Optional(it)) => holder("optional", None, &it.elem_type),
            Some(TypeValue::Map(it)) => holder("map", it.key_type, &it.value_type),
            Some(TypeValue::Opaque(_)) => Self { kind: "opaque", ..Self::default() },
            _ => Self { kind: "unknown", ..Self::default() },
        };
        let denotation = proto.and_then(|proto| Some(proto.denotation.as_ref()?.as_str()));
        Self { denotation: present(denotation), ..described }
    }

    fn tensor(
        kind: &'static str,
        dtype: Option<onnx::DataType>,
        shape: Option<&'a onnx::TensorShapeProto<'_>>,
    ) -> Self {
        let length = |dim: &'a onnx::Dimension<'_>| match &dim.value {
            Some(DimensionValue::Value(len)) => Some(Length::Known(*len)),
            Some(DimensionValue::Param(name)) => present(Some(name)).map(Length::Named),
            _ => None,
        };
        let denotation =
            |dim: &'a onnx::Dimension<'_>| present(dim.denotation.as_ref().map(|it| it.as_str()));
        Self {
            kind,
            dtype: Some(dtype.unwrap_or_default().dtype().name()),
            shape: shape.map(|shape| shape.dim.iter().map(length).collect()),
            axis_denotations: shape.map(|shape| shape.dim.iter().map(denotation).collect()),
            ..Self::default()
        }
    }
}

impl Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.dtype, &self.element) {
            (kind, Some(key), Some(element)) => write!(f, "{kind}<{key}, {element}>")?,
            (kind, None, Some(element)) => write!(f, "{kind}<{element}>")?,
            ("tensor", Some(dtype), None) => f.write_str(dtype)?,
            (kind, Some(dtype), None) => write!(f, "{kind} {dtype}")?,
            (kind, None, None) => f.write_str(kind)?,
        }
        if let (Some(shape), Some(denotations)) = (&self.shape, &self.axis_denotations) {
            let axis = |(length, denotation): (&Option<Length<'_>>, &Option<&str>)| {
                let length = match length {
                    Some(Length::Known(len)) => len.to_string(),
                    Some(Length::Named(name)) => Name(name).to_string(),
                    None => "?".into(),
                };
                denotation.iter().fold(length, |length, text| format!("{length} ({})", Name(text)))
            };
            write!(f, " [{}]", Vec::from_iter(shape.iter().zip(denotations).map(axis)).join(", "))?;
        }
        self.denotation.map_or(Ok(()), |text| write!(f, " ({})", Name(text)))
    }
}
