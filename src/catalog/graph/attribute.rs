use super::{Graph, Scope};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::catalog::Entry;
use crate::proto::Fields;
use crate::tensor::DType;

/// An attribute whose value has not been decoded.
#[derive(Clone, Copy)]
pub(crate) struct StoredAttribute<'m> {
    pub name: &'m [u8],
    pub message: Fields<'m>,
    /// The scopes of the subgraphs that it holds follow each other from this one on.
    pub first_scope: u32,
}

/// A format's way to decode an attribute.
pub(crate) type AttributeDecoder =
    for<'g> fn(&'g Graph<'g>, &StoredAttribute<'g>, &mut Budget) -> Result<AttributeValue<'g>>;

/// What an [`Attribute`] holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AttributeValue<'g> {
    /// An integer.
    Int(i64),
    /// A float.
    Float(f32),
    /// A truth value.
    Bool(bool),
    /// A string, which need not be text.
    Bytes(&'g [u8]),
    /// An element type. One of TensorFlow's reference types counts as what it refers to.
    DType(DType),
    /// A shape, in which -1 is an unknown size; `None` if even the rank is unknown.
    Shape(Option<Vec<i64>>),
    /// A tensor, dense or sparse.
    Tensor(Entry<'g>),
    /// A subgraph.
    Graph(Scope<'g>),
    /// The name of a function. [`Node::calls`](super::Node::calls) leads to it.
    Function(&'g str),
    /// Within a function, the name of the caller's attribute that gives the value.
    Reference(&'g str),
    /// A list of integers.
    Ints(Vec<i64>),
    /// A list of floats.
    Floats(Vec<f32>),
    /// A list of anything else, or an empty list of no stated type.
    List(Vec<Self>),
    /// Nothing, or something that has no form here, such as ONNX's description of a type.
    Other,
}

handle! {
    /// A named setting of a node.
    Attribute, attributes, StoredAttribute<'g>
}

impl<'g> Attribute<'g> {
    /// The name.
    pub fn name(&self) -> &'g str {
        self.graph.text(self.row().name)
    }

    /// Decodes the value.
    ///
    /// # Errors
    ///
    /// If it is damaged, or is a list past the memory limit.
    pub fn value(&self) -> Result<AttributeValue<'g>> {
        let model = self.graph.catalog;
        let mut budget = Budget::for_task("the model's graph", model.limits(), 0);
        (self.graph.decode_attribute)(self.graph, self.row(), &mut budget)
            .map_err(|error| model.locate(error))
    }

    /// The attribute as it is encoded, by which two that are [`Other`](AttributeValue::Other) can
    /// be compared. It may lack the values of large tensors.
    pub fn encoded(&self) -> &'g [u8] {
        self.row().message.rest()
    }

    /// The value, if it is an integer.
    ///
    /// # Errors
    ///
    /// As [`value`](Self::value).
    pub fn int(&self) -> Result<Option<i64>> {
        Ok(if let AttributeValue::Int(value) = self.value()? { Some(value) } else { None })
    }
}

impl<'g> Graph<'g> {
    /// The value for the tensor that is stored in `message`.
    pub(crate) fn tensor_value(&self, message: &[u8]) -> AttributeValue<'g> {
        self.catalog.entry_at(message).map_or(AttributeValue::Other, AttributeValue::Tensor)
    }

    /// The value for a reference, whose name went through the builder.
    pub(crate) fn reference_value(&'g self, name: &'g [u8]) -> AttributeValue<'g> {
        AttributeValue::Reference(self.text(name))
    }
}
