//! Decodes an `AttrValue`.

use super::last_text;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::catalog::graph::{AttributeValue, Graph, StoredAttribute};
use crate::format::tf::DataType;
use crate::format::tf::schema::{attr_value, dim, list_value, map_entry, name_attr_list, shape};
use crate::proto::{self, Fields, Parts, Value, numbers};

/// The member of `AttrValue`'s oneof that an entry of a map of attributes ends up with.
pub(crate) struct OneofMember<'m> {
    entry: Fields<'m>,
    /// 0 if there is none.
    pub number: u32,
    last: Value<'m>,
    /// Its occurrences below this address were discarded by another member.
    since: usize,
}

impl<'m> OneofMember<'m> {
    #[inline]
    pub(crate) fn of(entry: Fields<'m>) -> Result<Self> {
        use attr_value::*;
        let mut member = Self { entry, number: 0, last: Value::Varint(0), since: 0 };
        Parts::from(entry).for_each(map_entry::VALUE, |mut value| {
            while let (before, Some(field)) = (value.rest(), value.next()?) {
                if let (LIST | S | SHAPE | TENSOR | PLACEHOLDER | FUNC, Value::Bytes(_))
                | (I | B | TYPE, Value::Varint(_))
                | (F, Value::Fixed32(_)) = field
                {
                    if field.0 != member.number {
                        member.since = before.as_ptr().addr();
                    }
                    (member.number, member.last) = field;
                }
            }
            Ok(())
        })?;
        Ok(member)
    }

    /// The parts of a member that is a message.
    pub(crate) fn parts(&self, limits: &Limits) -> Result<Parts<'m>> {
        let mut parts = Parts::default();
        Parts::from(self.entry).for_each(map_entry::VALUE, |value| {
            Parts::from(value).for_each(self.number, |part| {
                let is_discarded = part.rest().as_ptr().addr() <= self.since;
                if is_discarded { Ok(()) } else { parts.push(part, limits) }
            })
        })?;
        Ok(parts)
    }
}

pub(super) fn decode<'g>(
    graph: &'g Graph<'g>,
    attribute: &StoredAttribute<'g>,
    budget: &mut Budget,
) -> Result<AttributeValue<'g>> {
    value(graph, attribute.message, budget).map_err(|e| e.in_field("AttrValue"))
}

fn value<'g>(
    graph: &'g Graph<'g>,
    entry: Fields<'g>,
    budget: &mut Budget,
) -> Result<AttributeValue<'g>> {
    use attr_value::*;
    let member = OneofMember::of(entry)?;
    let parts = || member.parts(graph.catalog().limits());
    Ok(match (member.number, member.last) {
        (S, Value::Bytes(bytes)) => AttributeValue::Bytes(bytes),
        (I, Value::Varint(int)) => AttributeValue::Int(int as i64),
        (F, Value::Fixed32(bytes)) => AttributeValue::Float(f32::from_le_bytes(*bytes)),
        (B, Value::Varint(bits)) => AttributeValue::Bool(bits != 0),
        (TYPE, Value::Varint(number)) => dtype(number),
        (PLACEHOLDER, Value::Bytes(name)) => AttributeValue::Reference(proto::text(name)?),
        (SHAPE, _) => shape(&parts()?, budget)?,
        (TENSOR, _) => graph.tensor_value(parts()?.first()),
        (FUNC, _) => function(&parts()?)?,
        (LIST, _) => list(graph, &parts()?, budget)?,
        _ => AttributeValue::Other,
    })
}

/// A `ListValue`. TensorFlow refuses one that mixes types; here it is a list of all that it holds.
fn list<'g>(
    graph: &'g Graph<'g>,
    list: &Parts<'g>,
    budget: &mut Budget,
) -> Result<AttributeValue<'g>> {
    use list_value::*;
    let (mut ints, mut floats, mut items) = (Vec::new(), Vec::new(), Vec::new());
    for mut part in list.iter() {
        while let Some((number, value)) = part.next()? {
            let item = match (number, value) {
                (S, Value::Bytes(bytes)) => AttributeValue::Bytes(bytes),
                (SHAPE, Value::Bytes(bytes)) => shape(&part.nested(bytes)?.into(), budget)?,
                (TENSOR, Value::Bytes(bytes)) => graph.tensor_value(bytes),
                (FUNC, Value::Bytes(bytes)) => function(&part.nested(bytes)?.into())?,
                _ => {
                    match number {
                        I => numbers::varints(value, |int| budget.push(&mut ints, int as i64)),
                        F => numbers::floats(value, |float| budget.push(&mut floats, float)),
                        B => numbers::varints(value, |bits| {
                            budget.push(&mut items, AttributeValue::Bool(bits != 0))
                        }),
                        TYPE => numbers::varints(value, |n| budget.push(&mut items, dtype(n))),
                        _ => Ok(()),
                    }?;
                    continue;
                }
            };
            budget.push(&mut items, item)?;
        }
    }
    Ok(match (ints.len(), floats.len(), items.len()) {
        (1.., 0, 0) => AttributeValue::Ints(ints),
        (0, 1.., 0) => AttributeValue::Floats(floats),
        _ => {
            let ints = ints.into_iter().map(AttributeValue::Int);
            let mut numbers = ints.chain(floats.into_iter().map(AttributeValue::Float));
            numbers.try_for_each(|number| budget.push(&mut items, number))?;
            AttributeValue::List(items)
        }
    })
}

fn dtype<'g>(number: u64) -> AttributeValue<'g> {
    AttributeValue::DType(DataType(number as i32).dtype())
}

fn shape<'g>(message: &Parts<'g>, budget: &mut Budget) -> Result<AttributeValue<'g>> {
    let (mut sizes, mut is_unknown) = (Vec::new(), false);
    for mut part in message.iter() {
        while let Some(field) = part.next()? {
            match field {
                (shape::UNKNOWN_RANK, Value::Varint(bits)) => is_unknown = bits != 0,
                (shape::DIM, Value::Bytes(bytes)) => {
                    budget.push(&mut sizes, part.nested(bytes)?.last_varint(dim::SIZE)? as i64)?;
                }
                _ => {}
            }
        }
    }
    Ok(AttributeValue::Shape((!is_unknown).then_some(sizes)))
}

fn function<'g>(func: &Parts<'g>) -> Result<AttributeValue<'g>> {
    proto::text(last_text(func, name_attr_list::NAME)?).map(AttributeValue::Function)
}
