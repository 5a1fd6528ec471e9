use std::ops::Range;

use super::{Attribute, Edge, Node, Value};

/// What a [`Scope`] is to its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScopeKind {
    /// The model's own graph, or that of one meta graph.
    Main,
    /// A graph in an attribute, such as a branch or the body of a loop.
    Subgraph,
    /// A function, which sees only its own values.
    Function,
    /// A graph that initializes or trains the main one.
    Training,
}

pub(super) struct ScopeRow {
    pub name: Box<str>,
    pub kind: ScopeKind,
    pub parent: Option<u32>,
    pub nodes: Range<u32>,
    pub attributes: Range<u32>,
    pub inputs: Vec<u32>,
    pub outputs: Range<u32>,
}

impl ScopeRow {
    /// The scope in which a name is looked up next.
    pub(super) fn enclosing(&self) -> Option<u32> {
        match self.kind {
            ScopeKind::Subgraph | ScopeKind::Training => self.parent,
            ScopeKind::Main | ScopeKind::Function => None,
        }
    }
}

handle! {
    /// A graph or a function: a list of nodes with names of its own for values.
    Scope, scopes, ScopeRow
}

impl<'g> Scope<'g> {
    /// What [`Entry::scope`](crate::Entry::scope) says of the tensors in it. It need not be unique.
    pub fn name(&self) -> &'g str {
        &self.row().name
    }

    /// What it is to the model.
    pub fn kind(&self) -> ScopeKind {
        self.row().kind
    }

    /// The scope around a subgraph, or the main graph that a function or training graph belongs to.
    pub fn parent(&self) -> Option<Self> {
        self.row().parent.map(|id| Self::new(self.graph, id))
    }

    /// Its own nodes, without those of its subgraphs.
    pub fn nodes(&self) -> handles!('g, Node<'g>) {
        let graph = self.graph;
        self.row().nodes.clone().map(move |id| Node::new(graph, id))
    }

    /// Its declared inputs. Those of a TensorFlow main graph are its placeholders.
    pub fn inputs(&self) -> handles!('g, Value<'g>) {
        let graph = self.graph;
        self.row().inputs.iter().map(move |&id| Value::new(graph, id))
    }

    /// Its declared outputs. A TensorFlow main graph has none: see its
    /// [signatures](crate::Model::meta_graphs).
    pub fn outputs(&self) -> handles!('g, Edge<'g>) {
        let graph = self.graph;
        self.row().outputs.clone().map(move |id| Edge::new(graph, id))
    }

    /// The defaults that an ONNX function has for its attributes.
    pub fn attributes(&self) -> handles!('g, Attribute<'g>) {
        let graph = self.graph;
        self.row().attributes.clone().map(move |id| Attribute::new(graph, id))
    }

    /// The value that this name means here: its own, or else that of the nearest graph around it.
    pub fn value(&self, name: &str) -> Option<Value<'g>> {
        self.resolve(name.as_bytes()).map(|id| Value::new(self.graph, id))
    }

    pub(super) fn resolve(&self, name: &[u8]) -> Option<u32> {
        let graph = self.graph;
        std::iter::successors(Some(self.id), |&id| graph.scopes[id as usize].enclosing())
            .find_map(|id| graph.definitions.get(&(id, name)).copied())
    }
}
