//! `TensorProto` to [`Tensor`].

#[cfg(feature = "std")]
use super::external::External;
use super::schema;
use super::schema::field::*;
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::proto::{Fields, Parts, Value, numbers};
use crate::tensor::{
    ByteOrder, Count, DType, Data, Dims, Encoding, Origin, Shape, Tensor, ValueField,
};

#[cfg(feature = "std")]
use crate::proto::outline::CutValues;
#[cfg(feature = "std")]
use crate::tensor::Packing;

/// Decodes a serialized ONNX `TensorProto`, as in the `.pb` files of ONNX test data.
///
/// The values stay in `bytes`. Numbers cost nothing until they are read, and nothing is allocated
/// up to rank 5.
///
/// ```
/// // dims [2], data type INT8, and two bytes of raw data.
/// let tensor = tensorwire::onnx::decode_tensor(b"\x08\x02\x10\x03\x4a\x02\x01\xff")?;
/// assert_eq!(tensor.view::<i8>()?.as_slice(), Some(&[1, -1][..]));
/// # Ok::<(), tensorwire::Error>(())
/// ```
///
/// # Errors
///
/// If the message is malformed, or its data is external: open that file as a `Model`. Damage
/// inside a packed run of varints, or a wrong count of them, is found when the values are read.
#[inline(always)]
pub fn decode_tensor(bytes: &[u8]) -> Result<Tensor<'_>> {
    decode_tensor_with(bytes, &const { Limits::new() })
}

/// As [`decode_tensor`], whose errors it has, with other limits than the defaults.
#[inline(always)]
pub fn decode_tensor_with<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Tensor<'a>> {
    decode(&Fields::new(bytes, limits).into(), Origin::bare(bytes), limits)
}

#[inline(always)]
pub(crate) fn decode<'a>(
    message: &Parts<'a>,
    mut origin: Origin<'a>,
    limits: &Limits,
) -> Result<Tensor<'a>> {
    let mut header = Header::default();
    let scanned = header.scan(message, limits);
    if origin.name.is_empty() {
        origin.name = header.name;
    }
    let locate = |e: Error| origin.locate(e.in_message(message.first(), "TensorProto"));
    scanned.map_err(locate)?;
    match header.exact_raw_data(message).filter(|_| !header.is_external) {
        Some(raw) => {
            let (dtype, shape) = (header.dtype(), Shape::new(header.dims.as_slice())?);
            Ok(Tensor::new(dtype, shape, Data::Raw(raw, raw_order(dtype)), origin, limits))
        }
        None => Tensor::out_of_line(|| header.into_tensor(message, origin, limits).map_err(locate)),
    }
}

/// All that one pass over a `TensorProto` learns.
#[derive(Default)]
pub(super) struct Header<'a> {
    data_type: i32,
    pub dims: Dims,
    pub name: &'a [u8],
    raw: Option<&'a [u8]>,
    pub is_external: bool,
    is_segment: bool,
    values: ValueField<'a>,
}

impl<'a> Header<'a> {
    #[inline(always)]
    pub(super) fn scan(&mut self, message: &Parts<'a>, limits: &Limits) -> Result<()> {
        for mut fields in message.iter() {
            while let (before, Some(field)) = (fields.rest(), fields.next()?) {
                match field {
                    (DIMS, sizes) => read_dims(sizes, &mut self.dims, limits)?,
                    (DATA_TYPE, Value::Varint(number)) => self.data_type = number as i32,
                    (NAME, Value::Bytes(name)) => self.name = name,
                    (RAW_DATA, Value::Bytes(bytes)) => self.raw = Some(bytes),
                    (SEGMENT, Value::Bytes(_)) => self.is_segment = true,
                    // proto2 skips an enum value that it does not know.
                    (DATA_LOCATION, Value::Varint(location)) if location as u32 <= 1 => {
                        self.is_external = location as u32 == 1;
                    }
                    (number, _) => {
                        if let Some(encoding) = encoding_of(number) {
                            self.values.add(field, encoding, before, &mut fields)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn dtype(&self) -> DType {
        schema::dtype(self.data_type)
    }

    /// Refuses a tensor that cannot be read however its values are stored.
    #[inline(always)]
    pub(super) fn check(&self) -> Result<()> {
        if self.dtype() == DType::Unknown {
            return Err(unknown_dtype(self.data_type));
        }
        if self.is_segment {
            return Err(error!(Unsupported, "only a segment of the tensor is stored"));
        }
        self.dims.element_count().map(drop)
    }

    /// The bits of an element in raw or external data. No typed field counts then.
    #[inline(always)]
    fn raw_bits(&self, message: &Parts<'a>) -> Result<u32> {
        self.values.select(0, message, encoding_of)?;
        self.dtype()
            .bits()
            .ok_or_else(|| error!(Malformed, "strings cannot be raw or external data"))
    }

    /// The raw data, if it is just the elements and nothing is wrong.
    #[inline(always)]
    pub(super) fn exact_raw_data(&self, message: &Parts<'a>) -> Option<&'a [u8]> {
        let raw = self.raw.filter(|_| !self.is_segment)?;
        let bits = self.dims.checked_count()?.checked_mul(self.raw_bits(message).ok()?.into())?;
        (bits.div_ceil(8) == raw.len() as u64).then_some(raw)
    }

    /// Where in its file the data of an external tensor is.
    #[cfg(feature = "std")]
    pub(super) fn external(&self, message: &Parts<'a>) -> Result<External> {
        self.check()?;
        let shape = self.dims.clone().into_shape()?;
        External::parse(message, self.dtype(), self.raw_bits(message)?, &shape)
    }

    /// How the `values` that a stub lacks are packed, if they need no closer look.
    #[cfg(feature = "std")]
    pub(super) fn packing(&self, values: CutValues) -> Option<Packing> {
        self.check().ok().filter(|()| !self.is_external)?;
        packing(self.dtype(), &self.dims, values)
    }

    #[inline(always)]
    fn into_tensor(
        mut self,
        message: &Parts<'a>,
        origin: Origin<'a>,
        limits: &Limits,
    ) -> Result<Tensor<'a>> {
        self.check()?;
        if self.is_external {
            let advice = "open the tensor as a `Model`";
            return Err(error!(Unsupported, "the data is in an external file; {advice}"));
        }
        let (dtype, shape) = (self.dtype(), core::mem::take(&mut self.dims).into_shape()?);
        let data = if let Some(bytes) = self.raw {
            let checked = shape.check_size(dtype, self.raw_bits(message)?, bytes.len() as u64);
            checked.map_err(|e| e.in_message(bytes, "TensorProto.raw_data"))?;
            Data::Raw(bytes, raw_order(dtype))
        } else {
            let (number, encoding) = typed_field(dtype);
            let (entries, count) = typed_entries(dtype, &shape);
            let values = self.values.select(number, message, encoding_of)?;
            values.into_data(message, encoding, dtype, entries, count)?
        };
        Ok(Tensor::new(dtype, shape, data, origin, limits))
    }
}

/// How the one field of `values` is packed, if it has the size that the shape asks for.
#[cfg(feature = "std")]
#[inline(always)]
pub(super) fn packing(dtype: DType, dims: &Dims, values: CutValues) -> Option<Packing> {
    let bits = dims.checked_count()?.checked_mul(dtype.bits()?.into())?;
    if values.number == RAW_DATA {
        return (bits.div_ceil(8) == values.len).then_some(Packing::Elements(raw_order(dtype)));
    }
    let (number, encoding) = typed_field(dtype);
    let (entries, count) = typed_entries(dtype, &dims.clone().into_shape().ok()?);
    Packing::of_cut(values, encoding, dtype, entries, count).filter(|_| values.number == number)
}

/// How the elements lie in `raw_data` and in external data.
#[inline]
pub(super) fn raw_order(dtype: DType) -> ByteOrder {
    if dtype.bits() < Some(8) { ByteOrder::Bits } else { ByteOrder::Little }
}

/// The dtype's own field.
#[inline(always)]
pub(crate) fn typed_field(dtype: DType) -> (u32, Encoding) {
    match dtype {
        DType::F32 | DType::C64 => (FLOAT_DATA, Encoding::Fixed32),
        DType::F64 | DType::C128 => (DOUBLE_DATA, Encoding::Fixed64),
        DType::String => (STRING_DATA, Encoding::Bytes),
        DType::I64 => (INT64_DATA, Encoding::Varint),
        DType::U32 | DType::U64 => (UINT64_DATA, Encoding::Varint),
        _ => (INT32_DATA, Encoding::Varint),
    }
}

/// How many entries that field must have.
#[inline(always)]
fn typed_entries(dtype: DType, shape: &Shape) -> (u64, Count) {
    match dtype.bits() {
        Some(bits @ (2 | 4)) => (shape.byte_len(bits) as u64, Count::ExactBytes),
        // As in onnx, only an entry's low byte says whether it is true.
        _ if dtype == DType::Bool => (shape.len(), Count::ExactBytes),
        _ => (shape.len(), Count::Exact),
    }
}

/// Appends one occurrence of a `dims` field, packed or not.
#[inline(always)]
pub(super) fn read_dims(sizes: Value<'_>, dims: &mut Dims, limits: &Limits) -> Result<()> {
    numbers::varints(sizes, |size| dims.push(size, limits))
}

#[inline]
fn encoding_of(number: u32) -> Option<Encoding> {
    match number {
        FLOAT_DATA => Some(Encoding::Fixed32),
        DOUBLE_DATA => Some(Encoding::Fixed64),
        INT32_DATA | INT64_DATA | UINT64_DATA => Some(Encoding::Varint),
        STRING_DATA => Some(Encoding::Bytes),
        _ => None,
    }
}

#[cold]
fn unknown_dtype(number: i32) -> Error {
    match number {
        0 => error!(Malformed, "the tensor has no data type"),
        _ => error!(Unsupported, "data type {number} is unknown"),
    }
}
