//! Finds every node in a `ModelProto`.

mod attribute;

use std::collections::HashMap;

pub(super) use self::attribute::AttributeScan;
use super::function_scopes::FunctionScopes;
use super::owner::Owner;
use super::schema::{
    field as tensor, function, graph, model, node, sparse_tensor, training_info, value_info,
};
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::catalog::graph::{
    Graph, GraphBuilder, NodeNames, QualifiedName, ScopeKind, StoredAttribute,
};
use crate::proto::{Fields, Parts, Value};

/// The graph of the `ModelProto` that is the root file.
pub(crate) fn model(catalog: &Catalog) -> Result<Graph<'_>> {
    GraphBuilder::build(catalog, attribute::decode, |out| {
        let mut walk = NodeWalk { out, pending: Vec::new(), defaults: HashMap::new() };
        walk.model(Fields::new(catalog.structure(), catalog.limits()))?;
        out.link()
    })
}

struct NodeWalk<'w, 'm> {
    out: &'w mut GraphBuilder<'m>,
    /// The graphs that have a scope and no nodes yet.
    pending: Vec<(u32, Parts<'m>)>,
    /// The tensors that the function being walked has as defaults, by the attribute's name.
    defaults: HashMap<&'m [u8], &'m [u8]>,
}

impl<'m> NodeWalk<'_, 'm> {
    fn model(&mut self, root: Fields<'m>) -> Result<()> {
        let main = self.out.add_scope(&[], ScopeKind::Main, None)?;
        self.defer(main, self.merged(root, model::GRAPH)?)?;
        self.pending_graphs()?;
        let mut fields = root;
        while let Some(info) = fields.next_message(model::TRAINING_INFO)? {
            for (number, name) in [
                (training_info::INITIALIZATION, "training_info.initialization"),
                (training_info::ALGORITHM, "training_info.algorithm"),
            ] {
                let graph = self.merged(info, number)?;
                if graph.is_present() {
                    let name = [name.as_bytes()];
                    let scope = self.out.add_scope(&name, ScopeKind::Training, Some(main))?;
                    self.defer(scope, graph)?;
                }
            }
            self.pending_graphs()?;
        }
        let mut fields = root;
        let scopes = FunctionScopes::of(root, &mut self.out.budget)?;
        while let Some(function) = fields.next_message(model::FUNCTIONS)? {
            self.function(function, &scopes.scope(function)?, main)
                .map_err(|e| e.in_field("FunctionProto"))?;
        }
        Ok(())
    }

    fn merged(&self, message: Fields<'m>, number: u32) -> Result<Parts<'m>> {
        Parts::of_field(message, number, self.out.catalog().limits())
    }

    fn defer(&mut self, scope: u32, graph: Parts<'m>) -> Result<()> {
        self.out.budget.spend(2 * size_of_val(graph.later()))?;
        self.out.budget.push(&mut self.pending, (scope, graph))
    }

    /// Walks the pending graphs, and those that turn up within them.
    fn pending_graphs(&mut self) -> Result<()> {
        let mut next = 0;
        while let Some((scope, graph)) = self.pending.get_mut(next).map(std::mem::take) {
            self.out.enter(scope);
            self.graph(&graph).map_err(|e| e.in_field("GraphProto"))?;
            next += 1;
        }
        self.pending.clear();
        Ok(())
    }

    fn graph(&mut self, graph: &Parts<'m>) -> Result<()> {
        for mut part in graph.iter() {
            while let Some(field) = part.next()? {
                match field {
                    (graph::INITIALIZER, Value::Bytes(bytes)) => {
                        let name = tensor_name(&part.nested(bytes)?.into());
                        self.out.add_initializer(name, bytes)?;
                    }
                    (graph::SPARSE_INITIALIZER, Value::Bytes(bytes)) => {
                        let values = self.merged(part.nested(bytes)?, sparse_tensor::VALUES);
                        let name = tensor_name(&values.unwrap_or_default());
                        self.out.add_initializer(name, bytes)?;
                    }
                    _ => {}
                }
            }
        }
        let name = |info: Fields<'m>| {
            let name = info.last_bytes(value_info::NAME).map_err(|e| e.in_field("ValueInfoProto"));
            name.map(Option::unwrap_or_default)
        };
        graph.for_each(graph::INPUT, |info| self.out.add_scope_input(name(info)?))?;
        graph.for_each(graph::NODE, |node| self.node(node))?;
        graph.for_each(graph::OUTPUT, |info| {
            name(info).and_then(|name| self.out.add_scope_output(name, name))
        })
    }

    fn function(&mut self, function: Fields<'m>, scope: &[&[u8]], main: u32) -> Result<()> {
        let text = |number| function.last_bytes(number).map(Option::unwrap_or_default);
        let name = QualifiedName {
            domain: canonical(text(function::DOMAIN)?),
            name: text(function::NAME)?,
            overload: text(function::OVERLOAD)?,
        };
        let scope = self.out.add_function(scope, name, main)?;
        self.out.enter(scope);
        let mut fields = function;
        while let Some(input) = fields.next_bytes(function::INPUT)? {
            self.out.add_scope_input(input)?;
        }
        self.defaults = HashMap::new();
        Parts::from(function).for_each(function::ATTRIBUTE_PROTO, |attribute| {
            let scan = self.attribute(attribute, Owner::function(name.name))?;
            if let Some(tensor) = scan.single_tensor() {
                self.out.budget.spend(3 * size_of::<[&[u8]; 2]>())?;
                self.defaults.insert(scan.name, tensor);
            }
            Ok(())
        })?;
        Parts::from(function).for_each(function::NODE, |node| self.node(node))?;
        let mut fields = function;
        while let Some(output) = fields.next_bytes(function::OUTPUT)? {
            self.out.add_scope_output(output, output)?;
        }
        self.pending_graphs()
    }

    fn node(&mut self, node: Fields<'m>) -> Result<()> {
        let (mut fields, mut names, mut first_output) = (node, NodeNames::default(), None);
        while let Some(field) = fields.next().map_err(|e| e.in_field("NodeProto"))? {
            match field {
                (node::OUTPUT, Value::Bytes(name)) => first_output = first_output.or(Some(name)),
                (node::NAME, Value::Bytes(name)) => names.name = name,
                (node::OP_TYPE, Value::Bytes(name)) => names.op.name = name,
                (node::DOMAIN, Value::Bytes(name)) => names.op.domain = canonical(name),
                (node::OVERLOAD, Value::Bytes(name)) => names.op.overload = name,
                _ => {}
            }
        }
        self.out.add_node(names)?;
        let mut fields = node;
        while let Some(field) = fields.next()? {
            match field {
                (node::INPUT, Value::Bytes(name)) => self.out.add_input(name, name, false)?,
                (node::OUTPUT, Value::Bytes(name)) => self.out.add_output(name)?,
                _ => {}
            }
        }
        let owner = Owner::node(first_output.unwrap_or_default(), names.op.domain, names.op.name);
        Parts::from(node)
            .for_each(node::ATTRIBUTE, |attribute| self.attribute(attribute, owner).map(drop))
    }

    fn attribute(&mut self, message: Fields<'m>, owner: Owner<'m>) -> Result<AttributeScan<'m>> {
        let scan = AttributeScan::of(message, self.out.catalog().limits())?;
        let first_scope = self.out.next_scope();
        self.out.add_attribute(StoredAttribute { name: scan.name, message, first_scope })?;
        self.out.admit(scan.reference)?;
        let (is_value, name) = (owner.is_value(scan.name), owner.name_of(scan.name));
        let mut add = |tensor| {
            if is_value {
                self.out.add_constant(tensor);
                return Ok(());
            }
            self.out.add_attribute_tensor(tensor)
        };
        if !scan.reference.is_empty() {
            if let Some(default) = self.defaults.get(scan.reference) {
                self.out.add_attribute_tensor(default)?;
            }
        } else if owner.bare_values(scan.name, message)?.is_some() {
            add(message.rest())?;
        } else {
            let mut tensors =
                [&scan.tensor, &scan.sparse_tensor].into_iter().filter(|it| it.is_present());
            tensors.try_for_each(|tensor| add(tensor.first()))?;
        }
        if scan.graph.is_present() {
            self.subgraph(&name, scan.graph.clone())?;
        }
        if scan.has_message_lists {
            self.lists(message, name)?;
        }
        Ok(scan)
    }

    fn lists(&mut self, mut attribute: Fields<'m>, [owner, dot, name]: [&[u8]; 3]) -> Result<()> {
        use super::schema::attribute::{GRAPHS, SPARSE_TENSORS, TENSORS};
        let mut graphs = 0u64;
        while let Some(field) = attribute.next()? {
            match field {
                (TENSORS | SPARSE_TENSORS, Value::Bytes(tensor)) => {
                    self.out.add_attribute_tensor(tensor)?;
                }
                (GRAPHS, Value::Bytes(graph)) => {
                    let suffix = format!("[{graphs}]");
                    let name = [owner, dot, name, suffix.as_bytes()];
                    self.subgraph(&name, attribute.nested(graph)?.into())?;
                    graphs += 1;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn subgraph(&mut self, name: &[&[u8]], graph: Parts<'m>) -> Result<()> {
        let scope = self.out.add_subgraph(name)?;
        self.out.add_call(b"", Some(scope), None)?;
        self.defer(scope, graph)
    }
}

/// The last name before any damage, which is the tensor's own to report.
fn tensor_name<'m>(message: &Parts<'m>) -> &'m [u8] {
    let mut name = &[][..];
    for mut part in message.iter() {
        while let Ok(Some(found)) = part.next_bytes(tensor::NAME) {
            name = found;
        }
    }
    name
}

fn canonical(domain: &[u8]) -> &[u8] {
    if domain == b"ai.onnx" { b"" } else { domain }
}
