//! What a comparison says about two graphs.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Format;
use crate::base::text::{self, Name};
use crate::graph::Node;

/// What a comparison says about the graphs.
#[derive(Clone, Debug)]
pub enum Graphs {
    /// They have the same ops, attributes and wiring.
    Same,
    /// They differ, in this way and perhaps in others.
    Different(GraphDifference),
    /// Nothing is known.
    NotCompared(NotCompared),
}

/// As `graph` in `tensorwire diff --json`.
impl Serialize for Graphs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "snake_case", tag = "status")]
        enum Record<'a> {
            Same,
            Different(&'a GraphDifference),
            NotCompared { reason: String },
        }

        let record = match self {
            Self::Same => Record::Same,
            Self::Different(difference) => Record::Different(difference),
            Self::NotCompared(reason) => Record::NotCompared { reason: reason.to_string() },
        };
        record.serialize(serializer)
    }
}

/// Why the graphs were not compared.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NotCompared {
    /// That was not asked for, and the tensors are not equal.
    #[error("the tensors are not equal")]
    Skipped,
    /// A model is of this format, which has no graph.
    #[error("the format {} has no graph", .0.name())]
    NoGraph(Format),
    /// The models are of two formats.
    #[error("the models are of two formats")]
    Formats,
    /// A graph is damaged or past a limit.
    #[error(transparent)]
    Unreadable(#[from] crate::Error),
    /// They look the same, but hold something that cannot be compared.
    #[error("{0}")]
    Unsupported(&'static str),
}

/// The first difference between two graphs. It displays, safely, as a clause.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GraphDifference {
    /// What differs.
    #[serde(flatten)]
    pub aspect: Aspect,
    /// The node in the first model, if it is about one.
    pub a: Option<NodeIdentity>,
    /// The node in the second model.
    pub b: Option<NodeIdentity>,
}

/// What differs between two nodes or two graphs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case", tag = "aspect", content = "attribute")]
#[non_exhaustive]
pub enum Aspect {
    /// Only one model has the node.
    Node,
    /// The op, its domain, or the body of the function that it is.
    Op,
    /// The attribute of this name, or the subgraph or function that it gives.
    Attribute(String),
    /// Where a node's inputs come from; or the names and types of the model's inputs.
    Inputs,
    /// Which outputs a node has; or the names, types and sources of the model's outputs.
    Outputs,
    /// The name of a node of TensorFlow.
    Name,
    /// The versions of ONNX's operator sets.
    Opsets,
    /// The tags and signatures of TensorFlow's meta graphs.
    Signatures,
    /// The inputs, outputs or defaults of a function that no node calls, or which nodes it holds.
    Functions,
}

/// What says which node is meant. Each text is cut to [`text::LONGEST`] bytes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeIdentity {
    /// The op.
    pub op: String,
    /// The node's name, or else that of its first output.
    pub name: String,
    /// The subgraph or function that holds it.
    pub scope: String,
}

impl From<Node<'_>> for NodeIdentity {
    fn from(node: Node<'_>) -> Self {
        let name = if node.name().is_empty() { first_output(node) } else { node.name() };
        let [op, name, scope] = [node.op(), name, node.scope().name()]
            .map(|text| text::prefix(text, text::LONGEST).into());
        Self { op, name, scope }
    }
}

pub(super) fn first_output(node: Node<'_>) -> &str {
    node.outputs().next().map_or("", |output| output.name())
}

impl fmt::Display for NodeIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Name(&self.op), Name(&self.name))?;
        if self.scope.is_empty() { Ok(()) } else { write!(f, " (in {})", Name(&self.scope)) }
    }
}

impl fmt::Display for GraphDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match &self.aspect {
            Aspect::Node => "nodes",
            Aspect::Op => "op",
            Aspect::Attribute(name) => &format!("attribute {}", Name(name)),
            Aspect::Inputs => "inputs",
            Aspect::Outputs => "outputs",
            Aspect::Name => "name",
            Aspect::Opsets => "opsets",
            Aspect::Signatures => "tags or signatures",
            Aspect::Functions => "functions",
        };
        match (&self.a, &self.b) {
            (Some(a), Some(b)) => write!(f, "in the {what} of {a} -> {b}"),
            (Some(a), None) => write!(f, "only the first has {a}"),
            (None, Some(b)) => write!(f, "only the second has {b}"),
            (None, None) => write!(f, "in the models' {what}"),
        }
    }
}
