//! Attributes that hold bare values: a `Constant`'s `value_floats`, an ML model's `coefficients`.

use super::schema::{attribute, attribute_type};
use crate::base::error::Result;
use crate::catalog::index::Codec;
use crate::proto::{Fields, Value};
use crate::tensor::{Count, DType, Data, Dims, Encoding, Tensor, ValueField};

pub(super) const CODEC: Codec = Codec::of(|coded| {
    let values = BareValues { dtype: coded.dtype, is_list: !coded.shape.dims().is_empty() };
    let (dims, data) = values.scan(Fields::checked(coded.message.first()))?;
    Ok(Tensor::new(coded.dtype, dims.into_shape()?, data, coded.origin, coded.limits))
});

/// What such an attribute holds.
#[derive(Clone, Copy)]
pub(super) struct BareValues {
    pub dtype: DType,
    is_list: bool,
}

impl BareValues {
    /// Those of a `Constant` node's attribute with this name.
    pub(super) fn of_constant(name: &[u8]) -> Option<Self> {
        let (dtype, is_list) = match name {
            b"value_float" => (DType::F32, false),
            b"value_int" => (DType::I64, false),
            b"value_string" => (DType::String, false),
            b"value_floats" => (DType::F32, true),
            b"value_ints" => (DType::I64, true),
            b"value_strings" => (DType::String, true),
            _ => return None,
        };
        Some(Self { dtype, is_list })
    }

    /// Those of an attribute that is a list of floats, ints or strings. Early ones have no type.
    pub(super) fn of_list(mut attribute: Fields<'_>) -> Result<Option<Self>> {
        let (mut stated, mut stored) = (0, 0);
        while let Some(field) = attribute.next()? {
            match field {
                (attribute::TYPE, Value::Varint(number)) => stated = number as u32,
                (attribute::FLOATS, _) => stored = attribute_type::FLOATS,
                (attribute::INTS, _) => stored = attribute_type::INTS,
                (attribute::STRINGS, _) => stored = attribute_type::STRINGS,
                _ => {}
            }
        }
        let dtype = match if stated == 0 { stored } else { stated } {
            attribute_type::FLOATS => DType::F32,
            attribute_type::INTS => DType::I64,
            attribute_type::STRINGS => DType::String,
            _ => return Ok(None),
        };
        Ok(Some(Self { dtype, is_list: true }))
    }

    fn field(self) -> (u32, Encoding) {
        let (single, list, encoding) = match self.dtype {
            DType::F32 => (attribute::F, attribute::FLOATS, Encoding::Fixed32),
            DType::I64 => (attribute::I, attribute::INTS, Encoding::Varint),
            _ => (attribute::S, attribute::STRINGS, Encoding::Bytes),
        };
        (if self.is_list { list } else { single }, encoding)
    }

    /// The shape and the data. A list has no stated length, so this counts its values.
    pub(super) fn scan<'a>(self, attribute: Fields<'a>) -> Result<(Dims, Data<'a>)> {
        let (number, encoding) = self.field();
        if !self.is_list {
            return Ok((Dims::default(), self.scalar(attribute)?));
        }
        let message = attribute.into();
        let values = ValueField::of_parts(number, encoding, &message)?;
        let len = values.count(&message, encoding)?;
        let data = values.into_data(&message, encoding, self.dtype, len, Count::Exact)?;
        Ok((Dims::from(&[len][..]), data))
    }

    /// Of a singular field the last occurrence counts. With none, the value is zero or empty.
    fn scalar<'a>(self, mut attribute: Fields<'a>) -> Result<Data<'a>> {
        let (number, encoding) = self.field();
        let mut last = Fields::checked(&[]);
        while let (before, Some((found, value))) = (attribute.rest(), attribute.next()?) {
            if found == number && encoding.is_single(value) {
                last = Fields::checked(&before[..before.len() - attribute.rest().len()]);
            }
        }
        let values = ValueField::of_parts(number, encoding, &last.into())?;
        values.into_data(&last.into(), encoding, self.dtype, 1, Count::Fill)
    }
}
