//! The attributes of a `Constant` node that hold bare values: `value_float`, `value_ints`, ….

use crate::error::{Result, error};
use crate::limits::Limits;
use crate::tensor::{Count, DType, Data, Dims, Encoding, Origin, Tensor, ValueField};
use crate::wire::{Fields, Parts};

/// Where such an attribute keeps its values.
#[derive(Clone, Copy)]
pub(super) struct Constant {
    pub dtype: DType,
    number: u32,
    is_list: bool,
}

const NAME: u32 = 1;

impl Constant {
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        let (dtype, number, is_list) = match name {
            b"value_float" => (DType::F32, 2, false),
            b"value_int" => (DType::I64, 3, false),
            b"value_string" => (DType::String, 4, false),
            b"value_floats" => (DType::F32, 7, true),
            b"value_ints" => (DType::I64, 8, true),
            b"value_strings" => (DType::String, 9, true),
            _ => return None,
        };
        Some(Self { dtype, number, is_list })
    }

    /// The shape and the data. A list has no stated length, so this counts its values.
    pub(super) fn scan<'a>(self, attribute: Fields<'a>) -> Result<(Dims, Data<'a>)> {
        let encoding = match self.dtype {
            DType::F32 => Encoding::Fixed32,
            DType::I64 => Encoding::Varint,
            _ => Encoding::Bytes,
        };
        if !self.is_list {
            return Ok((Dims::default(), self.scalar(attribute, encoding)?));
        }
        let message = attribute.into();
        let values = ValueField::of_field(self.number, encoding, attribute)?;
        let len = values.count(&message, encoding)?;
        let data = values.into_data(&message, encoding, self.dtype, len, Count::Exact)?;
        Ok((Dims::from(&[len][..]), data))
    }

    /// Of a singular field the last occurrence counts. With none, the value is zero or empty.
    fn scalar<'a>(self, mut attribute: Fields<'a>, encoding: Encoding) -> Result<Data<'a>> {
        let mut last = Fields::checked(&[]);
        while let (before, Some((number, value))) = (attribute.rest(), attribute.next()?) {
            if number == self.number && encoding.is_single(value) {
                last = Fields::checked(&before[..before.len() - attribute.rest().len()]);
            }
        }
        let values = ValueField::of_field(self.number, encoding, last)?;
        values.into_data(&last.into(), encoding, self.dtype, 1, Count::Fill)
    }
}

pub(crate) fn decode<'a>(
    message: &Parts<'a>,
    origin: Origin<'a>,
    limits: &Limits,
) -> Result<Tensor<'a>> {
    let attribute = Fields::checked(message.first());
    let constant = attribute.last_bytes(NAME)?.and_then(Constant::named);
    let constant = constant.ok_or_else(|| error!(Malformed, "the attribute holds no constant"))?;
    let (dims, data) = constant.scan(attribute)?;
    Ok(Tensor::new(constant.dtype, dims.into_shape()?, data, origin, limits))
}
