//! Fills the graph's tables from what a format's walker finds, then resolves the names in them.
//!
//! A walker finishes one scope before it enters the next, and one node before it adds the next. So
//! whatever belongs to a scope or a node is one range of a table.

use std::collections::HashMap;

use super::node::{CallRow, NodeRow};
use super::scope::ScopeRow;
use super::value::{EdgeRow, ValueRow};
use super::{AttributeDecoder, Graph, Relation, Scope, ScopeKind, StoredAttribute};
use crate::base::budget::Budget;
use crate::base::error::{Result, error};
use crate::catalog::Catalog;

const LONGEST_OP: usize = 4096;

/// What a node names to pick an op or a function.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct QualifiedName<'m> {
    pub domain: &'m [u8],
    pub name: &'m [u8],
    pub overload: &'m [u8],
}

#[derive(Clone, Copy, Default)]
pub(crate) struct NodeNames<'m> {
    pub op: QualifiedName<'m>,
    pub name: &'m [u8],
}

pub(crate) struct GraphBuilder<'m> {
    pub budget: Budget,
    graph: Graph<'m>,
    /// The scope that was entered last.
    scope: u32,
    /// By the main graph that they belong to. Of two with one name, the last counts.
    functions: HashMap<(u32, QualifiedName<'m>), u32>,
    /// By node, for the few that have one.
    overloads: HashMap<u32, &'m [u8]>,
}

impl<'m> GraphBuilder<'m> {
    /// The graph that `walk` describes.
    pub(crate) fn build(
        catalog: &'m Catalog,
        decode_attribute: AttributeDecoder,
        walk: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Graph<'m>> {
        let graph = Graph {
            catalog,
            decode_attribute,
            scopes: Vec::new(),
            nodes: Vec::new(),
            calls: Vec::new(),
            attributes: Vec::new(),
            values: Vec::new(),
            edges: Vec::new(),
            definitions: HashMap::new(),
            lossy_names: HashMap::new(),
            edges_by_value: Relation::default(),
            parameters_by_edge: Relation::default(),
            values_by_entry: Relation::default(),
            holders_by_entry: Relation::default(),
        };
        let (functions, overloads) = Default::default();
        let budget = Budget::for_task("the model's graph", catalog.limits(), 0);
        let mut builder = Self { budget, graph, scope: 0, functions, overloads };
        let built = walk(&mut builder).and_then(|()| builder.index_entries());
        built.map_err(|error| catalog.locate(error))?;
        Ok(builder.graph)
    }

    /// The graph so far. Its edges and calls lead somewhere only after [`link`](Self::link).
    pub(crate) fn graph(&self) -> &Graph<'m> {
        &self.graph
    }

    pub(crate) fn catalog(&self) -> &'m Catalog {
        self.graph.catalog
    }

    /// The id that the next scope will have.
    pub(crate) fn next_scope(&self) -> u32 {
        self.graph.scopes.len() as u32
    }

    /// Adds an empty scope, to be [entered](Self::enter) later. Its name is joined from pieces.
    pub(crate) fn add_scope(
        &mut self,
        name: &[&[u8]],
        kind: ScopeKind,
        parent: Option<u32>,
    ) -> Result<u32> {
        self.budget.spend(name.iter().map(|piece| piece.len()).sum())?;
        let name = String::from_utf8_lossy(&name.concat()).into();
        let (nodes, attributes, inputs, outputs) = Default::default();
        let id = self.next_scope();
        let row = ScopeRow { name, kind, parent, nodes, attributes, inputs, outputs };
        self.budget.push(&mut self.graph.scopes, row).map(|()| id)
    }

    /// Adds the empty scope of a function that the nodes under `main` can call.
    pub(crate) fn add_function(
        &mut self,
        scope_name: &[&[u8]],
        name: QualifiedName<'m>,
        main: u32,
    ) -> Result<u32> {
        let id = self.add_scope(scope_name, ScopeKind::Function, Some(main))?;
        insert(&mut self.functions, (main, name), id, &mut self.budget).map(|()| id)
    }

    /// Adds the empty scope of a subgraph of the current scope.
    pub(crate) fn add_subgraph(&mut self, name: &[&[u8]]) -> Result<u32> {
        self.add_scope(name, ScopeKind::Subgraph, Some(self.scope))
    }

    /// Makes this the scope that everything is added to. Its own attributes go before its nodes,
    /// and its outputs after them.
    pub(crate) fn enter(&mut self, scope: u32) {
        self.scope = scope;
    }

    /// Defines a value that holds a tensor, which is stored in `message`.
    pub(crate) fn add_initializer(&mut self, name: &'m [u8], message: &[u8]) -> Result<()> {
        let value = self.define(name, None)?;
        self.graph.values[value as usize].entry = self.entry_at(message);
        Ok(())
    }

    /// Declares the scope's next input. If the scope has defined the name, that is its default.
    pub(crate) fn add_scope_input(&mut self, name: &'m [u8]) -> Result<()> {
        let value = match self.graph.definitions.get(&(self.scope, name)) {
            Some(&value) => value,
            None => self.define(name, None)?,
        };
        let inputs = &mut self.graph.scopes[self.scope as usize].inputs;
        self.graph.values[value as usize].input_position = Some(inputs.len() as u32);
        self.budget.push(inputs, value)
    }

    /// Declares the scope's next output. `target` is the part of its name that names a value.
    pub(crate) fn add_scope_output(&mut self, name: &'m [u8], target: &'m [u8]) -> Result<()> {
        let id = self.add_edge(name, target, false, None)?;
        append(&mut self.graph.scopes[self.scope as usize].outputs, id);
        Ok(())
    }

    /// Starts a node, to which inputs, outputs, attributes and calls are then added.
    pub(crate) fn add_node(&mut self, NodeNames { op, name }: NodeNames<'m>) -> Result<()> {
        // An op is asked for once for each use of its node's outputs, and checked as text each time.
        if op.name.len().max(op.domain.len()) > LONGEST_OP {
            let error = error!(Unsupported, "an op or its domain has over {LONGEST_OP} bytes");
            return Err(error.at(op.name));
        }
        [op.name, op.domain, name].into_iter().try_for_each(|name| self.admit(name))?;
        let id = self.graph.nodes.len() as u32;
        if !op.overload.is_empty() {
            insert(&mut self.overloads, id, op.overload, &mut self.budget)?;
        }
        append(&mut self.graph.scopes[self.scope as usize].nodes, id);
        let (inputs, outputs, attributes, calls, function) = Default::default();
        let (op, domain, scope) = (op.name, op.domain, self.scope);
        let row = NodeRow { op, domain, name, scope, inputs, outputs, attributes, calls, function };
        self.budget.push(&mut self.graph.nodes, row)
    }

    pub(crate) fn add_input(
        &mut self,
        name: &'m [u8],
        target: &'m [u8],
        is_control: bool,
    ) -> Result<()> {
        let id = self.add_edge(name, target, is_control, self.node())?;
        self.with_node(|node| append(&mut node.inputs, id));
        Ok(())
    }

    pub(crate) fn add_output(&mut self, name: &'m [u8]) -> Result<()> {
        let id = self.define(name, self.node())?;
        self.with_node(|node| append(&mut node.outputs, id));
        Ok(())
    }

    /// Adds an attribute to the current node, or to the scope while that has no node.
    pub(crate) fn add_attribute(&mut self, attribute: StoredAttribute<'m>) -> Result<()> {
        self.admit(attribute.name)?;
        let id = self.graph.attributes.len() as u32;
        match self.node() {
            Some(node) => append(&mut self.graph.nodes[node as usize].attributes, id),
            None => append(&mut self.graph.scopes[self.scope as usize].attributes, id),
        }
        self.budget.push(&mut self.graph.attributes, attribute)
    }

    /// Notes that the current node's first output is the tensor in `message`.
    pub(crate) fn add_constant(&mut self, message: &[u8]) {
        let output =
            self.node().and_then(|id| self.graph.nodes[id as usize].outputs.clone().next());
        if let Some(value) = output {
            self.graph.values[value as usize].entry = self.entry_at(message);
        }
    }

    /// Notes that the current node takes the tensor in `message` as an attribute.
    pub(crate) fn add_attribute_tensor(&mut self, message: &[u8]) -> Result<()> {
        let Some((entry, node)) = self.entry_at(message).zip(self.node()) else { return Ok(()) };
        self.graph.holders_by_entry.add(entry, node, &mut self.budget)
    }

    /// Notes that the current node calls a subgraph, or else the function of this name.
    pub(crate) fn add_call(
        &mut self,
        name: &'m [u8],
        subgraph: Option<u32>,
        first_input: Option<u32>,
    ) -> Result<()> {
        self.admit(name)?;
        let id = self.graph.calls.len() as u32;
        self.with_node(|node| append(&mut node.calls, id));
        let call = CallRow { name, scope: subgraph, first_input, has_attributes: false };
        self.budget.push(&mut self.graph.calls, call)
    }

    /// Notes that the last call sets attributes of its function.
    pub(crate) fn add_call_attributes(&mut self) {
        self.graph.calls.last_mut().into_iter().for_each(|call| call.has_attributes = true);
    }

    /// Makes a name readable as text.
    pub(crate) fn admit(&mut self, name: &'m [u8]) -> Result<()> {
        if name.is_ascii() || str::from_utf8(name).is_ok() {
            return Ok(());
        }
        self.budget.spend(name.len().saturating_mul(char::REPLACEMENT_CHARACTER.len_utf8()))?;
        let text = String::from_utf8_lossy(name).into_owned();
        insert(&mut self.graph.lossy_names, name, text, &mut self.budget)
    }

    /// Says which entry a value holds, where the root file does not store the tensor.
    pub(crate) fn set_entry(&mut self, value: usize, entry: usize) {
        self.graph.values[value].entry = Some(entry as u32);
    }

    /// Resolves the names of values and functions, once everything has been added.
    pub(crate) fn link(&mut self) -> Result<()> {
        self.link_edges()?;
        self.link_calls()
    }

    fn link_edges(&mut self) -> Result<()> {
        let graph = &mut self.graph;
        for id in 0..graph.edges.len() {
            let EdgeRow { target, scope, node, is_control, .. } = graph.edges[id];
            let Some(value) = Scope::new(graph, scope).resolve(target) else { continue };
            graph.edges[id].value = Some(value);
            graph.values[value as usize].is_output |= node.is_none();
            if !is_control {
                graph.edges_by_value.add(value, id as u32, &mut self.budget)?;
            }
        }
        graph.edges_by_value.sort();
        Ok(())
    }

    fn link_calls(&mut self) -> Result<()> {
        let Graph { scopes, nodes, calls, edges, parameters_by_edge, .. } = &mut self.graph;
        for (id, node) in (0..).zip(nodes) {
            let main = std::iter::successors(Some(node.scope), |&id| scopes[id as usize].parent);
            let main = main.last().unwrap_or(node.scope);
            let function = |name| self.functions.get(&(main, name)).copied();
            let overload = self.overloads.get(&id).copied().unwrap_or_default();
            node.function =
                function(QualifiedName { domain: node.domain, name: node.op, overload });
            let calls = &mut calls[node.calls.start as usize..node.calls.end as usize];
            for call in calls.iter_mut().filter(|call| call.scope.is_none()) {
                call.scope = function(QualifiedName { name: call.name, ..Default::default() });
            }
            let handed = calls.iter().filter_map(|call| call.scope.zip(call.first_input));
            for (scope, first_input) in handed.chain(node.function.map(|scope| (scope, 0))) {
                let inputs = node.inputs.clone().skip(first_input as usize);
                let inputs = inputs.take_while(|&edge| !edges[edge as usize].is_control);
                for (edge, &parameter) in inputs.zip(&scopes[scope as usize].inputs) {
                    parameters_by_edge.add(edge, parameter, &mut self.budget)?;
                }
            }
        }
        parameters_by_edge.sort();
        Ok(())
    }

    fn index_entries(&mut self) -> Result<()> {
        for (id, value) in (0..).zip(&self.graph.values) {
            if let Some(entry) = value.entry {
                self.graph.values_by_entry.add(entry, id, &mut self.budget)?;
            }
        }
        self.graph.values_by_entry.sort();
        self.graph.holders_by_entry.sort();
        Ok(())
    }

    /// The current scope's last node.
    fn node(&self) -> Option<u32> {
        self.graph.scopes[self.scope as usize].nodes.clone().next_back()
    }

    fn with_node(&mut self, change: impl FnOnce(&mut NodeRow<'m>)) {
        if let Some(node) = self.node() {
            change(&mut self.graph.nodes[node as usize]);
        }
    }

    fn entry_at(&self, message: &[u8]) -> Option<u32> {
        self.graph.catalog.entry_at(message).map(|entry| entry.position() as u32)
    }

    /// Of two values with one name in one scope, the last counts.
    fn define(&mut self, name: &'m [u8], producer: Option<u32>) -> Result<u32> {
        self.admit(name)?;
        let (id, scope) = (self.graph.values.len() as u32, self.scope);
        if !name.is_empty() {
            insert(&mut self.graph.definitions, (scope, name), id, &mut self.budget)?;
        }
        let row =
            ValueRow { name, scope, producer, entry: None, input_position: None, is_output: false };
        self.budget.push(&mut self.graph.values, row).map(|()| id)
    }

    fn add_edge(
        &mut self,
        name: &'m [u8],
        target: &'m [u8],
        is_control: bool,
        node: Option<u32>,
    ) -> Result<u32> {
        self.admit(name)?;
        let id = self.graph.edges.len() as u32;
        let row = EdgeRow { name, target, is_control, scope: self.scope, node, value: None };
        self.budget.push(&mut self.graph.edges, row).map(|()| id)
    }
}

/// Extends a range of ids by the next one.
fn append(range: &mut std::ops::Range<u32>, id: u32) {
    *range = if range.start == range.end { id } else { range.start }..id + 1;
}

fn insert<K: Eq + std::hash::Hash, V>(
    map: &mut HashMap<K, V>,
    key: K,
    value: V,
    budget: &mut Budget,
) -> Result<()> {
    // A map that has just grown is less than half full.
    budget.spend(size_of::<(K, V)>() * 5 / 2)?;
    map.insert(key, value);
    Ok(())
}
