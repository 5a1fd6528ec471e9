//! Finds the features of an Example by protobuf's rules, and reads none of their values.

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::catalog::index::Codec;
use crate::format::tf::map::Map;
use crate::format::tf::schema::example::{self, ITEMS};
use crate::format::tf::schema::map_entry::{KEY, VALUE};
use crate::format::tf::serving::lookup::read_entry;
use crate::proto::{self, Fields, Parts, Value};
use crate::tensor::{Count, DType, Encoding, Origin, Shape, Tensor, ValueField};

/// Of a [`List`] whose values have been counted.
pub(crate) const LIST: Codec = Codec::of(|coded| {
    let list = List { dtype: coded.dtype, message: coded.message.clone() };
    list.tensor(Some(coded.shape.clone()), coded.origin, coded.limits)
});

/// A `BytesList`, a `FloatList` or an `Int64List`.
pub(crate) struct List<'a> {
    pub dtype: DType,
    pub message: Parts<'a>,
}

/// The dtype of the list that is this field of a `Feature`.
#[inline]
pub(super) fn dtype_of(number: u32) -> Option<DType> {
    match number {
        example::BYTES_LIST => Some(DType::String),
        example::FLOAT_LIST => Some(DType::F32),
        example::INT64_LIST => Some(DType::I64),
        _ => None,
    }
}

impl<'a> List<'a> {
    /// The list of a `Feature`, if it has one. A list of another type replaces an earlier one.
    fn of(feature: &Parts<'a>, limits: &Limits) -> Result<Option<Self>> {
        let mut found: Option<Self> = None;
        for mut fields in feature.iter() {
            while let Some((number, value)) = fields.next()? {
                let (Some(dtype), Value::Bytes(part)) = (dtype_of(number), value) else { continue };
                match &mut found {
                    Some(list) if list.dtype == dtype => {
                        list.message.push(fields.nested(part)?, limits)?
                    }
                    _ => found = Some(Self { dtype, message: fields.nested(part)?.into() }),
                }
            }
        }
        Ok(found)
    }

    /// Its values as a tensor of one axis. They are counted unless that `shape` is known already.
    pub(crate) fn tensor(
        &self,
        shape: Option<Shape>,
        origin: Origin<'a>,
        limits: &Limits,
    ) -> Result<Tensor<'a>> {
        let encoding = match self.dtype {
            DType::F32 => Encoding::Fixed32,
            DType::I64 => Encoding::Varint,
            _ => Encoding::Bytes,
        };
        let values = ValueField::of_parts(ITEMS, encoding, &self.message)?;
        let shape = match shape {
            Some(shape) => shape,
            None => Shape::new(&[values.count(&self.message, encoding)?])?,
        };
        let data =
            values.into_data(&self.message, encoding, self.dtype, shape.len(), Count::Exact)?;
        Ok(Tensor::new(self.dtype, shape, data, origin, limits))
    }
}

/// Visits each feature that has a list, by name.
pub(crate) fn features<'a>(
    message: &Parts<'a>,
    limits: &Limits,
    mut visit: impl FnMut(&'a str, List<'a>) -> Result<()>,
) -> Result<()> {
    for_each_entry(message, example::FEATURES, limits, |name, feature| {
        List::of(&feature, limits)?.map_or(Ok(()), |list| visit(name, list))
    })
}

/// Visits the steps of each of a SequenceExample's lists, by name.
pub(crate) fn feature_lists<'a>(
    message: &Parts<'a>,
    limits: &Limits,
    mut visit: impl FnMut(&'a str, Vec<List<'a>>) -> Result<()>,
) -> Result<()> {
    for_each_entry(message, example::FEATURE_LISTS, limits, |name, list| {
        let (mut steps, mut budget) = (Vec::<List<'a>>::new(), Budget::new(limits));
        list.for_each(ITEMS, |step| {
            let empty = || List {
                dtype: DType::Unknown,
                message: Fields::checked(&step.rest()[..0]).into(),
            };
            budget.push(&mut steps, List::of(&step.into(), limits)?.unwrap_or_else(empty))
        })?;
        // A step with no list takes the type of the others.
        let dtype = steps.iter().map(|step| step.dtype).find(|&dtype| dtype != DType::Unknown);
        for step in steps.iter_mut().filter(|step| step.dtype == DType::Unknown) {
            step.dtype = dtype.unwrap_or(DType::F32);
        }
        visit(name, steps)
    })
}

/// Visits the map that is the only field of field `number`.
fn for_each_entry<'a>(
    message: &Parts<'a>,
    number: u32,
    limits: &Limits,
    mut visit: impl FnMut(&'a str, Parts<'a>) -> Result<()>,
) -> Result<()> {
    let (mut map, mut budget) = (Map::default(), Budget::new(limits));
    let inserted = message.for_each(number, |holder| {
        Parts::from(holder).for_each(ITEMS, |entry| map.insert(entry, &mut budget))
    });
    let visited = inserted.and_then(|()| {
        map.drain().try_for_each(|(_, entry)| {
            let (name, value) = read_entry(entry, limits)?;
            visit(proto::text(name)?, value)
        })
    });
    visited.map_err(|error| error.in_field("Example"))
}

/// Whether a message has an Example's fields, and no others, down to its lists.
pub(crate) fn is_example(message: Fields<'_>) -> bool {
    fn all<'a>(mut message: Fields<'a>, mut holds: impl FnMut(u32, Fields<'a>) -> bool) -> bool {
        loop {
            match message.next() {
                Ok(None) => return true,
                Ok(Some((number, Value::Bytes(bytes))))
                    if holds(number, Fields::checked(bytes)) => {}
                _ => return false,
            }
        }
    }
    let is_feature = |feature| all(feature, |number, _| dtype_of(number).is_some());
    let is_list = |list| all(list, |number, step| number == ITEMS && is_feature(step));
    all(message, |outer, holder| {
        matches!(outer, example::FEATURES | example::FEATURE_LISTS)
            && all(holder, |number, entry| {
                let is_value = |value| {
                    if outer == example::FEATURES { is_feature(value) } else { is_list(value) }
                };
                number == ITEMS
                    && entry.last_bytes(VALUE).is_ok_and(|value| value.is_some())
                    && all(entry, |number, part| number == KEY || number == VALUE && is_value(part))
            })
    })
}
