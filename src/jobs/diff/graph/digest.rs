//! Reduces each node to a digest of what it computes: its op, its attributes and its inputs.
//!
//! In ONNX an input counts by the digest of its producer, so the names of nodes and of the values
//! between them do not matter. In TensorFlow a node's name is how it is fed and fetched, and loops
//! make cycles, so there an input counts by its name. A subgraph or function counts by the digests
//! of its nodes, in any order.

use std::collections::HashMap;

use super::Aspect;
use super::keys::{Digest, DigestKeys};
use super::order::{self, Step};
use crate::graph::{Attribute, AttributeValue, Edge, Graph, Node, Scope, ScopeKind, Value};
use crate::{Entry, Format, Model, Result};

/// The ops of ONNX's default domain that may give other outputs from the same inputs.
const RANDOM_OPS: [&str; 7] = [
    "Bernoulli",
    "Dropout",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
];

pub(super) struct Digests<'g> {
    keys: &'g DigestKeys,
    is_onnx: bool,
    /// By the position of the entry: the values of a tensor whose name another has too.
    namesakes: HashMap<usize, Digest>,
    /// By the position of the scope: what a function declares beside its nodes.
    headers: HashMap<usize, Digest>,
    /// Each after the nodes that it is made from.
    pub nodes: Vec<(Node<'g>, Digest)>,
    /// By position, as are the next three.
    pub scopes: Vec<Digest>,
    by_node: Vec<Digest>,
    values: Vec<Digest>,
    /// How many subgraphs deep each scope is.
    depths: Vec<u32>,
    /// How many nodes that may be random have had this scope and digest. Each gets its own digest.
    impure_counts: HashMap<(usize, Digest), u64>,
    /// Why equal digests would not show that graphs are the same.
    pub doubt: Option<&'static str>,
}

impl<'g> Digests<'g> {
    pub fn new(model: &Model, graph: &'g Graph<'g>, keys: &'g DigestKeys) -> Result<Self> {
        let is_onnx = model.format() == Format::Onnx;
        let functions = graph.scopes().filter(|scope| scope.kind() == ScopeKind::Function);
        let headers = functions.map(|it| it.position()).zip(keys.digest_function_headers(model)?);
        let mut digests = Self {
            keys,
            is_onnx,
            namesakes: keys.digest_namesakes(model)?,
            headers: headers.collect(),
            nodes: Vec::with_capacity(graph.nodes().len()),
            scopes: vec![Digest::default(); graph.scopes().len()],
            by_node: vec![Digest::default(); graph.nodes().len()],
            values: Vec::new(),
            depths: Vec::new(),
            impure_counts: HashMap::new(),
            doubt: None,
        };
        for scope in graph.scopes() {
            let outer = scope.parent().filter(|_| scope.kind() != ScopeKind::Function);
            digests.depths.push(outer.map_or(0, |outer| digests.depths[outer.position()] + 1));
        }
        if is_onnx {
            digests.values = graph.values().map(|value| digests.source(value)).collect();
        }
        let is_acyclic = order::visit(graph, is_onnx, |step| match step {
            Step::Node(node) => digests.add_node(node),
            Step::Scope(scope) => digests.add_scope(scope),
        })?;
        if !is_acyclic {
            digests.doubt = Some("a node or function depends on itself");
        }
        Ok(digests)
    }

    /// The digest of an ONNX value that is an input, an initializer or both.
    fn source(&mut self, value: Value<'g>) -> Digest {
        if value.producer().is_some() {
            return Digest::default();
        }
        let scope = value.scope();
        let by_name = matches!(scope.kind(), ScopeKind::Main | ScopeKind::Training);
        let input = value.input_position().map(|at| if by_name { 0 } else { at });
        let name = (by_name && value.entry().is_none()).then(|| self.text(value.name()));
        let tensor = value.entry().map(|entry| self.tensor(entry));
        self.keys.digest((self.depths[scope.position()], input, name, tensor))
    }

    /// A tensor counts by its name, since its values are compared elsewhere, within a tolerance.
    /// But a name that several have does not say which is meant, so those count by their values.
    fn tensor(&self, entry: Entry<'_>) -> Digest {
        self.keys.digest((entry.name_bytes(), self.namesakes.get(&entry.position())))
    }

    fn text<'t>(&mut self, text: &'t str) -> &'t str {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            self.doubt = Some("an op, attribute, input or output has a name that is not UTF-8");
        }
        text
    }

    fn add_node(&mut self, node: Node<'g>) -> Result<()> {
        let scope = node.scope().position();
        let mut digest = self.keys.digest((self.depths[scope], self.aspects(node)?));
        if self.is_onnx {
            let is_pure = node.domain().is_empty()
                && !RANDOM_OPS.contains(&node.op())
                && node.calls().len() == 0
                && node.function().is_none();
            if !is_pure {
                let earlier = self.impure_counts.entry((scope, digest)).or_default();
                digest = self.keys.digest((digest, *earlier));
                *earlier += 1;
            }
            for (index, output) in node.outputs().enumerate() {
                self.values[output.position()] = self.keys.digest((digest, index));
            }
        }
        self.by_node[node.position()] = digest;
        self.nodes.push((node, digest));
        Ok(())
    }

    /// A digest of each thing that makes a node what it is.
    pub fn aspects(&mut self, node: Node<'g>) -> Result<Vec<(Aspect, Digest)>> {
        let keys = self.keys;
        let body = node.function().map(|function| self.scopes[function.position()]);
        let op = if body.is_some() && !self.is_onnx { "" } else { node.op() };
        let mut aspects =
            vec![(Aspect::Op, keys.digest((self.text(node.domain()), self.text(op), body)))];

        let called = node.calls().filter_map(|call| Some((call.name(), call.scope()?)));
        let mut context = AttributeContext {
            functions: called.map(|(name, body)| (name, self.scopes[body.position()])).collect(),
            is_opaque: node.calls().any(|call| call.has_attributes()),
            constant: None,
        };
        if self.is_onnx && node.op() == "Constant" {
            context.constant = node.outputs().next().and_then(|output| output.entry());
        }
        aspects.extend(self.attributes(node.attributes(), &context)?);
        if context.is_opaque {
            let bodies = node.calls().map(|call| Some(self.scopes[call.scope()?.position()]));
            aspects.push((Aspect::Op, keys.digest(Vec::from_iter(bodies))));
        }

        let mut inputs: Vec<_> = node.inputs().map(|it| (it.is_control(), self.edge(it))).collect();
        // Control inputs are a set.
        inputs.sort_by_key(|&(is_control, digest)| is_control.then_some(digest));
        aspects.push((Aspect::Inputs, keys.digest(inputs)));
        aspects.push(match self.is_onnx {
            true => {
                let are_left_out = node.outputs().map(|output| output.name().is_empty());
                (Aspect::Outputs, keys.digest(Vec::from_iter(are_left_out)))
            }
            false => (Aspect::Name, keys.digest(node.name())),
        });
        Ok(aspects)
    }

    /// Sorted by name.
    fn attributes(
        &mut self,
        attributes: impl Iterator<Item = Attribute<'g>>,
        context: &AttributeContext<'g>,
    ) -> Result<Vec<(Aspect, Digest)>> {
        // TensorFlow's notes to itself: shapes, placement, and the saving machine's devices.
        let is_note = |name: &str| name.starts_with('_') || name == "config_proto";
        let mut attributes: Vec<_> =
            attributes.filter(|it| self.is_onnx || !is_note(it.name())).collect();
        attributes.sort_by_key(Attribute::name);
        let digest = |attribute: Attribute<'g>| {
            let value = match context.constant {
                Some(entry) => self.tensor(entry),
                None => self.attribute_value(&attribute.value()?, attribute, context),
            };
            Ok((Aspect::Attribute(self.text(attribute.name()).into()), value))
        };
        attributes.into_iter().map(digest).collect()
    }

    fn attribute_value(
        &mut self,
        value: &AttributeValue<'g>,
        attribute: Attribute<'g>,
        context: &AttributeContext<'g>,
    ) -> Digest {
        let (keys, kind) = (self.keys, std::mem::discriminant(value));
        // The encoding covers the whole of a list, so its items do not each hash it again.
        let is_opaque = |value: &AttributeValue<'_>| match value {
            AttributeValue::Function(_) => context.is_opaque,
            other => matches!(other, AttributeValue::Other),
        };
        match value {
            _ if is_opaque(value) => keys.digest(attribute.encoded()),
            AttributeValue::List(items) if items.iter().any(is_opaque) => {
                keys.digest(attribute.encoded())
            }
            // A format may not say what an empty list would hold.
            AttributeValue::Ints(ints) if ints.is_empty() => keys.digest(()),
            AttributeValue::Floats(floats) if floats.is_empty() => keys.digest(()),
            AttributeValue::List(items) if items.is_empty() => keys.digest(()),
            AttributeValue::Int(int) => keys.digest((kind, int)),
            AttributeValue::Float(float) => keys.digest((kind, float.to_bits())),
            AttributeValue::Bool(bool) => keys.digest((kind, bool)),
            AttributeValue::Bytes(bytes) => keys.digest((kind, bytes)),
            AttributeValue::DType(dtype) => keys.digest((kind, dtype)),
            AttributeValue::Shape(shape) => keys.digest((kind, shape)),
            AttributeValue::Tensor(entry) => keys.digest((kind, self.tensor(*entry))),
            AttributeValue::Graph(scope) => keys.digest((kind, self.scopes[scope.position()])),
            AttributeValue::Function(name) => {
                keys.digest((kind, context.functions.get(name).ok_or(name)))
            }
            AttributeValue::Reference(name) => keys.digest((kind, self.text(name))),
            AttributeValue::Ints(ints) => keys.digest((kind, ints)),
            AttributeValue::Floats(floats) => {
                keys.digest((kind, Vec::from_iter(floats.iter().map(|float| float.to_bits()))))
            }
            AttributeValue::List(items) => {
                let items = items.iter().map(|item| self.attribute_value(item, attribute, context));
                keys.digest((kind, Vec::from_iter(items)))
            }
            _ => keys.digest(attribute.encoded()),
        }
    }

    fn edge(&mut self, edge: Edge<'g>) -> Digest {
        match edge.value() {
            Some(value) if self.is_onnx => self.values[value.position()],
            // Keras names a function's arguments by counters of the process.
            Some(value) if value.producer().is_none() => self.keys.digest(value.input_position()),
            Some(value) if edge.name().strip_suffix(":0") == Some(value.name()) => {
                self.keys.digest(value.name())
            }
            _ => self.keys.digest(self.text(edge.name())),
        }
    }

    fn add_scope(&mut self, scope: Scope<'g>) -> Result<()> {
        let nodes = scope.nodes().map(|node| self.by_node[node.position()]);
        let nodes = self.keys.digest_unordered(nodes);
        let is_model = matches!(scope.kind(), ScopeKind::Main | ScopeKind::Training);
        let output = |edge: Edge<'g>| (is_model.then(|| self.text(edge.name())), self.edge(edge));
        let outputs: Vec<_> = scope.outputs().map(output).collect();
        let inputs = if is_model { 0 } else { scope.inputs().len() };
        let defaults = self.attributes(scope.attributes(), &AttributeContext::default())?;
        let (name, header) = (is_model.then(|| scope.name()), self.headers.get(&scope.position()));
        self.scopes[scope.position()] =
            self.keys.digest((scope.kind(), name, header, inputs, nodes, outputs, defaults));
        Ok(())
    }
}

/// What a node tells about the values of its attributes.
#[derive(Default)]
struct AttributeContext<'g> {
    /// The digest of each function that they name.
    functions: HashMap<&'g str, Digest>,
    /// Whether such a function is given attributes, which only their encoding shows.
    is_opaque: bool,
    /// The tensor that the node is, in whichever attribute.
    constant: Option<Entry<'g>>,
}
