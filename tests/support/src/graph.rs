//! Lists a graph as `testdata/nodes/expected.txt` does, and checks that its links agree.

use tensorwire::graph::{AttributeValue, Graph, Node, Scope};
use tensorwire::{Model, Result};

use crate::agree;

/// Walks the graph of any model, however damaged, and panics if two ways through it disagree.
pub fn check(model: &Model) {
    let Ok(Some(graph)) = model.graph().inspect_err(agree::error) else { return };
    _ = listing(&graph).inspect_err(agree::error);
    assert_eq!(graph.ops().values().sum::<u64>(), graph.nodes().len() as u64);
    assert_eq!(graph.scopes().map(|scope| scope.nodes().len()).sum::<usize>(), graph.nodes().len());
    for scope in graph.scopes() {
        assert!(scope.nodes().all(|node| node.scope() == scope));
        assert!(scope.inputs().all(|input| input.input_position().is_some()));
        assert!(scope.outputs().filter_map(|edge| edge.value()).all(|value| value.is_output()));
        scope.attributes().for_each(|default| _ = default.value().inspect_err(agree::error));
    }
    for value in graph.values() {
        assert!(value.uses().all(|(node, index)| node.input(index) == Some(value)));
        assert!(value.producer().is_none_or(|node| node.outputs().any(|each| each == value)));
        if let Some(entry) = value.entry() {
            let users = graph.users(entry);
            assert!(graph.values_of(entry).any(|each| each == value));
            assert!(value.uses().all(|(node, _)| users.contains(&node)));
            let is_variable = entry.layout().is_ok_and(|layout| layout.has_checksum());
            assert!(
                is_variable || entry.layout().is_err() || entry.scope() == value.scope().name()
            );
        }
    }
    for node in graph.nodes() {
        let called = node.calls().filter_map(|call| call.scope()).chain(node.function());
        let called: Vec<_> = called.collect();
        let mut parameters = node.inputs().flat_map(|edge| edge.parameters());
        assert!(parameters.all(|parameter| called.contains(&parameter.scope())));
    }
}

/// The scopes in sorted order, each with a line for every node.
pub fn listing(graph: &Graph<'_>) -> Result<String> {
    let mut scopes = graph.scopes().map(scope).collect::<Result<Vec<_>>>()?;
    scopes.sort();
    Ok(scopes.join("\n"))
}

fn scope(scope: Scope<'_>) -> Result<String> {
    let parent = scope.parent().map_or("", |parent| parent.name());
    let inputs = list(scope.inputs().map(|value| value.name()));
    let outputs = list(scope.outputs().map(|edge| edge.name()));
    let head = format!("{:?} <{}> <{parent}> {inputs} -> {outputs}", scope.kind(), scope.name());
    let lines = [Ok(head)].into_iter().chain(scope.nodes().map(node));
    Ok(lines.collect::<Result<Vec<_>>>()?.join("\n"))
}

/// One node's line.
pub fn node(node: Node<'_>) -> Result<String> {
    let inputs = list(node.inputs().map(|edge| edge.name()));
    let outputs = list(node.outputs().map(|value| value.name()));
    let mut line = format!("  {}:{} {} {inputs} {outputs}", node.domain(), node.op(), node.name());
    for attribute in node.attributes() {
        line += &format!(" {}={}", attribute.name(), value(&attribute.value()?));
    }
    Ok(line)
}

fn value(of: &AttributeValue<'_>) -> String {
    let float = |float: &f32| format!("f{:08x}", float.to_bits());
    match of {
        AttributeValue::Int(int) => int.to_string(),
        AttributeValue::Float(number) => float(number),
        AttributeValue::Bool(truth) => truth.to_string(),
        AttributeValue::Bytes(bytes) => format!("bytes{}:{:08x}", bytes.len(), adler32(bytes)),
        AttributeValue::DType(dtype) => dtype.to_string(),
        AttributeValue::Shape(sizes) => format!("shape{}", sizes.as_ref().map_or("?".into(), list)),
        AttributeValue::Tensor(entry) => format!("tensor{}", list(entry.shape())),
        AttributeValue::Graph(_) => "graph".into(),
        AttributeValue::Function(name) => format!("@{name}"),
        AttributeValue::Reference(name) => format!("${name}"),
        AttributeValue::Ints(ints) => list(ints),
        AttributeValue::Floats(floats) => list(floats.iter().map(float)),
        AttributeValue::List(items) => list(items.iter().map(value)),
        _ => "other".into(),
    }
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

fn adler32(bytes: &[u8]) -> u32 {
    let step = |(low, high), &byte| {
        let low = (low + u32::from(byte)) % 65_521;
        (low, (high + low) % 65_521)
    };
    let (low, high) = bytes.iter().fold((1, 0), step);
    high << 16 | low
}
