use std::ops::Range;

use super::{Attribute, Edge, Scope, Value};

pub(super) struct NodeRow<'m> {
    pub op: &'m [u8],
    pub domain: &'m [u8],
    pub name: &'m [u8],
    pub scope: u32,
    pub inputs: Range<u32>,
    pub outputs: Range<u32>,
    pub attributes: Range<u32>,
    pub calls: Range<u32>,
    pub function: Option<u32>,
}

handle! {
    /// One use of an op.
    Node, nodes, NodeRow<'g>
}

impl<'g> Node<'g> {
    /// The op, such as `MatMul`, or the name of a [`function`](Self::function).
    pub fn op(&self) -> &'g str {
        self.graph.text(self.row().op)
    }

    /// The domain and the op in constant time: empty if they are longer than any that is known.
    pub(crate) fn short_op(&self) -> (&'g str, &'g str) {
        let is_short = self.row().domain.len() + self.row().op.len() <= 128;
        if is_short { (self.domain(), self.op()) } else { ("", "") }
    }

    /// The op's domain. It is empty for ONNX's default one, however spelled, and in TensorFlow.
    pub fn domain(&self) -> &'g str {
        self.graph.text(self.row().domain)
    }

    /// The node's own name, which ONNX lets be empty.
    pub fn name(&self) -> &'g str {
        self.graph.text(self.row().name)
    }

    /// The innermost scope that holds it.
    pub fn scope(&self) -> Scope<'g> {
        Scope::new(self.graph, self.row().scope)
    }

    /// Its inputs, with those that are left out and those that only order it after another node.
    pub fn inputs(&self) -> handles!('g, Edge<'g>) {
        let graph = self.graph;
        self.row().inputs.clone().map(move |id| Edge::new(graph, id))
    }

    /// The value of one input, if there is such an input and it carries one.
    pub fn input(&self, index: usize) -> Option<Value<'g>> {
        let edge = Edge::new(self.graph, self.row().inputs.clone().nth(index)?);
        edge.value().filter(|_| !edge.is_control())
    }

    /// Its outputs. TensorFlow lists none, so there one value, named as the node, stands for all.
    pub fn outputs(&self) -> handles!('g, Value<'g>) {
        let graph = self.graph;
        self.row().outputs.clone().map(move |id| Value::new(graph, id))
    }

    /// Its attributes: in the order of the file, or by name where they are a map.
    pub fn attributes(&self) -> handles!('g, Attribute<'g>) {
        let graph = self.graph;
        self.row().attributes.clone().map(move |id| Attribute::new(graph, id))
    }

    /// The last attribute with this name.
    pub fn attribute(&self, name: &str) -> Option<Attribute<'g>> {
        self.attributes().rfind(|attribute| attribute.name() == name)
    }

    /// The model's function that the op names, if it names one.
    pub fn function(&self) -> Option<Scope<'g>> {
        self.row().function.map(|id| Scope::new(self.graph, id))
    }

    /// The subgraphs and functions that its attributes hold or name.
    pub fn calls(&self) -> handles!('g, Call<'g>) {
        let graph = self.graph;
        self.row().calls.clone().map(move |id| Call::new(graph, id))
    }
}

pub(super) struct CallRow<'m> {
    /// Empty for a subgraph.
    pub name: &'m [u8],
    pub scope: Option<u32>,
    pub first_input: Option<u32>,
    pub has_attributes: bool,
}

handle! {
    /// A subgraph or function that an attribute of a node holds or names.
    Call, calls, CallRow<'g>
}

impl<'g> Call<'g> {
    /// The name by which a function is called. Empty for a subgraph.
    pub fn name(&self) -> &'g str {
        self.graph.text(self.row().name)
    }

    /// What is called, unless the model has no function of that name.
    pub fn scope(&self) -> Option<Scope<'g>> {
        self.row().scope.map(|id| Scope::new(self.graph, id))
    }

    /// Whether it sets attributes of the function, which [`Attribute::value`] leaves out.
    pub(crate) fn has_attributes(&self) -> bool {
        self.row().has_attributes
    }

    /// The node's input from which on its inputs are handed to the scope as they are, in order.
    ///
    /// `None` where the op hands it something else, as a dataset's map does, or is not known.
    pub(crate) fn first_input(&self) -> Option<usize> {
        self.row().first_input.map(|index| index as usize)
    }
}
