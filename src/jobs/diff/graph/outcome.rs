//! What a comparison says about two graphs.

use std::fmt;

use serde::Serialize;

use crate::base::text::Name;
use crate::graph::Node;
use crate::jobs::Cause;
use crate::jobs::report::{excerpt, node_name};

/// What a comparison says about the graphs.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case", tag = "status")]
pub enum Graphs {
    /// They have the same ops, attributes and wiring, and the same assets.
    Same,
    /// They differ, in this way and perhaps in others.
    Different(Box<GraphDifference>),
    /// Nothing is known.
    NotCompared {
        /// A [mismatch](crate::ErrorKind::Mismatch) if there is no graph, or no need to compare.
        reason: Cause,
    },
}

/// The first difference between two graphs.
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
    /// All of that as a clause, which is safe to print.
    pub reason: String,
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
    /// The names or contents of the files in a SavedModel's `assets/`.
    Assets,
    /// What a loader runs, or which function, variable or asset an object or a function refers to.
    Bindings,
    /// In TFRecord files, the number of records, or a summary that is no tensor.
    Records,
}

/// Says which node is meant. Each text is cut to 1,000 bytes.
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

impl fmt::Display for NodeIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Name(&self.op), Name(&self.name))?;
        if self.scope.is_empty() { Ok(()) } else { write!(f, " (in {})", Name(&self.scope)) }
    }
}

impl Graphs {
    pub(super) fn differ(aspect: Aspect, nodes: [Option<Node<'_>>; 2]) -> Self {
        let identify = |node: Node<'_>| {
            let [op, name, scope] = [node.op(), node_name(node), node.scope().name()].map(excerpt);
            NodeIdentity { op, name, scope }
        };
        let [a, b] = nodes.map(|node| node.map(identify));
        let what = match &aspect {
            Aspect::Node => "nodes",
            Aspect::Op => "op",
            Aspect::Attribute(name) => &format!("attribute {}", Name(name)),
            Aspect::Inputs => "inputs",
            Aspect::Outputs => "outputs",
            Aspect::Name => "name",
            Aspect::Opsets => "opsets",
            Aspect::Signatures => "tags or signatures",
            Aspect::Functions => "functions",
            Aspect::Assets => "assets",
            Aspect::Bindings => "objects, collections or bindings",
            Aspect::Records => "number of records, or summaries that are no tensors",
        };
        let reason = match (&a, &b) {
            (Some(a), Some(b)) => format!("in the {what} of {a} -> {b}"),
            (Some(a), None) => format!("only the first has {a}"),
            (None, Some(b)) => format!("only the second has {b}"),
            (None, None) => format!("in the models' {what}"),
        };
        Self::Different(GraphDifference { aspect, a, b, reason }.into())
    }
}
