//! Finds the tensors in the node attributes of a `GraphDef`, `MetaGraphDef` or `SavedModel`.

use super::list;
use super::map::Map;
use super::nodes::OneofMember;
use super::schema::attr_value::{LIST, TENSOR};
use super::schema::{function, graph, library, list_value, meta_graph, node, op_def, saved_model};
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::catalog::Lister;
use crate::catalog::index::Scope;
use crate::proto::{self, Fields, Parts, Value};

/// Lists the constants of the `SavedModel` that is the root file.
pub(super) fn saved_model(lister: &mut Lister<'_>) -> Result<()> {
    let (model, mut count) = (Parts::from(lister.root_fields()), 0u64);
    let counted = model.for_each(saved_model::META_GRAPHS, |_| {
        count += 1;
        Ok(())
    });
    counted.map_err(|e| e.in_field("SavedModel"))?;
    if count == 0 {
        return Err(error!(Malformed, "the SavedModel has no meta graph; it may be truncated"));
    }
    let (mut walk, mut positions) = (ConstantWalk::new(lister), (0..count).filter(|_| count > 1));
    model.for_each(saved_model::META_GRAPHS, |meta| {
        walk.outer_scope =
            positions.next().map(|i| format!("meta_graphs[{i}]")).unwrap_or_default();
        walk.meta_graph(meta)
    })
}

/// Lists the constants of the `MetaGraphDef` that is the root file.
pub(super) fn meta_graph(lister: &mut Lister<'_>) -> Result<()> {
    let root = lister.root_fields();
    ConstantWalk::new(lister).meta_graph(root)
}

/// Lists the constants of the `GraphDef` that is the root file.
pub(super) fn graph(lister: &mut Lister<'_>) -> Result<()> {
    let root = lister.root_fields();
    ConstantWalk::new(lister).graph(root)
}

struct ConstantWalk<'w, 'a> {
    lister: &'w mut Lister<'a>,
    attrs: Map<'a>,
    /// Tells the meta graphs of one file apart.
    outer_scope: String,
}

impl<'w, 'a> ConstantWalk<'w, 'a> {
    fn new(lister: &'w mut Lister<'a>) -> Self {
        Self { lister, attrs: Map::default(), outer_scope: String::new() }
    }

    fn meta_graph(&mut self, mut meta: Fields<'a>) -> Result<()> {
        while let Some(graph) =
            meta.next_message(meta_graph::GRAPH_DEF).map_err(|e| e.in_field("MetaGraphDef"))?
        {
            self.graph(graph)?;
        }
        Ok(())
    }

    fn graph(&mut self, mut graph: Fields<'a>) -> Result<()> {
        let scope = match self.outer_scope.as_bytes() {
            [] => Scope::default(),
            name => self.lister.index.scope(&[name], Scope::default())?,
        };
        while let Some(field) = graph.next().map_err(|e| e.in_field("GraphDef"))? {
            match field {
                (graph::NODE, Value::Bytes(node)) => self.node(graph.nested(node)?, scope)?,
                (graph::LIBRARY, Value::Bytes(library)) => {
                    let mut library = graph.nested(library)?;
                    while let Some(function) = library.next_message(library::FUNCTION)? {
                        self.function(function).map_err(|e| e.in_field("FunctionDef"))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn function(&mut self, mut function: Fields<'a>) -> Result<()> {
        let (mut fields, mut name) = (function, &[][..]);
        while let Some(signature) = fields.next_message(function::SIGNATURE)? {
            name = signature.last_bytes(op_def::NAME)?.unwrap_or(name);
        }
        let slash: &[u8] = if self.outer_scope.is_empty() { b"" } else { b"/" };
        let scope = self
            .lister
            .index
            .scope(&[self.outer_scope.as_bytes(), slash, name], Scope::default())?;
        while let Some(node) = function.next_message(function::NODE_DEF)? {
            self.node(node, scope)?;
        }
        Ok(())
    }

    fn node(&mut self, node: Fields<'a>, scope: Scope) -> Result<()> {
        let name = self.collect_attrs(node).map_err(|e| e.in_field("NodeDef"))?;
        if self.attrs.is_empty() {
            return Ok(());
        }
        let name_is_text = proto::text(name).map(drop).map_err(|e| e.in_field("NodeDef.name"));
        for (key, entry) in self.attrs.drain() {
            let names_are_text = name_is_text.clone().and(proto::text(key).map(drop));
            let limits = self.lister.limits;
            let add = |tensor: &Parts<'a>, item: Option<u64>| {
                let suffix = item.map(|i| format!("[{i}]")).unwrap_or_default();
                let name = match (key, item) {
                    (b"value", None) => &[name][..],
                    _ => &[name, b".", key, suffix.as_bytes()],
                };
                list::tensor(self.lister, tensor, name, scope, names_are_text.clone())
            };
            attr_tensors(entry, limits, add).map_err(|e| e.in_field("AttrValue"))?;
        }
        Ok(())
    }

    /// Gathers the attributes that hold tensors or may replace one that does, and returns the name.
    fn collect_attrs(&mut self, mut node: Fields<'a>) -> Result<&'a [u8]> {
        let mut name = &[][..];
        while let Some(field) = node.next()? {
            match field {
                (node::NAME, Value::Bytes(text)) => name = text,
                (node::ATTR, Value::Bytes(entry)) => {
                    let entry = node.nested(entry)?;
                    if !self.attrs.is_empty()
                        || matches!(OneofMember::of(entry)?.number, LIST | TENSOR)
                    {
                        self.attrs.insert(entry, &mut self.lister.index.budget)?;
                    }
                }
                _ => {}
            }
        }
        Ok(name)
    }
}

/// Calls `add` with an attribute's tensor, or with each tensor of its list and the position.
fn attr_tensors<'a>(
    entry: Fields<'a>,
    limits: &Limits,
    mut add: impl FnMut(&Parts<'a>, Option<u64>) -> Result<()>,
) -> Result<()> {
    let (member, mut positions) = (OneofMember::of(entry)?, 0..);
    match member.number {
        TENSOR => add(&member.parts(limits)?, None),
        LIST => member
            .parts(limits)?
            .for_each(list_value::TENSOR, |item| add(&item.into(), positions.next())),
        _ => Ok(()),
    }
}
