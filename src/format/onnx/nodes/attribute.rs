//! Decodes an `AttributeProto`.

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::catalog::graph::{AttributeValue, Graph, Scope, StoredAttribute};
use crate::format::onnx::schema::attribute::*;
use crate::proto::{Fields, Parts, Value, numbers};

/// The field that holds the value, for each value of the `AttributeType` enum from 1 on.
#[rustfmt::skip]
const FIELD_OF_TYPE: [u32; 14] = [
    F, I, S, T, G, FLOATS, INTS, STRINGS, TENSORS, GRAPHS, SPARSE_TENSOR, SPARSE_TENSORS, TP,
    TYPE_PROTOS,
];

/// The singular fields of an attribute.
#[derive(Default)]
pub(crate) struct AttributeScan<'m> {
    pub name: &'m [u8],
    pub reference: &'m [u8],
    pub tensor: Parts<'m>,
    pub sparse_tensor: Parts<'m>,
    pub graph: Parts<'m>,
    pub has_message_lists: bool,
    float: f32,
    int: i64,
    string: &'m [u8],
    /// The field that `type` names.
    declared: Option<u32>,
    /// The last field that holds a value. The first models had no `type`.
    found: Option<u32>,
}

impl<'m> AttributeScan<'m> {
    #[inline(always)]
    pub(crate) fn of(message: Fields<'m>, limits: &Limits) -> Result<Self> {
        let mut scan = Self::default();
        scan.read(message, limits).map_err(|e| e.in_field("AttributeProto"))?;
        Ok(scan)
    }

    #[inline(always)]
    fn read(&mut self, mut fields: Fields<'m>, limits: &Limits) -> Result<()> {
        while let Some(field) = fields.next()? {
            match field {
                (NAME, Value::Bytes(name)) => self.name = name,
                (REF_ATTR_NAME, Value::Bytes(name)) => self.reference = name,
                (TYPE, Value::Varint(number)) => match (number as u32).checked_sub(1) {
                    None => self.declared = None,
                    // To proto2, a value that the enum lacks is an unknown field.
                    Some(i) => {
                        self.declared = FIELD_OF_TYPE.get(i as usize).copied().or(self.declared);
                    }
                },
                (F, Value::Fixed32(bytes)) => self.float = f32::from_le_bytes(*bytes),
                (I, Value::Varint(int)) => self.int = int as i64,
                (S, Value::Bytes(string)) => self.string = string,
                (T, Value::Bytes(part)) => self.tensor.push(fields.nested(part)?, limits)?,
                (G, Value::Bytes(part)) => self.graph.push(fields.nested(part)?, limits)?,
                (SPARSE_TENSOR, Value::Bytes(part)) => {
                    self.sparse_tensor.push(fields.nested(part)?, limits)?;
                }
                (TENSORS | GRAPHS | SPARSE_TENSORS, Value::Bytes(_)) => {
                    self.has_message_lists = true;
                }
                (FLOATS | INTS | STRINGS | TP | TYPE_PROTOS, Value::Bytes(_))
                | (FLOATS, Value::Fixed32(_))
                | (INTS, Value::Varint(_)) => {}
                _ => continue,
            }
            if FIELD_OF_TYPE.contains(&field.0) {
                self.found = Some(field.0);
            }
        }
        Ok(())
    }

    /// The message of its dense or sparse tensor.
    pub(super) fn single_tensor(&self) -> Option<&'m [u8]> {
        [&self.tensor, &self.sparse_tensor].into_iter().find(|t| t.is_present()).map(Parts::first)
    }
}

pub(super) fn decode<'g>(
    graph: &'g Graph<'g>,
    attribute: &StoredAttribute<'g>,
    budget: &mut Budget,
) -> Result<AttributeValue<'g>> {
    let scan = AttributeScan::of(attribute.message, graph.catalog().limits())?;
    if !scan.reference.is_empty() {
        return Ok(graph.reference_value(scan.reference));
    }
    let subgraph = |i| AttributeValue::Graph(Scope::new(graph, attribute.first_scope + i));
    Ok(match scan.declared.or(scan.found) {
        Some(F) => AttributeValue::Float(scan.float),
        Some(I) => AttributeValue::Int(scan.int),
        Some(S) => AttributeValue::Bytes(scan.string),
        Some(T) if scan.tensor.is_present() => graph.tensor_value(scan.tensor.first()),
        Some(SPARSE_TENSOR) if scan.sparse_tensor.is_present() => {
            graph.tensor_value(scan.sparse_tensor.first())
        }
        Some(G) if scan.graph.is_present() => subgraph(0),
        Some(number @ (FLOATS | INTS)) => number_list(attribute.message, number, budget)
            .map_err(|e| e.in_field("AttributeProto"))?,
        Some(number @ (STRINGS | TENSORS | GRAPHS | SPARSE_TENSORS | TYPE_PROTOS)) => {
            let (mut fields, mut items) = (attribute.message, Vec::new());
            while let Some(bytes) = fields.next_bytes(number)? {
                let item = match number {
                    STRINGS => AttributeValue::Bytes(bytes),
                    GRAPHS => subgraph(u32::from(scan.graph.is_present()) + items.len() as u32),
                    TYPE_PROTOS => AttributeValue::Other,
                    _ => graph.tensor_value(bytes),
                };
                budget.push(&mut items, item)?;
            }
            AttributeValue::List(items)
        }
        _ => AttributeValue::Other,
    })
}

fn number_list<'g>(
    mut fields: Fields<'g>,
    number: u32,
    budget: &mut Budget,
) -> Result<AttributeValue<'g>> {
    let (mut floats, mut ints) = (Vec::new(), Vec::new());
    while let Some((found, value)) = fields.next()? {
        if found == FLOATS && number == FLOATS {
            numbers::floats(value, |float| budget.push(&mut floats, float))?;
        } else if found == INTS && number == INTS {
            numbers::varints(value, |int| budget.push(&mut ints, int as i64))?;
        }
    }
    Ok(if number == FLOATS { AttributeValue::Floats(floats) } else { AttributeValue::Ints(ints) })
}
