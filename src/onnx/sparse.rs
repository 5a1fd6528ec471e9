//! `SparseTensorProto` to [`Tensor`].

use super::tensor::{self, Fetch, read_dims};
use crate::error::Result;
use crate::limits::Limits;
use crate::tensor::{DType, Data, Dims, Origin, Tensor};
use crate::wire::{Parts, Value};

#[derive(Default)]
pub(super) struct Header<'a> {
    pub values: Parts<'a>,
    pub indices: Parts<'a>,
    pub dims: Dims,
}

impl<'a> Header<'a> {
    pub(super) fn scan(&mut self, message: &Parts<'a>, limits: &Limits) -> Result<()> {
        const VALUES: u32 = 1;
        const INDICES: u32 = 2;
        const DIMS: u32 = 3;
        for mut fields in message.iter() {
            while let Some(field) = fields.next()? {
                match field {
                    (VALUES, Value::Bytes(part)) => {
                        self.values.push(fields.nested(part)?, limits)?
                    }
                    (INDICES, Value::Bytes(part)) => {
                        self.indices.push(fields.nested(part)?, limits)?;
                    }
                    (DIMS, sizes) => read_dims(sizes, &mut self.dims, limits)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// Decodes the message without reading the indices.
pub(crate) fn decode<'a>(
    message: &Parts<'a>,
    origin: Origin<'a>,
    limits: &Limits,
    fetch: &mut Fetch<'_, 'a>,
) -> Result<Tensor<'a>> {
    let mut decode = || {
        let mut header = Header::default();
        header.scan(message, limits)?;
        let values = tensor::decode(&header.values, origin, limits, fetch)?;
        let indices = if header.indices.is_present() {
            tensor::decode(&header.indices, origin, limits, fetch)?
        } else {
            Tensor::new(DType::I64, Dims::from(&[0][..]).into_shape()?, Data::EMPTY, origin, limits)
        };
        Tensor::sparse_unchecked(values, indices, header.dims.into_shape()?)
    };
    decode().map_err(|e| origin.locate(e.in_message(message.first(), "SparseTensorProto")))
}
