//! `TensorProto` to [`Tensor`], by the rules of TensorFlow's C++ code.

use super::plain;
use super::schema::field::*;
use super::schema::{self, dim, dtype_and_shape, resource_handle, shape, variant};
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::proto;
#[cfg(feature = "std")]
use crate::proto::outline::CutValues;
use crate::proto::{Fields, Parts, Value};
#[cfg(feature = "std")]
use crate::tensor::Packing;
use crate::tensor::{
    ByteOrder, Count, DType, Data, Dims, Encoding, Framing, Origin, Shape, Tensor, ValueField,
};

/// Decodes a serialized TensorFlow `TensorProto`, as `tf.io.serialize_tensor` writes it.
///
/// The values stay in `bytes`. Numbers cost nothing until they are read, and nothing is allocated
/// up to rank 5.
///
/// ```
/// // int32, shape [3], and the one value 7, which repeats.
/// let tensor = tensorwire::tf::decode_tensor(b"\x08\x03\x12\x04\x12\x02\x08\x03\x3a\x01\x07")?;
/// assert_eq!(*tensor.values::<i32>()?, [7, 7, 7]);
/// # Ok::<(), tensorwire::Error>(())
/// ```
///
/// # Errors
///
/// If TensorFlow would refuse the message. Damage inside a packed run of varints is found when
/// the values are read.
#[inline(always)]
pub fn decode_tensor(bytes: &[u8]) -> Result<Tensor<'_>> {
    decode_tensor_with(bytes, &const { Limits::new() })
}

/// As [`decode_tensor`], whose errors it has, with other limits than the defaults.
#[inline(always)]
pub fn decode_tensor_with<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Tensor<'a>> {
    match plain::decode(bytes, Origin::bare(bytes), limits) {
        Some(tensor) => Ok(tensor),
        None => Tensor::out_of_line(|| {
            decode_checked(&Fields::new(bytes, limits).into(), Origin::bare(bytes), limits)
        }),
    }
}

/// [`decode`], then [`check_content`].
#[inline]
pub(super) fn decode_checked<'a>(
    message: &Parts<'a>,
    origin: Origin<'a>,
    limits: &Limits,
) -> Result<Tensor<'a>> {
    let decoded = decode(message, origin, limits);
    if let Ok(tensor) = &decoded {
        check_content(tensor, limits)?;
    }
    decoded
}

/// Decodes the message without looking at its values, which is left to [`check_content`].
pub(crate) fn decode<'a>(
    message: &Parts<'a>,
    origin: Origin<'a>,
    limits: &Limits,
) -> Result<Tensor<'a>> {
    let mut header = Header::default();
    header
        .scan(message, limits)
        .and_then(|()| header.into_tensor(message, origin, limits))
        .map_err(|e| origin.locate(e.in_message(message.first(), "TensorProto")))
}

/// Checks what TensorFlow checks of the bytes of `tensor_content`.
#[inline]
pub(crate) fn check_content(tensor: &Tensor<'_>, limits: &Limits) -> Result<()> {
    match tensor.dtype() {
        DType::Bool => check_bools(tensor),
        DType::String => tensor.check_structure(),
        DType::Variant | DType::Resource => check_messages(tensor, limits),
        _ => Ok(()),
    }
}

fn check_bools(tensor: &Tensor<'_>) -> Result<()> {
    let bytes = tensor.raw().map_or(&[][..], |raw| raw.bytes());
    // The fold vectorises; the search runs only to place the error.
    if bytes.iter().fold(0, |all, byte| all | byte) > 1 {
        let bad = &bytes[bytes.iter().take_while(|&&byte| byte <= 1).count()..];
        return Err(tensor.locate(error!(Malformed, "a bool is neither 0 nor 1").at(bad)));
    }
    Ok(())
}

fn check_messages(tensor: &Tensor<'_>, limits: &Limits) -> Result<()> {
    // The scan has checked those in typed fields, which may be followed by a fill of any length.
    if !tensor.is_framed() {
        return Ok(());
    }
    let check = if tensor.dtype() == DType::Variant { check_variant } else { check_resource };
    let mut messages = tensor.strings()?;
    let checked = messages.try_for_each(|message| check(Fields::new(message, limits), limits));
    checked.map_err(|e| tensor.locate(e))
}

/// All that one pass over a `TensorProto` learns.
#[derive(Default)]
pub(crate) struct Header<'a> {
    dtype: i32,
    pub dims: Dims,
    content: &'a [u8],
    float8: &'a [u8],
    values: ValueField<'a>,
}

impl<'a> Header<'a> {
    #[inline(always)]
    pub(crate) fn scan(&mut self, message: &Parts<'a>, limits: &Limits) -> Result<()> {
        for mut fields in message.iter() {
            while let (before, Some(field)) = (fields.rest(), fields.next()?) {
                match field {
                    (DTYPE, Value::Varint(number)) => self.dtype = number as i32,
                    (TENSOR_SHAPE, Value::Bytes(shape)) => {
                        read_shape(fields.nested(shape)?, &mut self.dims, limits)?;
                    }
                    (TENSOR_CONTENT, Value::Bytes(bytes)) => self.content = bytes,
                    (FLOAT8_VAL, Value::Bytes(bytes)) => self.float8 = bytes,
                    (number, _) => {
                        if let Some(encoding) = encoding_of(number) {
                            check_nested(field, &fields, limits)?;
                            self.values.add(field, encoding, before, &mut fields)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub(crate) fn has_dtype(&self) -> bool {
        self.dtype != 0
    }

    pub(crate) fn dtype(&self) -> DType {
        schema::dtype(self.dtype)
    }

    /// How the `values` that a stub lacks are packed, if they need no closer look.
    #[cfg(feature = "std")]
    pub(crate) fn packing(&self, values: CutValues) -> Option<Packing> {
        let (dtype, len) = (self.dtype(), self.dims.checked_count()?);
        let encoding = match values.number {
            // The bytes of a bool have to be checked.
            TENSOR_CONTENT if dtype != DType::Bool => Encoding::Fixed32,
            number if number == typed_field(dtype) => {
                encoding_of(number).unwrap_or(Encoding::Fixed32)
            }
            _ => return None,
        };
        Packing::of_cut(values, encoding, dtype, len, Count::Fill)
    }

    #[inline(always)]
    fn into_tensor(
        mut self,
        message: &Parts<'a>,
        origin: Origin<'a>,
        limits: &Limits,
    ) -> Result<Tensor<'a>> {
        let dtype = known_dtype(self.dtype)?;
        let shape = core::mem::take(&mut self.dims).into_shape()?;
        let data = if shape.len() == 0 || !self.content.is_empty() {
            self.values.select(0, message, encoding_of)?;
            content(self.content, dtype, &shape)?
        } else {
            self.typed(message, dtype, shape.len(), Count::Fill)?
        };
        Ok(Tensor::new(dtype, shape, data, origin, limits))
    }

    /// The data in the dtype's own field.
    #[inline(always)]
    pub(super) fn typed(
        &self,
        message: &Parts<'a>,
        dtype: DType,
        len: u64,
        count: Count,
    ) -> Result<Data<'a>> {
        let number = typed_field(dtype);
        let values = self.values.select(number, message, encoding_of)?;
        match encoding_of(number) {
            Some(encoding) => values.into_data(message, encoding, dtype, len, count),
            // `float8_val` is a singular bytes field, which reads like one packed run.
            None => ValueField::of_run(self.float8).into_data(
                message,
                Encoding::Fixed32,
                dtype,
                len,
                count,
            ),
        }
    }
}

#[inline(always)]
fn content<'a>(bytes: &'a [u8], dtype: DType, shape: &Shape) -> Result<Data<'a>> {
    match dtype.size() {
        _ if shape.len() == 0 => Ok(Data::EMPTY),
        Some(size) => match shape.check_size(dtype, 8 * size as u32, bytes.len() as u64) {
            Ok(()) => Ok(Data::Raw(bytes, ByteOrder::Little)),
            Err(error) => Err(error.in_message(bytes, "TensorProto.tensor_content")),
        },
        None => Ok(Data::Framed(bytes, Framing::LengthsFirst { gap: 0 })),
    }
}

#[inline]
pub(super) fn known_dtype(number: i32) -> Result<DType> {
    match schema::dtype(number) {
        DType::Unknown => Err(unknown_dtype(number)),
        dtype => Ok(dtype),
    }
}

#[cold]
fn unknown_dtype(number: i32) -> Error {
    match number {
        0 => error!(Malformed, "the tensor has no dtype"),
        101..=199 => error!(Malformed, "dtype {number} is a reference type, which no tensor has"),
        _ => error!(Unsupported, "dtype {number} is unknown"),
    }
}

/// Appends the dimensions of a `TensorShapeProto`.
#[inline(always)]
pub(super) fn read_shape(mut shape: Fields<'_>, dims: &mut Dims, limits: &Limits) -> Result<()> {
    while let Some(mut dim) = shape.next_message(shape::DIM)? {
        let mut size = 0;
        while let Some(field) = dim.next()? {
            match field {
                (dim::SIZE, Value::Varint(value)) => size = value,
                (dim::NAME, Value::Bytes(name)) => _ = proto::text(name)?,
                _ => {}
            }
        }
        dims.push(size, limits)?;
    }
    Ok(())
}

#[inline]
pub(crate) fn typed_field(dtype: DType) -> u32 {
    match dtype {
        DType::F32 => FLOAT_VAL,
        DType::F64 => DOUBLE_VAL,
        DType::String => STRING_VAL,
        DType::C64 => SCOMPLEX_VAL,
        DType::I64 => INT64_VAL,
        DType::Bool => BOOL_VAL,
        DType::C128 => DCOMPLEX_VAL,
        DType::F16 | DType::BF16 => HALF_VAL,
        DType::Resource => RESOURCE_HANDLE_VAL,
        DType::Variant => VARIANT_VAL,
        DType::U32 => UINT32_VAL,
        DType::U64 => UINT64_VAL,
        narrow if narrow.is_float() => FLOAT8_VAL,
        _ => INT_VAL,
    }
}

#[inline]
pub(super) fn encoding_of(number: u32) -> Option<Encoding> {
    match number {
        FLOAT_VAL | SCOMPLEX_VAL => Some(Encoding::Fixed32),
        DOUBLE_VAL | DCOMPLEX_VAL => Some(Encoding::Fixed64),
        INT_VAL | INT64_VAL | BOOL_VAL | HALF_VAL | UINT32_VAL | UINT64_VAL => {
            Some(Encoding::Varint)
        }
        STRING_VAL => Some(Encoding::Bytes),
        RESOURCE_HANDLE_VAL | VARIANT_VAL => Some(Encoding::Message),
        _ => None,
    }
}

/// Variants and resources stay opaque, but must be well-formed.
#[inline(always)]
fn check_nested(field: (u32, Value<'_>), parent: &Fields<'_>, limits: &Limits) -> Result<()> {
    match field {
        (VARIANT_VAL, Value::Bytes(variant)) => check_variant(parent.nested(variant)?, limits),
        (RESOURCE_HANDLE_VAL, Value::Bytes(handle)) => {
            check_resource(parent.nested(handle)?, limits)
        }
        _ => Ok(()),
    }
}

#[inline(never)]
fn check_variant(mut variant: Fields<'_>, limits: &Limits) -> Result<()> {
    while let Some(field) = variant.next()? {
        match field {
            (variant::TYPE_NAME, Value::Bytes(name)) => _ = proto::text(name)?,
            (variant::TENSORS, Value::Bytes(tensor)) => {
                let (message, mut header) = (variant.nested(tensor)?.into(), Header::default());
                header.scan(&message, limits)?;
                header.values.select(0, &message, encoding_of)?;
            }
            _ => {}
        }
    }
    Ok(())
}

#[inline(never)]
fn check_resource(mut handle: Fields<'_>, limits: &Limits) -> Result<()> {
    use resource_handle::*;
    while let Some(field) = handle.next()? {
        match field {
            (DEVICE | CONTAINER | NAME | MAYBE_TYPE_NAME, Value::Bytes(text)) => {
                _ = proto::text(text)?
            }
            (DTYPES_AND_SHAPES, Value::Bytes(entry)) => {
                let mut entry = handle.nested(entry)?;
                while let Some(shape) = entry.next_message(dtype_and_shape::SHAPE)? {
                    read_shape(shape, &mut Dims::default(), limits)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
