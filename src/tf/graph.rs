//! Finds the tensors in the node attributes of a `GraphDef`, `MetaGraphDef` or `SavedModel`.

use alloc::{format, string::String};

use super::list;
use super::map::Map;
use super::predict::VALUE;
use crate::error::{Result, error};
use crate::index::{Builder, Span};
use crate::wire::{self, Fields, Parts, Value};

/// Lists the constants of the `SavedModel` that is the root file.
pub(crate) fn saved_model(index: &mut Builder<'_>) -> Result<()> {
    const META_GRAPHS: u32 = 2;
    let mut model = Fields::new(index.root, index.limits);
    let (mut counting, mut count) = (model, 0u64);
    while counting.next_bytes(META_GRAPHS).map_err(|e| e.in_field("SavedModel"))?.is_some() {
        count += 1;
    }
    if count == 0 {
        return Err(error!(Malformed, "the SavedModel has no meta graph; it may be truncated"));
    }
    let mut walk = Walk::new(index);
    for i in 0..count {
        if count > 1 {
            walk.outer_scope = format!("meta_graphs[{i}]");
        }
        model.next_message(META_GRAPHS)?.map_or(Ok(()), |meta| walk.meta_graph(meta))?;
    }
    Ok(())
}

/// Lists the constants of the `MetaGraphDef` that is the root file.
pub(crate) fn meta_graph(index: &mut Builder<'_>) -> Result<()> {
    let root = Fields::new(index.root, index.limits);
    Walk::new(index).meta_graph(root)
}

/// Lists the constants of the `GraphDef` that is the root file.
pub(crate) fn graph(index: &mut Builder<'_>) -> Result<()> {
    let root = Fields::new(index.root, index.limits);
    Walk::new(index).graph(root)
}

struct Walk<'w, 'a> {
    index: &'w mut Builder<'a>,
    attrs: Map<'a>,
    /// Tells the meta graphs of one file apart.
    outer_scope: String,
}

impl<'w, 'a> Walk<'w, 'a> {
    fn new(index: &'w mut Builder<'a>) -> Self {
        Self { index, attrs: Map::default(), outer_scope: String::new() }
    }

    fn meta_graph(&mut self, mut meta: Fields<'a>) -> Result<()> {
        const GRAPH_DEF: u32 = 2;
        while let Some(graph) =
            meta.next_message(GRAPH_DEF).map_err(|e| e.in_field("MetaGraphDef"))?
        {
            self.graph(graph)?;
        }
        Ok(())
    }

    fn graph(&mut self, mut graph: Fields<'a>) -> Result<()> {
        const NODE: u32 = 1;
        const LIBRARY: u32 = 2;
        const FUNCTION: u32 = 1;
        let scope = self.index.text(&[self.outer_scope.as_bytes()])?;
        while let Some(field) = graph.next().map_err(|e| e.in_field("GraphDef"))? {
            match field {
                (NODE, Value::Bytes(node)) => self.node(graph.nested(node)?, scope)?,
                (LIBRARY, Value::Bytes(library)) => {
                    let mut library = graph.nested(library)?;
                    while let Some(function) = library.next_message(FUNCTION)? {
                        self.function(function).map_err(|e| e.in_field("FunctionDef"))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn function(&mut self, mut function: Fields<'a>) -> Result<()> {
        const SIGNATURE: u32 = 1;
        const NAME: u32 = 1;
        const NODE_DEF: u32 = 3;
        let (mut fields, mut name) = (function, &[][..]);
        while let Some(signature) = fields.next_message(SIGNATURE)? {
            name = signature.last_bytes(NAME)?.unwrap_or(name);
        }
        let slash: &[u8] = if self.outer_scope.is_empty() { b"" } else { b"/" };
        let scope = self.index.text(&[self.outer_scope.as_bytes(), slash, name])?;
        while let Some(node) = function.next_message(NODE_DEF)? {
            self.node(node, scope)?;
        }
        Ok(())
    }

    fn node(&mut self, node: Fields<'a>, scope: Span) -> Result<()> {
        let name = self.collect_attrs(node).map_err(|e| e.in_field("NodeDef"))?;
        if self.attrs.is_empty() {
            return Ok(());
        }
        let name_is_text = wire::text(name).map(drop).map_err(|e| e.in_field("NodeDef.name"));
        for (key, entry) in self.attrs.drain() {
            let names_are_text = name_is_text.clone().and(wire::text(key).map(drop));
            let mut add = |index: &mut Builder<'a>, tensor: &Parts<'a>, item: Option<u64>| {
                let suffix = item.map(|i| format!("[{i}]")).unwrap_or_default();
                let name = match (key, item) {
                    (b"value", None) => &[name][..],
                    _ => &[name, b".", key, suffix.as_bytes()],
                };
                list::tensor(index, tensor, name, scope, names_are_text.clone())
            };
            attr_tensors(self.index, entry, &mut add).map_err(|e| e.in_field("AttrValue"))?;
        }
        Ok(())
    }

    /// Gathers the attributes that hold tensors or may replace one that does, and returns the name.
    fn collect_attrs(&mut self, mut node: Fields<'a>) -> Result<&'a [u8]> {
        const NAME: u32 = 1;
        const ATTR: u32 = 5;
        let mut name = &[][..];
        while let Some(field) = node.next()? {
            match field {
                (NAME, Value::Bytes(text)) => name = text,
                (ATTR, Value::Bytes(entry)) => {
                    let entry = node.nested(entry)?;
                    if !self.attrs.is_empty() || matches!(last_member(entry)?, (LIST | TENSOR, _)) {
                        self.attrs.insert(entry, &mut self.index.budget)?;
                    }
                }
                _ => {}
            }
        }
        Ok(name)
    }
}

// Members of `AttrValue`'s oneof. `ListValue` has its tensors under the same number.
const LIST: u32 = 1;
const TENSOR: u32 = 8;

/// Calls `add` with an attribute's tensor, or with each tensor of its list and the position.
fn attr_tensors<'a>(
    index: &mut Builder<'a>,
    mut entry: Fields<'a>,
    add: &mut impl FnMut(&mut Builder<'a>, &Parts<'a>, Option<u64>) -> Result<()>,
) -> Result<()> {
    let (member @ (LIST | TENSOR), replaced) = last_member(entry)? else { return Ok(()) };
    let (mut tensor, mut items) = (Parts::default(), 0);
    while let Some(mut value) = entry.next_message(VALUE)? {
        while let Some(mut part) = value.next_message(member)? {
            if part.rest().as_ptr().addr() < replaced {
                continue;
            } else if member == TENSOR {
                tensor.push(part, index.limits)?;
                continue;
            }
            while let Some(item) = part.next_message(TENSOR)? {
                add(index, &item.into(), Some(items))?;
                items += 1;
            }
        }
    }
    if member == TENSOR { add(index, &tensor, None) } else { Ok(()) }
}

/// The oneof member that an attribute ends up with, and the address below which its occurrences
/// were discarded by another member.
#[inline]
fn last_member(mut entry: Fields<'_>) -> Result<(u32, usize)> {
    let mut last = (0, 0);
    while let Some(mut value) = entry.next_message(VALUE)? {
        while let (before, Some(field)) = (value.rest(), value.next()?) {
            let is_member = matches!(
                field,
                (1 | 2 | 7..=10, Value::Bytes(_))
                    | (3 | 5 | 6, Value::Varint(_))
                    | (4, Value::Fixed32(_))
            );
            if is_member && field.0 != last.0 {
                last = (field.0, before.as_ptr().addr());
            }
        }
    }
    Ok(last)
}
