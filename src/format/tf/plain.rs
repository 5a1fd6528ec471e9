//! A shortcut for messages as nearly all writers emit them: fields in order, a shape of up to five
//! dimensions, and nothing unknown. It keeps everything in registers. Whatever is unusual or wrong
//! makes it give up, and is left to the full scanner.

use super::schema;
use super::schema::field::*;
use crate::base::limits::{Limit, Limits};
use crate::proto::{BYTES, VARINT, short_tag, varint};
use crate::tensor::{ByteOrder, DType, Data, Origin, Shape, Tensor};

/// A `TensorProto` whose values are one run of bytes.
#[inline(always)]
pub(super) fn decode<'a>(
    message: &'a [u8],
    origin: Origin<'a>,
    limits: &Limits,
) -> Option<Tensor<'a>> {
    const CONTENT_TAG: u8 = short_tag(TENSOR_CONTENT, BYTES);
    const FLOATS_TAG: u8 = short_tag(FLOAT_VAL, BYTES);
    let (TypeAndShape { dtype, sizes, rank, len }, rest) = TypeAndShape::take(message, limits)?;
    let (stored, payload) = match (rest, dtype) {
        // The bytes of a bool have to be checked.
        (_, DType::Bool) => return None,
        ([CONTENT_TAG, rest @ ..], _) | ([FLOATS_TAG, rest @ ..], DType::F32) => {
            varint::split::<5>(rest)?
        }
        _ => return None,
    };
    if stored != payload.len() as u64 || len.checked_mul(dtype.size()? as u64)? != stored {
        return None;
    }
    let (shape, data) = (Shape::small(sizes, rank, len), Data::Raw(payload, ByteOrder::Little));
    Some(Tensor::new(dtype, shape, data, origin, limits))
}

/// The dtype and the shape, with which a `TensorProto` and a checkpoint's entry both start.
pub(super) struct TypeAndShape {
    pub dtype: DType,
    pub sizes: [u64; Shape::SMALL_RANK],
    pub rank: usize,
    pub len: u64,
}

impl TypeAndShape {
    /// Also returns the rest of the message.
    #[inline(always)]
    pub(super) fn take<'a>(message: &'a [u8], limits: &Limits) -> Option<(Self, &'a [u8])> {
        const DTYPE_TAG: u8 = short_tag(DTYPE, VARINT);
        const SHAPE_TAG: u8 = short_tag(TENSOR_SHAPE, BYTES);
        const DIM_TAG: u8 = short_tag(schema::shape::DIM, BYTES);
        const SIZE_TAG: u8 = short_tag(schema::dim::SIZE, VARINT);
        let [DTYPE_TAG, dtype, SHAPE_TAG, shape_len @ ..0x80, ref rest @ ..] = *message else {
            return None;
        };
        let (mut shape, rest) = rest.split_at_checked(shape_len.into())?;
        let (mut sizes, mut rank, mut len) = ([0; _], 0, 1i64);
        for slot in &mut sizes {
            let [DIM_TAG, dim_len, SIZE_TAG, ref value @ ..] = *shape else { break };
            let (size, after) = varint::split::<5>(value)?;
            if value.len() - after.len() + 1 != usize::from(dim_len) {
                return None;
            }
            (*slot, rank, len, shape) = (size, rank + 1, len.checked_mul(size as i64)?, after);
        }
        let dtype = schema::dtype(dtype.into());
        let is_allowed = limits.get(Limit::Rank) >= rank as u64 && limits.get(Limit::Depth) >= 4;
        (shape.is_empty() && dtype != DType::Unknown && is_allowed)
            .then_some((Self { dtype, sizes, rank, len: len as u64 }, rest))
    }
}
