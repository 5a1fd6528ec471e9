//! Tells which variable of a SavedModel's graph each checkpoint key belongs to.
//!
//! The saver's own nodes say so, whatever the variables are called:
//!
//! ```text
//! Const(keys) -> RestoreV2 -(output k)-> Identity -> AssignVariableOp <- the variable
//! ```
//!
//! In TF2 those nodes are in a function, and the variable is what the main graph hands to it.

use std::collections::HashMap;

use crate::base::error::Result;
use crate::catalog::Entry;
use crate::catalog::graph::{Edge, Graph, GraphBuilder, Node, ScopeKind};

pub(super) fn bind(out: &mut GraphBuilder<'_>) -> Result<()> {
    for (value, entry) in variables(out.graph()) {
        out.set_entry(value, entry);
    }
    Ok(())
}

/// The positions of each variable's value and of its entry.
fn variables<'g>(graph: &'g Graph<'g>) -> Vec<(usize, usize)> {
    let mut keys = EntriesByKey::new(graph);
    let restored: HashMap<usize, usize> =
        graph.nodes().filter_map(|node| restored_by(node, &mut keys)).collect();
    let in_main = graph.scopes().filter(|scope| scope.kind() == ScopeKind::Main);
    let inputs = in_main.flat_map(|scope| scope.nodes()).flat_map(|node| node.inputs());
    let variables = inputs.filter_map(|edge| {
        let variable = edge.value().filter(|value| value.producer().is_some_and(is_variable))?;
        let entry = edge
            .parameters()
            .chain([variable])
            .find_map(|value| restored.get(&value.position()))?;
        Some((variable.position(), *entry))
    });
    variables.collect()
}

fn is_variable(node: Node<'_>) -> bool {
    is_variable_op(node.op().as_bytes())
}

pub(crate) fn is_variable_op(op: &[u8]) -> bool {
    matches!(op, b"VarHandleOp" | b"VariableV2" | b"Variable")
}

/// The positions of what a saver's node assigns to, and of the entry that it assigns.
fn restored_by<'g>(node: Node<'g>, keys: &mut EntriesByKey<'g>) -> Option<(usize, usize)> {
    if !matches!(node.op(), "AssignVariableOp" | "Assign") {
        return None;
    }
    let mut edge = node.inputs().nth(1)?;
    let mut source = edge.value()?.producer()?;
    if source.op() == "Identity" {
        edge = source.inputs().next()?;
        source = edge.value()?.producer()?;
    }
    let names = (source.op() == "RestoreV2").then(|| source.input(1)?.entry())??;
    Some((node.input(0)?.position(), (*keys.named_in(names).get(output_index(edge))?)?))
}

fn output_index(edge: Edge<'_>) -> usize {
    edge.name().rsplit_once(':').and_then(|(_, index)| index.parse().ok()).unwrap_or(0)
}

/// The checkpoint's entries, by the constants that name them.
struct EntriesByKey<'g> {
    by_name: HashMap<&'g [u8], usize>,
    by_constant: HashMap<usize, Vec<Option<usize>>>,
}

impl<'g> EntriesByKey<'g> {
    fn new(graph: &'g Graph<'g>) -> Self {
        let variables = graph.catalog().entries().filter(Entry::is_in_checkpoint);
        let by_name = variables.map(|entry| (entry.name().as_bytes(), entry.position())).collect();
        Self { by_name, by_constant: HashMap::new() }
    }

    /// A constant that cannot be read names nothing, and reports that itself.
    fn named_in(&mut self, names: Entry<'g>) -> &[Option<usize>] {
        let read = || -> Result<_> {
            // A fill repeats one name for ever; no saver writes more than the constant stores.
            let mut left = names.layout()?.stored_bytes();
            let stream = names.stream()?;
            let stored = stream.strings()?.map_while(|name| {
                left = left.checked_sub(name.len().max(1) as u64)?;
                Some(self.by_name.get(name).copied())
            });
            Ok(stored.collect())
        };
        self.by_constant.entry(names.position()).or_insert_with(|| read().unwrap_or_default())
    }
}
