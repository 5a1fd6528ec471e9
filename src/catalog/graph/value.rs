use super::{Node, Scope};
use crate::catalog::Entry;

pub(super) struct ValueRow<'m> {
    pub name: &'m [u8],
    pub scope: u32,
    pub producer: Option<u32>,
    pub entry: Option<u32>,
    pub input_position: Option<u32>,
    pub is_output: bool,
}

handle! {
    /// Something that a scope defines under a name: an input, an initializer or a node's output.
    Value, values, ValueRow<'g>
}

impl<'g> Value<'g> {
    /// The name. It is empty for an output that its node leaves out.
    pub fn name(&self) -> &'g str {
        self.graph.text(self.row().name)
    }

    /// The scope that defines it.
    pub fn scope(&self) -> Scope<'g> {
        Scope::new(self.graph, self.row().scope)
    }

    /// The node whose output it is.
    pub fn producer(&self) -> Option<Node<'g>> {
        self.row().producer.map(|id| Node::new(self.graph, id))
    }

    /// The tensor that it holds, if it is an initializer, a constant or a SavedModel's variable.
    pub fn entry(&self) -> Option<Entry<'g>> {
        self.graph.catalog.get(self.row().entry? as usize)
    }

    /// Its position among its scope's [inputs](Scope::inputs), if it is one.
    pub fn input_position(&self) -> Option<usize> {
        self.row().input_position.map(|position| position as usize)
    }

    /// Whether its scope, or a subgraph within, has it as an [output](Scope::outputs).
    pub fn is_output(&self) -> bool {
        self.row().is_output
    }

    /// Each node that takes it, in subgraphs too, and as which input. Control inputs take nothing.
    pub fn uses(&self) -> impl Iterator<Item = (Node<'g>, usize)> + Clone + use<'g> {
        let graph = self.graph;
        graph.edges_by_value.get(self.id).filter_map(move |edge| {
            let node = graph.edges[edge as usize].node?;
            let index = edge - graph.nodes[node as usize].inputs.start;
            Some((Node::new(graph, node), index as usize))
        })
    }
}

pub(super) struct EdgeRow<'m> {
    pub name: &'m [u8],
    /// The part of the name that names a value.
    pub target: &'m [u8],
    pub is_control: bool,
    pub scope: u32,
    /// `None` for an output of the scope.
    pub node: Option<u32>,
    pub value: Option<u32>,
}

handle! {
    /// A mention of a value: an input of a node, or an output of a scope.
    Edge, edges, EdgeRow<'g>
}

impl<'g> Edge<'g> {
    /// The name as it is written, such as `x`, `split:1` or `^init`. Empty if left out.
    pub fn name(&self) -> &'g str {
        self.graph.text(self.row().name)
    }

    /// Whether it only orders its node after another, and carries nothing.
    pub fn is_control(&self) -> bool {
        self.row().is_control
    }

    /// The value that the name means in this scope, if it means any.
    pub fn value(&self) -> Option<Value<'g>> {
        self.row().value.map(|id| Value::new(self.graph, id))
    }

    /// The inputs of functions and subgraphs that the node hands this value to.
    pub fn parameters(&self) -> handles!('g, Value<'g>) {
        let graph = self.graph;
        graph.parameters_by_edge.get(self.id).map(move |id| Value::new(graph, id))
    }
}
