//! Finds every node in a `GraphDef`, `MetaGraphDef` or `SavedModel`.

mod attribute;
mod variables;

pub(super) use self::attribute::OneofMember;
pub(super) use self::variables::is_variable_op;
use super::map::Map;
use super::schema::*;
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::catalog::graph::{
    Graph, GraphBuilder, NodeNames, QualifiedName, ScopeKind, StoredAttribute,
};
use crate::proto;
use crate::proto::{Fields, Parts, Value};

/// The graphs of the `SavedModel` that is the root file.
pub(crate) fn saved_model(catalog: &Catalog) -> Result<Graph<'_>> {
    build(catalog, |walk, mut root| {
        let mut counting = root;
        counting.next_bytes(saved_model::META_GRAPHS)?;
        let has_several = counting.next_bytes(saved_model::META_GRAPHS)?.is_some();
        let mut count = 0u64;
        while let Some(meta) = root.next_message(saved_model::META_GRAPHS)? {
            let name = has_several.then(|| format!("meta_graphs[{count}]"));
            walk.meta_graph(meta, name.unwrap_or_default().as_bytes())?;
            count += 1;
        }
        walk.out.link()?;
        variables::bind(walk.out)
    })
}

/// The graph of the `MetaGraphDef` that is the root file.
pub(crate) fn meta_graph(catalog: &Catalog) -> Result<Graph<'_>> {
    build(catalog, |walk, root| walk.meta_graph(root, b"").and_then(|()| walk.out.link()))
}

/// The graph of the `GraphDef` that is the root file.
pub(crate) fn graph(catalog: &Catalog) -> Result<Graph<'_>> {
    build(catalog, |walk, root| walk.graph(&root.into(), b"").and_then(|()| walk.out.link()))
}

fn build<'m>(
    catalog: &'m Catalog,
    walk: impl FnOnce(&mut NodeWalk<'_, 'm>, Fields<'m>) -> Result<()>,
) -> Result<Graph<'m>> {
    let root = Fields::new(catalog.structure(), catalog.limits());
    GraphBuilder::build(catalog, attribute::decode, |out| {
        walk(&mut NodeWalk { out, attrs: Map::default() }, root)
    })
}

struct NodeWalk<'w, 'm> {
    out: &'w mut GraphBuilder<'m>,
    attrs: Map<'m>,
}

impl<'m> NodeWalk<'_, 'm> {
    fn meta_graph(&mut self, meta: Fields<'m>, name: &[u8]) -> Result<()> {
        let graph = Parts::of_field(meta, meta_graph::GRAPH_DEF, self.out.catalog().limits());
        self.graph(&graph.map_err(|e| e.in_field("MetaGraphDef"))?, name)
    }

    fn graph(&mut self, graph: &Parts<'m>, name: &[u8]) -> Result<()> {
        let main = self.out.add_scope(&[name], ScopeKind::Main, None)?;
        self.out.enter(main);
        graph.for_each(graph::NODE, |node| {
            let names = self.node(node)?;
            match names.op.name {
                b"Placeholder" | b"PlaceholderV2" | b"PlaceholderWithDefault" => {
                    self.out.add_scope_input(names.name)
                }
                _ => Ok(()),
            }
        })?;
        graph.for_each(graph::LIBRARY, |library| {
            Parts::from(library).for_each(library::FUNCTION, |function| {
                self.function(function, main, name).map_err(|e| e.in_field("FunctionDef"))
            })
        })
    }

    fn function(&mut self, function: Fields<'m>, main: u32, main_name: &[u8]) -> Result<()> {
        let signature =
            Parts::of_field(function, function::SIGNATURE, self.out.catalog().limits())?;
        let name = last_text(&signature, op_def::NAME)?;
        let slash: &[u8] = if main_name.is_empty() { b"" } else { b"/" };
        let called = QualifiedName { name, ..Default::default() };
        let scope = self.out.add_function(&[main_name, slash, name], called, main)?;
        self.out.enter(scope);
        signature.for_each(op_def::INPUT_ARG, |argument| {
            self.out.add_scope_input(last_text(&argument.into(), arg_def::NAME)?)
        })?;
        let function = Parts::from(function);
        function.for_each(function::NODE_DEF, |node| self.node(node).map(drop))?;
        function.for_each(function::RET, |entry| self.attrs.insert(entry, &mut self.out.budget))?;
        let mut results = Vec::new();
        for (key, entry) in self.attrs.drain() {
            self.out
                .budget
                .push(&mut results, (key, last_text(&entry.into(), map_entry::VALUE)?))?;
        }
        signature.for_each(op_def::OUTPUT_ARG, |argument| {
            let key = last_text(&argument.into(), arg_def::NAME)?;
            let found = results.binary_search_by_key(&key, |&(key, _)| key);
            let name = found.map_or(&[][..], |i| results[i].1);
            // Many outputs may share one long result, and each looks it up.
            self.out.budget.spend(name.len())?;
            self.out.add_scope_output(name, node_of(name))
        })
    }

    fn node(&mut self, node: Fields<'m>) -> Result<NodeNames<'m>> {
        let names = self.node_header(node).map_err(|e| e.in_field("NodeDef"))?;
        let first_input = first_input(names.op.name);
        for (name, message) in self.attrs.drain() {
            proto::text(name).map_err(|e| e.in_field("NodeDef.attr"))?;
            self.out.add_attribute(StoredAttribute { name, message, first_scope: 0 })?;
            let is_value = names.op.name == b"Const" && name == b"value";
            attribute_links(self.out, message, is_value, first_input)
                .map_err(|e| e.in_field("AttrValue"))?;
        }
        Ok(names)
    }

    /// Adds a node with its inputs and output, and gathers its attributes.
    fn node_header(&mut self, node: Fields<'m>) -> Result<NodeNames<'m>> {
        let (mut fields, mut names) = (node, NodeNames::default());
        while let Some(field) = fields.next()? {
            match field {
                (node::NAME, Value::Bytes(name)) => names.name = proto::text(name)?.as_bytes(),
                (node::OP, Value::Bytes(op)) => names.op.name = proto::text(op)?.as_bytes(),
                (node::ATTR, Value::Bytes(entry)) => {
                    self.attrs.insert(fields.nested(entry)?, &mut self.out.budget)?;
                }
                _ => {}
            }
        }
        self.out.add_node(names)?;
        let mut fields = node;
        while let Some(input) = fields.next_bytes(node::INPUT)? {
            proto::text(input)?;
            let after_caret = input.strip_prefix(b"^");
            let target = node_of(after_caret.unwrap_or(input));
            self.out.add_input(input, target, after_caret.is_some())?;
        }
        self.out.add_output(names.name).map(|()| names)
    }
}

/// Notes the tensors that an attribute holds, and the functions that it names.
fn attribute_links<'m>(
    out: &mut GraphBuilder<'m>,
    entry: Fields<'m>,
    is_value: bool,
    first_input: Option<u32>,
) -> Result<()> {
    let (member, limits) = (OneofMember::of(entry)?, out.catalog().limits());
    match member.number {
        attr_value::TENSOR if is_value => out.add_constant(member.parts(limits)?.first()),
        attr_value::TENSOR => out.add_attribute_tensor(member.parts(limits)?.first())?,
        attr_value::FUNC => call(out, &member.parts(limits)?, first_input)?,
        attr_value::LIST => {
            let list = member.parts(limits)?;
            list.for_each(list_value::TENSOR, |tensor| out.add_attribute_tensor(tensor.rest()))?;
            list.for_each(list_value::FUNC, |func| call(out, &func.into(), first_input))?;
        }
        _ => {}
    }
    Ok(())
}

/// Notes the function that a `NameAttrList` names, and those that its own attributes name.
fn call<'m>(out: &mut GraphBuilder<'m>, func: &Parts<'m>, first_input: Option<u32>) -> Result<()> {
    out.add_call(last_text(func, name_attr_list::NAME)?, None, first_input)?;
    let mut attrs = Map::default();
    func.for_each(name_attr_list::ATTR, |entry| {
        out.add_call_attributes();
        attrs.insert(entry, &mut out.budget)
    })?;
    attrs.drain().try_for_each(|(_, entry)| attribute_links(out, entry, false, None))
}

/// The input from which on an op hands its inputs to the functions in its attributes.
fn first_input(op: &[u8]) -> Option<u32> {
    match op {
        b"PartitionedCall" | b"StatefulPartitionedCall" | b"TPUPartitionedCall" => Some(0),
        b"While" | b"StatelessWhile" | b"BatchFunction" => Some(0),
        b"If" | b"StatelessIf" | b"Case" | b"StatelessCase" => Some(1),
        _ => None,
    }
}

/// The node or argument in `node`, `node:1` or, within a function, `node:output:1`.
fn node_of(input: &[u8]) -> &[u8] {
    input.split(|&byte| byte == b':').next().unwrap_or(input)
}

/// A singular `string` field.
fn last_text<'m>(message: &Parts<'m>, number: u32) -> Result<&'m [u8]> {
    let mut last = &[][..];
    for mut part in message.iter() {
        while let Some(text) = part.next_bytes(number)? {
            last = proto::text(text)?.as_bytes();
        }
    }
    Ok(last)
}
