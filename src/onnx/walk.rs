//! Finds every tensor in a `ModelProto`.

use alloc::format;

use super::constant::Constant;
use super::{external, plain, sparse, tensor};
use crate::error::{Result, error};
use crate::index::{Builder, Form, Listing, Span};
use crate::wire::{Fields, Parts, Value};

/// Lists the tensors of the `ModelProto` that is the root file.
pub(crate) fn model(index: &mut Builder<'_>) -> Result<()> {
    const GRAPH: u32 = 7;
    const TRAINING_INFO: u32 = 20;
    const FUNCTIONS: u32 = 25;
    let mut model = Fields::new(index.root, index.limits);
    let mut has_graph = false;
    while let Some(field) = model.next().map_err(|e| e.in_field("ModelProto"))? {
        match field {
            (GRAPH, Value::Bytes(bytes)) => {
                has_graph = true;
                graph(index, model.nested(bytes)?, Span::default())?;
            }
            (TRAINING_INFO, Value::Bytes(bytes)) => training_info(index, model.nested(bytes)?)?,
            (FUNCTIONS, Value::Bytes(bytes)) => function(index, model.nested(bytes)?)?,
            _ => {}
        }
    }
    if !has_graph {
        return Err(error!(Malformed, "the model has no graph; the file may be truncated"));
    }
    Ok(())
}

/// Lists the `TensorProto` that is the root file.
pub(crate) fn bare_tensor(index: &mut Builder<'_>) -> Result<()> {
    let message = Fields::new(index.root, index.limits).into();
    let scanned = tensor::Header::default().scan(&message, index.limits);
    scanned.map_err(|e| e.in_field("TensorProto"))?;
    dense(index, &message, None, Span::default())
}

fn graph<'a>(index: &mut Builder<'a>, mut graph: Fields<'a>, scope: Span) -> Result<()> {
    const NODE: u32 = 1;
    const INITIALIZER: u32 = 5;
    const SPARSE_INITIALIZER: u32 = 15;
    while let (before, Some(field)) = (graph, graph.next().map_err(|e| e.in_field("GraphProto"))?) {
        match field {
            (NODE, Value::Bytes(bytes)) => node(index, graph.nested(bytes)?, scope)?,
            (INITIALIZER, Value::Bytes(bytes)) => {
                let message = graph.nested(bytes)?;
                match plain::initializers(index, before.rest(), scope)? {
                    0 => dense(index, &message.into(), None, scope)?,
                    len => graph.advance(len - (before.rest().len() - graph.rest().len())),
                }
            }
            (SPARSE_INITIALIZER, Value::Bytes(bytes)) => {
                sparse(index, &graph.nested(bytes)?.into(), None, scope)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn training_info<'a>(index: &mut Builder<'a>, mut info: Fields<'a>) -> Result<()> {
    while let Some(field) = info.next()? {
        let (name, bytes): (&[u8], _) = match field {
            (1, Value::Bytes(bytes)) => (b"training_info.initialization", bytes),
            (2, Value::Bytes(bytes)) => (b"training_info.algorithm", bytes),
            _ => continue,
        };
        let scope = index.text(&[name])?;
        graph(index, info.nested(bytes)?, scope)?;
    }
    Ok(())
}

fn function<'a>(index: &mut Builder<'a>, mut function: Fields<'a>) -> Result<()> {
    const NAME: u32 = 1;
    const NODE: u32 = 7;
    const ATTRIBUTE_PROTO: u32 = 11;
    let name = function.last_bytes(NAME).map_err(|e| e.in_field("FunctionProto"))?;
    let owner = Owner { name: name.unwrap_or_default(), is_constant: false };
    let scope = index.text(&[owner.name])?;
    while let Some(field) = function.next()? {
        match field {
            (NODE, Value::Bytes(bytes)) => node(index, function.nested(bytes)?, scope)?,
            (ATTRIBUTE_PROTO, Value::Bytes(bytes)) => {
                attribute(index, function.nested(bytes)?, owner, scope)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The node or function that an attribute belongs to.
#[derive(Clone, Copy)]
struct Owner<'a> {
    /// Of a node, its first output.
    name: &'a [u8],
    is_constant: bool,
}

const ATTRIBUTE: u32 = 5;

/// Most nodes are a few names and nothing else.
#[inline(always)]
fn node<'a>(index: &mut Builder<'a>, node: Fields<'a>, scope: Span) -> Result<()> {
    let mut fields = node;
    fields.skip_short_bytes_1_to_4();
    if fields.rest().is_empty() { Ok(()) } else { rest_of_node(index, node, fields, scope) }
}

/// Most of the others hold no tensor, and cost only this one pass.
#[inline(never)]
fn rest_of_node<'a>(
    index: &mut Builder<'a>,
    node: Fields<'a>,
    mut fields: Fields<'a>,
    scope: Span,
) -> Result<()> {
    while let Some(attribute) =
        fields.next_message(ATTRIBUTE).map_err(|e| e.in_field("NodeProto"))?
    {
        if may_hold_tensors(attribute).map_err(|e| e.in_field("AttributeProto"))? {
            return attributes(index, node, scope);
        }
    }
    Ok(())
}

#[inline(never)]
fn attributes<'a>(index: &mut Builder<'a>, mut node: Fields<'a>, scope: Span) -> Result<()> {
    const OUTPUT: u32 = 2;
    const OP_TYPE: u32 = 4;
    const DOMAIN: u32 = 7;
    let (mut fields, mut output, mut op_type, mut domain) = (node, None, &[][..], &[][..]);
    while let Some(field) = fields.next().map_err(|e| e.in_field("NodeProto"))? {
        match field {
            (OUTPUT, Value::Bytes(name)) => output = output.or(Some(name)),
            (OP_TYPE, Value::Bytes(name)) => op_type = name,
            (DOMAIN, Value::Bytes(name)) => domain = name,
            _ => {}
        }
    }
    let is_constant = op_type == b"Constant" && matches!(domain, b"" | b"ai.onnx");
    let owner = Owner { name: output.unwrap_or_default(), is_constant };
    while let Some(fields) = node.next_message(ATTRIBUTE)? {
        attribute(index, fields, owner, scope)?;
    }
    Ok(())
}

// The fields of `AttributeProto`.
const NAME: u32 = 1;
const T: u32 = 5;
const G: u32 = 6;
const TENSORS: u32 = 10;
const GRAPHS: u32 = 11;
const REF_ATTR_NAME: u32 = 21;
const SPARSE_TENSOR: u32 = 22;
const SPARSE_TENSORS: u32 = 23;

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
    index: &mut Builder<'a>,
    attribute: Fields<'a>,
    owner: Owner<'a>,
    scope: Span,
) -> Result<()> {
    let (mut name, mut is_placeholder, mut has_more) = (&[][..], false, false);
    let (mut fields, mut tensor, mut sparse_tensor) =
        (attribute, Parts::default(), Parts::default());
    while let Some(field) = fields.next().map_err(|e| e.in_field("AttributeProto"))? {
        match field {
            (NAME, Value::Bytes(text)) => name = text,
            (REF_ATTR_NAME, Value::Bytes(text)) => is_placeholder = !text.is_empty(),
            (T, Value::Bytes(part)) => tensor.push(fields.nested(part)?, index.limits)?,
            (SPARSE_TENSOR, Value::Bytes(part)) => {
                sparse_tensor.push(fields.nested(part)?, index.limits)?;
            }
            (G | TENSORS | GRAPHS | SPARSE_TENSORS, _) => has_more = true,
            _ => {}
        }
    }
    if is_placeholder {
        return Ok(());
    }
    if let Some(constant) = Constant::named(name).filter(|_| owner.is_constant) {
        return bare_values(index, attribute, constant, owner.name, scope);
    }
    let name: [&[u8]; 3] = match name {
        b"value" | b"sparse_value" if owner.is_constant => [owner.name, b"", b""],
        _ => [owner.name, b".", name],
    };
    if tensor.is_present() {
        dense(index, &tensor, Some(&name), scope)?;
    }
    if sparse_tensor.is_present() {
        sparse(index, &sparse_tensor, Some(&name), scope)?;
    }
    if has_more { lists_and_graphs(index, attribute, name, scope) } else { Ok(()) }
}

fn lists_and_graphs<'a>(
    index: &mut Builder<'a>,
    mut attribute: Fields<'a>,
    [owner, dot, name]: [&[u8]; 3],
    scope: Span,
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
        let suffix = counter.map(|count| format!("[{}]", core::mem::replace(count, *count + 1)));
        let name = [owner, dot, name, suffix.as_deref().unwrap_or_default().as_bytes()];
        let item = attribute.nested(bytes)?;
        match number {
            TENSORS => dense(index, &item.into(), Some(&name), scope)?,
            SPARSE_TENSORS => sparse(index, &item.into(), Some(&name), scope)?,
            _ => {
                let scope = index.text(&name)?;
                graph(index, item, scope)?;
            }
        }
    }
    Ok(())
}

/// Adds a `TensorProto` under `name`, or else under its own.
#[inline]
fn dense<'a>(
    index: &mut Builder<'a>,
    message: &Parts<'a>,
    name: Option<&[&[u8]]>,
    scope: Span,
) -> Result<()> {
    let mut header = tensor::Header::default();
    let scanned = header.scan(message, index.limits).map_err(|e| e.in_field("TensorProto"));
    note_file(index, &header, message)?;
    let own_name = [header.name];
    let listing = Listing::new(name.unwrap_or(&own_name), header.dtype(), &header.dims);
    index.add_message(listing.in_scope(scope), Form::OnnxTensor, message, scanned)
}

/// Adds a `SparseTensorProto` under `name`, or else under that of its values.
fn sparse<'a>(
    index: &mut Builder<'a>,
    message: &Parts<'a>,
    name: Option<&[&[u8]]>,
    scope: Span,
) -> Result<()> {
    let mut header = sparse::Header::default();
    let [mut values, mut indices] = <[tensor::Header<'_>; 2]>::default();
    let scanned = (header.scan(message, index.limits))
        .and(values.scan(&header.values, index.limits))
        .and(indices.scan(&header.indices, index.limits))
        .map_err(|e| e.in_field("SparseTensorProto"));
    note_file(index, &values, &header.values)?;
    note_file(index, &indices, &header.indices)?;
    let own_name = [values.name];
    let listing = Listing::new(name.unwrap_or(&own_name), values.dtype(), &header.dims);
    index.add_message(listing.in_scope(scope), Form::OnnxSparse, message, scanned)
}

fn bare_values<'a>(
    index: &mut Builder<'a>,
    attribute: Fields<'a>,
    constant: Constant,
    name: &[u8],
    scope: Span,
) -> Result<()> {
    let (dims, scanned) = match constant.scan(attribute) {
        Ok((dims, _)) => (dims, Ok(())),
        Err(error) => (Default::default(), Err(error.in_field("AttributeProto"))),
    };
    let name = [name];
    let listing = Listing::new(&name, constant.dtype, &dims).in_scope(scope);
    index.add_message(listing, Form::OnnxConstant, &attribute.into(), scanned)
}

/// Registers the tensor's external file. A bad location is reported when the tensor is read.
#[inline]
fn note_file(
    index: &mut Builder<'_>,
    header: &tensor::Header<'_>,
    tensor: &Parts<'_>,
) -> Result<()> {
    if header.is_external
        && let Ok(location) = external::location(tensor)
    {
        index.file(location.into())?;
    }
    Ok(())
}
