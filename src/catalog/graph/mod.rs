//! A model's nodes, and the values that flow between them.
//!
//! [`Model::graph`](crate::Model::graph) reads the graph. Nothing in it is run, and its names stay in the file.
//!
//! ```
//! let model = tensorwire::Model::read("testdata/mlp.onnx")?;
//! let graph = model.graph()?.expect("an ONNX model has a graph");
//! for entry in model.entries() {
//!     for node in graph.users(entry) {
//!         println!("{} goes into {}", entry.name(), node.op());
//!     }
//! }
//! # Ok::<(), tensorwire::Error>(())
//! ```
//!
//! Names are text from the file: escape them before they reach a terminal or a path. Bytes that
//! are not UTF-8, which only ONNX allows, read as U+FFFD.

/// Defines a public handle to a row of one of the graph's tables.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $table:ident, $row:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'g> {
            graph: &'g $crate::catalog::graph::Graph<'g>,
            id: u32,
        }

        impl<'g> $name<'g> {
            pub(crate) fn new(graph: &'g $crate::catalog::graph::Graph<'g>, id: u32) -> Self {
                Self { graph, id }
            }

            /// The position among all of its kind in the graph.
            pub fn position(&self) -> usize {
                self.id as usize
            }

            fn row(&self) -> &'g $row {
                &self.graph.$table[self.position()]
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.id == other.id && std::ptr::eq(self.graph, other.graph)
            }
        }

        impl Eq for $name<'_> {}

        impl std::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.name()).finish()
            }
        }
    };
}

/// The type of an iterator over handles.
macro_rules! handles {
    ($lifetime:lifetime, $item:ty) => {
        impl ExactSizeIterator<Item = $item> + DoubleEndedIterator + Clone + use<$lifetime>
    };
}

mod attribute;
mod builder;
mod node;
mod relation;
mod scope;
mod value;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use self::attribute::{Attribute, AttributeValue};
pub(crate) use self::attribute::{AttributeDecoder, StoredAttribute};
pub(crate) use self::builder::{GraphBuilder, NodeNames, QualifiedName};
pub use self::node::{Call, Node};
use self::relation::Relation;
pub use self::scope::{Scope, ScopeKind};
pub use self::value::{Edge, Value};
use super::Entry;
use crate::catalog::Catalog;

/// Every node of a model: those of its main graph, its subgraphs and its functions.
pub struct Graph<'m> {
    catalog: &'m Catalog,
    decode_attribute: AttributeDecoder,
    scopes: Vec<scope::ScopeRow>,
    nodes: Vec<node::NodeRow<'m>>,
    calls: Vec<node::CallRow<'m>>,
    attributes: Vec<StoredAttribute<'m>>,
    values: Vec<value::ValueRow<'m>>,
    edges: Vec<value::EdgeRow<'m>>,
    /// The value that each scope defines under each name.
    definitions: HashMap<(u32, &'m [u8]), u32>,
    /// What the names that are not UTF-8 read as.
    lossy_names: HashMap<&'m [u8], String>,
    edges_by_value: Relation,
    parameters_by_edge: Relation,
    values_by_entry: Relation,
    /// The nodes that take an entry as an attribute rather than as an input.
    holders_by_entry: Relation,
}

impl<'g> Graph<'g> {
    /// Every scope. The first is the main graph, of the first meta graph if there are several.
    pub fn scopes(&'g self) -> handles!('g, Scope<'g>) {
        (0..self.scopes.len() as u32).map(move |id| Scope::new(self, id))
    }

    /// Every node, scope by scope, and within a scope in the order of the file.
    pub fn nodes(&'g self) -> handles!('g, Node<'g>) {
        (0..self.nodes.len() as u32).map(move |id| Node::new(self, id))
    }

    /// The node at a position among the [`nodes`](Self::nodes), if there are that many.
    pub fn node(&'g self, position: usize) -> Option<Node<'g>> {
        (position < self.nodes.len()).then(|| Node::new(self, position as u32))
    }

    /// Every value that a scope defines.
    pub fn values(&'g self) -> handles!('g, Value<'g>) {
        (0..self.values.len() as u32).map(move |id| Value::new(self, id))
    }

    /// The values whose [`entry`](Value::entry) this is. A partitioned variable has several.
    pub fn values_of(&'g self, entry: Entry<'_>) -> handles!('g, Value<'g>) {
        self.values_by_entry.get(entry.position() as u32).map(move |id| Value::new(self, id))
    }

    /// The nodes that take an entry of this model as an input or an attribute, each once, in order.
    ///
    /// Where a node passes it on to a function, the function's nodes that take it count too. So do
    /// the nodes that save and restore a variable. A constant is no user of its own value.
    pub fn users(&'g self, entry: Entry<'_>) -> Vec<Node<'g>> {
        let mut users: Vec<u32> = self.holders_by_entry.get(entry.position() as u32).collect();
        let mut pending: Vec<u32> = self.values_by_entry.get(entry.position() as u32).collect();
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            for edge in self.edges_by_value.get(value) {
                users.extend(self.edges[edge as usize].node);
                pending.extend(self.parameters_by_edge.get(edge).filter(|&id| seen.insert(id)));
            }
        }
        users.sort_unstable();
        users.dedup();
        users.into_iter().map(|id| Node::new(self, id)).collect()
    }

    /// How many nodes have each op. An op outside the default domain is called `domain.op`.
    pub fn ops(&'g self) -> BTreeMap<String, u64> {
        let mut counts = HashMap::<_, u64>::new();
        for node in self.nodes() {
            *counts.entry((node.domain(), node.op())).or_default() += 1;
        }
        let mut ops = BTreeMap::new();
        for ((domain, op), count) in counts {
            let name = if domain.is_empty() { op.into() } else { format!("{domain}.{op}") };
            *ops.entry(name).or_default() += count;
        }
        ops
    }

    pub(crate) fn catalog(&self) -> &'g Catalog {
        self.catalog
    }

    /// A name that went through [`GraphBuilder`], as text.
    fn text(&'g self, name: &'g [u8]) -> &'g str {
        str::from_utf8(name).unwrap_or_else(|_| &self.lossy_names[name])
    }
}

debug_as!(Graph<'_>, |it| scopes: it.scopes.len(), nodes: it.nodes.len());
