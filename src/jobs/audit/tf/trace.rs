//! Follows a path back from the node that takes it to where it comes from.

use std::collections::{HashMap, HashSet};

use super::loader::{Asset, Capture, Loader};
use super::main_of;
use super::origin::{MOST_ORIGINS, Origin, Origins, leads_outside};
use super::reach::Reach;
use crate::DType;
use crate::graph::{AttributeValue, Edge, Graph, Node, Scope, Value};

/// The longest chain of nodes and calls that is followed. A saver's has about ten.
const MOST_STEPS: u32 = 64;
/// A node of a few bytes can join long paths. Past this much in one graph, the result is unknown.
const MOST_JOINED_BYTES: usize = 16 << 20;

/// Tells which paths the nodes of one graph can get.
#[derive(Default)]
pub(in crate::jobs::audit) struct PathTracer<'g> {
    /// The main graphs that a loader knows something about, in order.
    mains: Vec<(Scope<'g>, &'g Loader)>,
    pub(super) reach: Reach,
    /// By value: what callers hand to a parameter.
    arguments: HashMap<usize, Vec<Edge<'g>>>,
    /// The functions that are also called with arguments that cannot be traced.
    called_otherwise: HashSet<usize>,
    /// By value: the asset whose path the loader feeds to it.
    assets: HashMap<usize, &'g Asset>,
    /// How many nodes name each variable, by main graph.
    handles: HashMap<(usize, &'g [u8]), u32>,
    /// By scope: what Python binds to the last parameters of a function that it can call.
    captures: HashMap<usize, &'g [Capture]>,
    /// By main graph and position: the nodes of the constants that are bound so.
    captured_nodes: HashMap<(usize, usize), Option<Node<'g>>>,
    /// What has been traced, so that no name or tensor is read again for each of its users.
    known: HashMap<GraphPart, Origins>,
    steps: u32,
    joined_bytes: usize,
}

/// A part of the graph, by its position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum GraphPart {
    Edge(usize),
    Value(usize),
    Constant(usize),
}

impl<'g> PathTracer<'g> {
    pub(in crate::jobs::audit) fn new(graph: &'g Graph<'g>, loaders: &'g [Loader]) -> Self {
        let mains = Vec::from_iter(super::mains(graph).zip(loaders));
        let captures = |scope: Scope<'g>| Some((scope.position(), super::captures(scope, &mains)?));
        let mut trace = Self {
            reach: Reach::new(graph, &mains),
            captures: graph.scopes().filter_map(captures).collect(),
            mains,
            ..Self::default()
        };
        graph.nodes().for_each(|node| trace.index(node));
        for (main, loader) in &trace.mains {
            let fed = |asset: &'g Asset| Some((main.value(&asset.node)?.position(), asset));
            trace.assets.extend(loader.assets.iter().filter_map(fed));
        }
        trace
    }

    pub(super) fn loader(&self, scope: Scope<'g>) -> Option<&'g Loader> {
        main_of(scope, &self.mains).map(|(_, loader)| loader)
    }

    fn index(&mut self, node: Node<'g>) {
        for edge in node.inputs() {
            for parameter in edge.parameters() {
                self.arguments.entry(parameter.position()).or_default().push(edge);
            }
        }
        // A loop's body gets its own results too.
        let is_loop = matches!(node.op(), "While" | "StatelessWhile");
        let calls = node.calls().filter(|call| is_loop || call.first_input().is_none());
        self.called_otherwise.extend(calls.filter_map(|call| Some(call.scope()?.position())));
        if node.op() == "VarHandleOp" {
            *self.handles.entry(variable_key(node)).or_default() += 1;
        }
    }

    pub(super) fn input(&mut self, node: Node<'g>, index: usize) -> Origins {
        match node.inputs().nth(index) {
            Some(edge) if !edge.is_control() => self.edge(edge),
            _ => Origin::Unknown.into(),
        }
    }

    fn edge(&mut self, edge: Edge<'g>) -> Origins {
        let Some(value) = edge.value().filter(|_| self.steps < MOST_STEPS) else {
            return Origin::Unknown.into();
        };
        self.steps += 1;
        let origins = self.once(GraphPart::Edge(edge.position()), |trace| {
            let is_fed = trace.is_saver_filename(value) || trace.is_signature_input(value);
            match passed_through(value, edge).filter(|_| !is_fed) {
                Some(source) => trace.edge(source),
                None => trace.once(GraphPart::Value(value.position()), |trace| trace.value(value)),
            }
        });
        self.steps -= 1;
        origins
    }

    fn once(&mut self, part: GraphPart, trace: impl FnOnce(&mut Self) -> Origins) -> Origins {
        if let Some(known) = self.known.get(&part) {
            return known.clone();
        }
        // A cycle that leads back here finds this, and ends.
        self.known.insert(part, Origin::Unknown.into());
        let origins = trace(self);
        self.known.insert(part, origins.clone());
        origins
    }

    fn own_loader(&self, value: Value<'g>) -> Option<&'g Loader> {
        self.loader(value.scope()).filter(|_| value.scope().parent().is_none())
    }

    fn is_saver_filename(&self, value: Value<'g>) -> bool {
        self.own_loader(value).is_some_and(|loader| loader.saver_filename == value.name())
    }

    fn is_signature_input(&self, value: Value<'g>) -> bool {
        self.own_loader(value).is_some_and(|loader| loader.signature_inputs.contains(value.name()))
    }

    fn value(&mut self, value: Value<'g>) -> Origins {
        let unfed = match value.producer() {
            Some(node) => self.output(node),
            None => self.parameter(value),
        };
        let mut origins = self.fed(value, unfed);
        if self.is_signature_input(value) {
            origins.add(Origin::Unknown);
        }
        origins
    }

    /// What a value is once the loader has fed it, if it does.
    fn fed(&self, value: Value<'g>, unfed: Origins) -> Origins {
        let op = value.producer().map_or("", |node| node.op());
        if self.is_saver_filename(value) {
            let mut origins = Origins::from(Origin::Checkpoint);
            let outside = unfed.0.into_iter().filter(|o| o.constant().is_some_and(leads_outside));
            outside.for_each(|origin| origins.add(origin));
            origins
        } else if let Some(asset) = self.assets.get(&value.position()) {
            let mut origins = asset_origins(asset);
            for origin in unfed.0.into_iter().filter(|_| op != "Placeholder") {
                origins.add(
                    origin.constant().map_or(Origin::Unknown, |c| Origin::UnfedAsset(c.into())),
                );
            }
            origins
        } else {
            unfed
        }
    }

    fn output(&mut self, node: Node<'g>) -> Origins {
        match node.op() {
            "Const" => match constant(node) {
                // The default of every saver in TF1, whose placeholder TF2 calls `saver_filename`.
                Origins(only)
                    if only == [Origin::Constant("model".into())] && belongs_to_saver(node) =>
                {
                    Origin::OtherSaver.into()
                }
                origins => origins,
            },
            "Placeholder" if node.name() == "saver_filename" => Origin::OtherSaver.into(),
            "Identity"
            | "PlaceholderWithDefault"
            | "StopGradient"
            | "Reshape"
            | "Squeeze"
            | "ExpandDims"
            | "ShardedFilename"
            | "ShardedFilespec"
            | "ReadVariableOp" => self.input(node, 0),
            "Select" | "SelectV2" => self.any(data_inputs(node).skip(1)),
            "Pack" | "ConcatV2" => self.any(data_inputs(node)),
            "StringJoin" | "Add" | "AddV2" => self.joined(node),
            "VarHandleOp" => self.variable(node),
            _ => Origin::Unknown.into(),
        }
    }

    fn any(&mut self, edges: impl IntoIterator<Item = Edge<'g>>) -> Origins {
        let mut origins = Origins::default();
        edges.into_iter().for_each(|edge| origins.add_all(self.edge(edge)));
        origins
    }

    fn joined(&mut self, node: Node<'g>) -> Origins {
        let separator = attribute(node, "separator").filter(|_| node.op() == "StringJoin");
        let mut joined = self.input(node, 0);
        for (i, edge) in data_inputs(node).enumerate().skip(1) {
            if i == MOST_ORIGINS || self.joined_bytes > MOST_JOINED_BYTES {
                return Origin::Unknown.into();
            }
            if let Some(separator) = &separator {
                joined = joined.join(separator);
            }
            joined = joined.join(&self.edge(edge));
            self.joined_bytes +=
                joined.0.iter().filter_map(Origin::path).map(str::len).sum::<usize>();
        }
        joined
    }

    /// What a variable holds, if only this handle leads to it and is only read and assigned.
    fn variable(&mut self, handle: Node<'g>) -> Origins {
        let mut origins = Origins::default();
        if self.handles.get(&variable_key(handle)) != Some(&1) {
            origins.add(Origin::Unknown);
        }
        for (user, index) in handle.outputs().flat_map(|value| value.uses()) {
            match (user.short_op().1, index) {
                ("AssignVariableOp", 0) => origins.add_all(self.input(user, 1)),
                ("ReadVariableOp" | "VarIsInitializedOp", 0) => {}
                _ => origins.add(Origin::Unknown),
            }
        }
        origins
    }

    fn parameter(&mut self, parameter: Value<'g>) -> Origins {
        let function = parameter.scope();
        let arguments = self.arguments.remove(&parameter.position()).unwrap_or_default();
        let mut origins = self.any(arguments);
        if self.called_otherwise.contains(&function.position()) {
            origins.add(Origin::Unknown);
        }
        if let Some(&captures) = self.captures.get(&function.position()) {
            let after = function.inputs().len() - parameter.input_position().unwrap_or_default();
            let capture = captures.len().checked_sub(after).map(|i| captures[i]);
            origins.add_all(self.captured(function, capture).unwrap_or(Origin::Unknown.into()));
        } else if origins.0.is_empty() && !self.reach.is_attached(function) {
            origins.add(Origin::Unknown);
        }
        origins
    }

    fn captured(&mut self, function: Scope<'g>, capture: Option<Capture>) -> Option<Origins> {
        let (main, loader) = main_of(function, &self.mains)?;
        match capture? {
            Capture::Asset(index) => loader.assets.get(index).map(asset_origins),
            Capture::Constant(index) => {
                let find = || main.value(&loader.constants[index])?.producer();
                let node =
                    (*self.captured_nodes.entry((main.position(), index)).or_insert_with(find))?;
                Some(self.once(GraphPart::Constant(node.position()), |_| constant(node)))
            }
            Capture::Other => None,
        }
    }
}

fn data_inputs(node: Node<'_>) -> impl Iterator<Item = Edge<'_>> {
    node.inputs().filter(|edge| !edge.is_control())
}

/// What one output of a node with several is a copy of.
fn passed_through<'g>(value: Value<'g>, edge: Edge<'g>) -> Option<Edge<'g>> {
    /// Keeps finding an output cheap.
    const MOST_OUTPUTS: usize = 256;
    let node = value.producer()?;
    let index = edge.name().rsplit_once(':').map_or(Some(0), |(_, index)| index.parse().ok());
    let index = index.filter(|&index| index < MOST_OUTPUTS)?;
    match node.short_op().1 {
        "IdentityN" => node.inputs().nth(index),
        "PartitionedCall" | "StatefulPartitionedCall" if node.calls().len() == 1 => {
            node.calls().next()?.scope()?.outputs().nth(index)
        }
        _ => None,
    }
}

fn belongs_to_saver(constant: Node<'_>) -> bool {
    constant.name().ends_with("/Const") || constant.name().ends_with("/filename/input")
}

fn asset_origins(asset: &Asset) -> Origins {
    let mut origins = Origins::from(Origin::Asset);
    if asset.leads_outside {
        origins.add_constant(asset.filename.as_bytes());
    }
    origins
}

/// The strings of a `Const` node. One of another type has none.
fn constant(node: Node<'_>) -> Origins {
    let read = || {
        let entry = node.outputs().next()?.entry().filter(|_| node.op() == "Const")?;
        let mut origins = Origins::default();
        if entry.dtype() == DType::String {
            let stream = entry.stream().ok()?;
            let mut strings = stream.strings().ok()?;
            strings.by_ref().take(MOST_ORIGINS).for_each(|text| origins.add_constant(text));
            strings.take(1).for_each(|_| origins.add(Origin::Unknown));
        } else if entry.dtype() != DType::I32 && entry.dtype() != DType::I64 {
            return None;
        }
        Some(origins)
    };
    read().unwrap_or(Origin::Unknown.into())
}

/// The strings of an attribute, if the node has it.
pub(super) fn attribute(node: Node<'_>, name: &str) -> Option<Origins> {
    let mut origins = Origins::default();
    let items = match node.attribute(name)?.value() {
        Ok(AttributeValue::List(items)) => items,
        single => vec![single.unwrap_or(AttributeValue::Other)],
    };
    for item in items {
        match item {
            AttributeValue::Bytes(text) => origins.add_constant(text),
            _ => origins.add(Origin::Unknown),
        }
    }
    Some(origins)
}

/// Handles with one key may lead to one variable.
fn variable_key(handle: Node<'_>) -> (usize, &[u8]) {
    let main = handle.scope().parent().unwrap_or(handle.scope()).position();
    match handle.attribute("shared_name").map(|name| name.value()) {
        Some(Ok(AttributeValue::Bytes(name))) if !name.is_empty() => (main, name),
        _ => (main, handle.name().as_bytes()),
    }
}
