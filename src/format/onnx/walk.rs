//! Finds every tensor in a `ModelProto`.

use super::function_scopes::FunctionScopes;
use super::list::{bare_values, dense, sparse};
use super::nodes::AttributeScan;
use super::owner::Owner;
use super::plain;
use super::schema::attribute::{G, GRAPHS, NAME, SPARSE_TENSOR, SPARSE_TENSORS, T, TENSORS};
use super::schema::{ML_DOMAIN, function, graph, model, node, training_info};
use crate::base::error::{Result, error};
use crate::catalog::Lister;
use crate::catalog::index::Scope;
use crate::proto::{Fields, Value};

/// Lists the tensors of the `ModelProto` that is the root file.
pub(super) fn model(lister: &mut Lister<'_>) -> Result<()> {
    let mut model = lister.root_fields();
    let (mut has_graph, mut functions) = (false, None);
    while let Some(field) = model.next().map_err(|e| e.in_field("ModelProto"))? {
        match field {
            (model::GRAPH, Value::Bytes(bytes)) => {
                has_graph = true;
                graph(lister, model.nested(bytes)?, Scope::default())?;
            }
            (model::TRAINING_INFO, Value::Bytes(bytes)) => {
                training_info(lister, model.nested(bytes)?)?
            }
            (model::FUNCTIONS, Value::Bytes(bytes)) => {
                let scopes = match &functions {
                    Some(scopes) => scopes,
                    None => functions.insert(FunctionScopes::of(
                        lister.root_fields(),
                        &mut lister.index.budget,
                    )?),
                };
                function(lister, model.nested(bytes)?, scopes)?;
            }
            _ => {}
        }
    }
    if !has_graph {
        return Err(error!(Malformed, "the model has no graph; the file may be truncated"));
    }
    Ok(())
}

fn graph<'a>(lister: &mut Lister<'a>, mut graph: Fields<'a>, scope: Scope) -> Result<()> {
    while let (before, Some(field)) = (graph, graph.next().map_err(|e| e.in_field("GraphProto"))?) {
        match field {
            (graph::NODE, Value::Bytes(bytes)) => node(lister, graph.nested(bytes)?, scope)?,
            (graph::INITIALIZER, Value::Bytes(bytes)) => {
                let message = graph.nested(bytes)?;
                match plain::initializers(lister, before.rest(), scope)? {
                    0 => dense(lister, &message.into(), None, scope)?,
                    len => graph.advance(len - (before.rest().len() - graph.rest().len())),
                }
            }
            (graph::SPARSE_INITIALIZER, Value::Bytes(bytes)) => {
                sparse(lister, &graph.nested(bytes)?.into(), None, scope)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn training_info<'a>(lister: &mut Lister<'a>, mut info: Fields<'a>) -> Result<()> {
    while let Some(field) = info.next()? {
        let (name, bytes): (&[u8], _) = match field {
            (training_info::INITIALIZATION, Value::Bytes(bytes)) => {
                (b"training_info.initialization", bytes)
            }
            (training_info::ALGORITHM, Value::Bytes(bytes)) => (b"training_info.algorithm", bytes),
            _ => continue,
        };
        let scope = lister.index.scope(&[name], Scope::default())?;
        graph(lister, info.nested(bytes)?, scope)?;
    }
    Ok(())
}

fn function<'a>(
    lister: &mut Lister<'a>,
    mut function: Fields<'a>,
    scopes: &FunctionScopes<'a>,
) -> Result<()> {
    let name = function.last_bytes(function::NAME).map_err(|e| e.in_field("FunctionProto"))?;
    let owner = Owner::function(name.unwrap_or_default());
    let scope = lister.index.scope(&scopes.scope(function)?, Scope::default())?;
    while let Some(field) = function.next()? {
        match field {
            (function::NODE, Value::Bytes(bytes)) => node(lister, function.nested(bytes)?, scope)?,
            (function::ATTRIBUTE_PROTO, Value::Bytes(bytes)) => {
                attribute(lister, function.nested(bytes)?, owner, scope)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Most nodes are a few names and nothing else.
#[inline(always)]
fn node<'a>(lister: &mut Lister<'a>, node: Fields<'a>, scope: Scope) -> Result<()> {
    let mut fields = node;
    fields.skip_short_bytes_1_to_4();
    if fields.rest().is_empty() { Ok(()) } else { rest_of_node(lister, node, fields, scope) }
}

/// Most of the others hold no tensor, and cost only this one pass.
#[inline(never)]
fn rest_of_node<'a>(
    lister: &mut Lister<'a>,
    node: Fields<'a>,
    mut fields: Fields<'a>,
    scope: Scope,
) -> Result<()> {
    while let Some(field) = fields.next().map_err(|e| e.in_field("NodeProto"))? {
        let is_worth_a_look = match field {
            (node::ATTRIBUTE, Value::Bytes(bytes)) => {
                may_hold_tensors(fields.nested(bytes)?).map_err(|e| e.in_field("AttributeProto"))?
            }
            (node::DOMAIN, Value::Bytes(domain)) => domain == ML_DOMAIN,
            _ => false,
        };
        if is_worth_a_look {
            return attributes(lister, node, scope);
        }
    }
    Ok(())
}

#[inline(never)]
fn attributes<'a>(lister: &mut Lister<'a>, mut node: Fields<'a>, scope: Scope) -> Result<()> {
    let (mut fields, mut output, mut op_type, mut domain) = (node, None, &[][..], &[][..]);
    while let Some(field) = fields.next().map_err(|e| e.in_field("NodeProto"))? {
        match field {
            (node::OUTPUT, Value::Bytes(name)) => output = output.or(Some(name)),
            (node::OP_TYPE, Value::Bytes(name)) => op_type = name,
            (node::DOMAIN, Value::Bytes(name)) => domain = name,
            _ => {}
        }
    }
    let owner = Owner::node(output.unwrap_or_default(), domain, op_type);
    while let Some(fields) = node.next_message(node::ATTRIBUTE)? {
        attribute(lister, fields, owner, scope)?;
    }
    Ok(())
}

#[inline(always)]
fn may_hold_tensors(mut attribute: Fields<'_>) -> Result<bool> {
    while let Some(field) = attribute.next()? {
        match field {
            (T | G | TENSORS | GRAPHS | SPARSE_TENSOR | SPARSE_TENSORS, _) => return Ok(true),
            (NAME, Value::Bytes(name)) if name.starts_with(b"value_") => return Ok(true),
            _ => {}
        }
    }
    Ok(false)
}

fn attribute<'a>(
    lister: &mut Lister<'a>,
    attribute: Fields<'a>,
    owner: Owner<'a>,
    scope: Scope,
) -> Result<()> {
    let scan = AttributeScan::of(attribute, lister.limits)?;
    if !scan.reference.is_empty() {
        return Ok(());
    }
    let name = owner.name_of(scan.name);
    if let Some(values) = owner.bare_values(scan.name, attribute)? {
        return bare_values(lister, attribute, values, &name, scope);
    }
    if scan.tensor.is_present() {
        dense(lister, &scan.tensor, Some(&name), scope)?;
    }
    if scan.sparse_tensor.is_present() {
        sparse(lister, &scan.sparse_tensor, Some(&name), scope)?;
    }
    let has_more = scan.has_message_lists || scan.graph.is_present();
    if has_more { lists_and_graphs(lister, attribute, name, scope) } else { Ok(()) }
}

fn lists_and_graphs<'a>(
    lister: &mut Lister<'a>,
    mut attribute: Fields<'a>,
    [owner, dot, name]: [&[u8]; 3],
    scope: Scope,
) -> Result<()> {
    let (mut tensors, mut sparse_tensors, mut graphs) = (0u64, 0u64, 0u64);
    while let Some(field) = attribute.next()? {
        let (number, Value::Bytes(bytes)) = field else { continue };
        let counter = match number {
            G => None,
            TENSORS => Some(&mut tensors),
            SPARSE_TENSORS => Some(&mut sparse_tensors),
            GRAPHS => Some(&mut graphs),
            _ => continue,
        };
        let suffix = counter.map(|count| format!("[{}]", std::mem::replace(count, *count + 1)));
        let name = [owner, dot, name, suffix.as_deref().unwrap_or_default().as_bytes()];
        let item = attribute.nested(bytes)?;
        match number {
            TENSORS => dense(lister, &item.into(), Some(&name), scope)?,
            SPARSE_TENSORS => sparse(lister, &item.into(), Some(&name), scope)?,
            _ => {
                let scope = lister.index.scope(&name, scope)?;
                graph(lister, item, scope)?;
            }
        }
    }
    Ok(())
}
