//! An input or output, and the rules for where its values are.

use super::schema::{self, tensor};
use crate::base::error::{Excerpt, Result, error};
use crate::base::limits::Limits;
use crate::format::inference::typed::{count_values, miscount};
use crate::proto::map_entry::KEY;
use crate::proto::{self, Fields, Parts, Value, numbers};
use crate::tensor::{ByteOrder, Count, DType, Data, Dims, Framing, Shape, ValueField};

/// All that one pass over an `InferInputTensor` or an `InferOutputTensor` learns.
#[derive(Default)]
pub(super) struct Header<'a> {
    pub name: &'a [u8],
    datatype: &'a [u8],
    pub dims: Dims,
    pub contents: Parts<'a>,
    pub is_in_shared_memory: bool,
}

impl<'a> Header<'a> {
    pub(super) fn scan(mut message: Fields<'a>, limits: &Limits) -> Result<Self> {
        let mut header = Self::default();
        while let Some(field) = message.next()? {
            match field {
                (tensor::NAME, Value::Bytes(name)) => header.name = name,
                (tensor::DATATYPE, Value::Bytes(datatype)) => header.datatype = datatype,
                (tensor::SHAPE, sizes) => {
                    numbers::varints(sizes, |size| header.dims.push(size, limits))?;
                }
                (tensor::PARAMETERS, Value::Bytes(entry)) => {
                    let key = message.nested(entry)?.last_bytes(KEY)?;
                    header.is_in_shared_memory |= key == Some(schema::SHARED_MEMORY.as_bytes());
                }
                (tensor::CONTENTS, Value::Bytes(part)) => {
                    header.contents.push(message.nested(part)?, limits)?;
                }
                _ => {}
            }
        }
        Ok(header)
    }

    pub(super) fn dtype(&self) -> DType {
        schema::dtype(self.datatype)
    }

    /// The shape, if the values can be read: from raw contents of `raw_len` bytes, or else from
    /// typed ones.
    pub(super) fn check(&self, raw_len: Option<u64>) -> Result<Shape> {
        let (dtype, datatype) = (self.dtype(), proto::text(self.datatype)?);
        proto::text(self.name)?;
        if self.is_in_shared_memory {
            return Err(error!(Unsupported, "the values are in shared memory, not in the message"));
        }
        if dtype == DType::Unknown {
            return Err(error!(Malformed, "the datatype \"{}\" is unknown", Excerpt(datatype)));
        }
        let shape = self.dims.clone().into_shape()?;
        let own = if raw_len.is_some() { 0 } else { schema::contents_field(dtype) };
        let (typed, len) =
            (count_values(&self.contents, own, schema::encoding_of, dtype)?, shape.len());
        match (raw_len, dtype.bits()) {
            (Some(stored), Some(bits)) => shape.check_size(dtype, bits.max(8), stored),
            (Some(stored), None) if stored / 4 < len => {
                Err(error!(Malformed, "{stored} bytes cannot hold {len} strings"))
            }
            (None, _) if typed != len => Err(miscount(shape.dims(), len, typed)),
            _ => Ok(()),
        }
        .map(|()| shape)
    }
}

/// The values in typed contents that have been [checked](Header::check).
pub(super) fn typed<'a>(contents: &Parts<'a>, dtype: DType, shape: &Shape) -> Result<Data<'a>> {
    let field = schema::contents_field(dtype);
    let Some(encoding) = schema::encoding_of(field) else { return Ok(Data::EMPTY) };
    let values = ValueField::of_parts(field, encoding, contents)?;
    values.into_data(contents, encoding, dtype, shape.len(), Count::Exact)
}

/// Likewise in raw contents. The lengths of strings are not checked yet.
pub(super) fn raw(bytes: &[u8], dtype: DType) -> Data<'_> {
    match dtype.size() {
        Some(_) => Data::Raw(bytes, ByteOrder::Little),
        None => Data::Framed(bytes, Framing::FourByteLengths),
    }
}

/// Hands out the raw contents, which go with the tensors by position.
pub(super) struct RawContents<I> {
    contents: I,
    /// Triton's clients send none for a tensor in shared memory, and its server an empty one.
    skips_shared: bool,
}

impl<I: ExactSizeIterator> RawContents<I> {
    /// For so many `tensors`, of which `shared` are in shared memory.
    pub(super) fn new(contents: I, tensors: usize, shared: usize) -> Result<Self> {
        match contents.len() {
            len if [0, tensors, tensors - shared].contains(&len) => {
                Ok(Self { contents, skips_shared: len != tensors })
            }
            len => Err(error!(Malformed, "there are {tensors} tensors, but {len} raw contents")),
        }
    }

    /// Those of the next tensor, unless it has typed contents or none.
    pub(super) fn take(&mut self, header: &Header<'_>) -> Option<I::Item> {
        if self.skips_shared && header.is_in_shared_memory { None } else { self.contents.next() }
    }
}
