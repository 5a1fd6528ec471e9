//! On which occasions each node may run.
//!
//! A node runs if one that runs needs it. All nodes of a function count as running when it does.

use super::loader::{Loader, Occasion};
use crate::graph::{Graph, Node, Scope, ScopeKind};

#[derive(Default)]
pub(super) struct Reach {
    /// By node, a bit for each [`Occasion`].
    nodes: Vec<u8>,
    /// By scope, likewise.
    scopes: Vec<u8>,
}

/// The bit for being in a main graph, or called from there, whether or not anything asks for it.
const IS_ATTACHED: u8 = 1 << 7;

impl Reach {
    pub(super) fn new<'g>(graph: &'g Graph<'g>, mains: &[(Scope<'g>, &Loader)]) -> Self {
        let (nodes, scopes) = (vec![0; graph.nodes().len()], vec![0; graph.scopes().len()]);
        let mut reach = Self { nodes, scopes };
        for (main, loader) in mains {
            reach.spread(main.nodes().collect(), IS_ATTACHED);
            for (name, occasion) in &loader.roots {
                let root = main.value(name).and_then(|value| value.producer());
                reach.spread(root.into_iter().collect(), bit(*occasion));
            }
        }
        let functions = graph.scopes().filter(|scope| scope.kind() == ScopeKind::Function);
        for function in functions {
            // The optimizer can put a function that nothing calls in the place of another.
            if !reach.is_attached(function) || super::captures(function, mains).is_some() {
                reach.spread(function.nodes().collect(), bit(Occasion::Serving));
            }
        }
        reach
    }

    pub(super) fn includes(&self, node: Node<'_>, occasion: Occasion) -> bool {
        self.nodes[node.position()] & bit(occasion) != 0
    }

    /// Whether a chain of calls leads from a main graph to this function.
    pub(super) fn is_attached(&self, function: Scope<'_>) -> bool {
        self.scopes[function.position()] & IS_ATTACHED != 0
    }

    fn spread(&mut self, mut pending: Vec<Node<'_>>, bit: u8) {
        let is_new = |bits: &mut u8| std::mem::replace(bits, *bits | bit) & bit == 0;
        while let Some(node) = pending.pop() {
            if !is_new(&mut self.nodes[node.position()]) {
                continue;
            }
            pending.extend(node.inputs().filter_map(|edge| edge.value()?.producer()));
            for called in node.calls().filter_map(|call| call.scope()).chain(node.function()) {
                if is_new(&mut self.scopes[called.position()]) {
                    pending.extend(called.nodes());
                }
            }
        }
    }
}

fn bit(occasion: Occasion) -> u8 {
    1 << occasion as u8
}
