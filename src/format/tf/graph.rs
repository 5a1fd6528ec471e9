//! Finds the tensors in the node attributes of a `GraphDef`, `MetaGraphDef` or `SavedModel`.

use super::list;
use super::map::Map;
use super::schema::attr_value::{self, LIST, TENSOR};
use super::schema::map_entry::VALUE;
use super::schema::{function, graph, library, list_value, meta_graph, node, op_def, saved_model};
use crate::base::error::{Result, error};
use crate::catalog::Lister;
use crate::catalog::index::Scope;
use crate::proto;
use crate::proto::{Fields, Parts, Value};

/// Lists the constants of the `SavedModel` that is the root file.
pub(super) fn saved_model(lister: &mut Lister<'_>) -> Result<()> {
    let mut model = lister.root_fields();
    let (mut counting, mut count) = (model, 0u64);
    while counting
        .next_bytes(saved_model::META_GRAPHS)
        .map_err(|e| e.in_field("SavedModel"))?
        .is_some()
    {
        count += 1;
    }
    if count == 0 {
        return Err(error!(Malformed, "the SavedModel has no meta graph; it may be truncated"));
    }
    let mut walk = ConstantWalk::new(lister);
    for i in 0..count {
        if count > 1 {
            walk.outer_scope = format!("meta_graphs[{i}]");
        }
        model
            .next_message(saved_model::META_GRAPHS)?
            .map_or(Ok(()), |meta| walk.meta_graph(meta))?;
    }
    Ok(())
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
            let mut add = |lister: &mut Lister<'a>, tensor: &Parts<'a>, item: Option<u64>| {
                let suffix = item.map(|i| format!("[{i}]")).unwrap_or_default();
                let name = match (key, item) {
                    (b"value", None) => &[name][..],
                    _ => &[name, b".", key, suffix.as_bytes()],
                };
                list::tensor(lister, tensor, name, scope, names_are_text.clone())
            };
            attr_tensors(self.lister, entry, &mut add).map_err(|e| e.in_field("AttrValue"))?;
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
                    if !self.attrs.is_empty() || matches!(last_member(entry)?, (LIST | TENSOR, _)) {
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
    lister: &mut Lister<'a>,
    mut entry: Fields<'a>,
    add: &mut impl FnMut(&mut Lister<'a>, &Parts<'a>, Option<u64>) -> Result<()>,
) -> Result<()> {
    let (member @ (LIST | TENSOR), replaced) = last_member(entry)? else { return Ok(()) };
    let (mut tensor, mut items) = (Parts::default(), 0);
    while let Some(mut value) = entry.next_message(VALUE)? {
        while let Some(mut part) = value.next_message(member)? {
            if part.rest().as_ptr().addr() < replaced {
                continue;
            } else if member == TENSOR {
                tensor.push(part, lister.limits)?;
                continue;
            }
            while let Some(item) = part.next_message(list_value::TENSOR)? {
                add(lister, &item.into(), Some(items))?;
                items += 1;
            }
        }
    }
    if member == TENSOR { add(lister, &tensor, None) } else { Ok(()) }
}

/// The oneof member that an attribute ends up with, and the address below which its occurrences
/// were discarded by another member.
#[inline]
fn last_member(mut entry: Fields<'_>) -> Result<(u32, usize)> {
    use attr_value::*;
    let mut last = (0, 0);
    while let Some(mut value) = entry.next_message(VALUE)? {
        while let (before, Some(field)) = (value.rest(), value.next()?) {
            let is_member = matches!(
                field,
                (LIST | S | SHAPE | TENSOR | PLACEHOLDER | FUNC, Value::Bytes(_))
                    | (I | B | TYPE, Value::Varint(_))
                    | (F, Value::Fixed32(_))
            );
            if is_member && field.0 != last.0 {
                last = (field.0, before.as_ptr().addr());
            }
        }
    }
    Ok(last)
}
