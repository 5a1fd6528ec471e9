//! A shortcut for the `TensorProto` that nearly all writers emit: a dtype, a shape of up to four
//! dimensions, and one run of bytes. It keeps everything in registers. Whatever is unusual or
//! wrong makes it give up, and is left to the full scanner.

use super::schema::{self, field::*};
use crate::limits::{Limit, Limits};
use crate::tensor::{DType, Data, Order, Origin, Shape, Tensor};

#[inline(always)]
pub(super) fn decode<'a>(
    message: &'a [u8],
    origin: Origin<'a>,
    limits: &Limits,
) -> Option<Tensor<'a>> {
    const DTYPE_TAG: u8 = (DTYPE << 3) as u8;
    const SHAPE_TAG: u8 = (TENSOR_SHAPE << 3 | 2) as u8;
    const CONTENT_TAG: u8 = (TENSOR_CONTENT << 3 | 2) as u8;
    const FLOATS_TAG: u8 = (FLOAT_VAL << 3 | 2) as u8;
    let [DTYPE_TAG, dtype, SHAPE_TAG, shape_len @ ..0x80, ref rest @ ..] = *message else {
        return None;
    };
    let (shape, rest) = rest.split_at_checked(shape_len.into())?;
    let (shape, dtype) = (self::shape(shape)?, schema::dtype(dtype.into()));
    let (len, payload) = match (rest, dtype) {
        // The bytes of a bool have to be checked.
        (_, DType::Bool) => return None,
        ([CONTENT_TAG, rest @ ..], _) | ([FLOATS_TAG, rest @ ..], DType::F32) => {
            short_varint(rest)?
        }
        _ => return None,
    };
    let is_exact =
        len == payload.len() as u64 && shape.len().checked_mul(dtype.size()? as u64)? == len;
    let is_allowed = limits.get(Limit::Rank) >= 4 && limits.get(Limit::Depth) >= 4;
    let data = Data::Raw(payload, Order::Little);
    (is_exact && is_allowed).then(|| Tensor::new(dtype, shape, data, origin, limits))
}

#[inline(always)]
fn shape(mut rest: &[u8]) -> Option<Shape> {
    const DIM_TAG: u8 = 2 << 3 | 2;
    const SIZE_TAG: u8 = 1 << 3;
    let (mut sizes, mut rank, mut len) = ([0; 4], 0, 1i64);
    for slot in &mut sizes {
        let [DIM_TAG, dim_len, SIZE_TAG, ref value @ ..] = *rest else { break };
        let (size, after) = short_varint(value)?;
        if value.len() - after.len() + 1 != usize::from(dim_len) {
            return None;
        }
        (*slot, rank, len, rest) = (size, rank + 1, len.checked_mul(size as i64)?, after);
    }
    rest.is_empty().then(|| Shape::small(sizes, rank, len as u64))
}

/// A varint of up to five bytes, and what follows it.
#[inline(always)]
fn short_varint(input: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for i in 0..5 {
        let byte = *input.get(i)?;
        value |= u64::from(byte & 0x7f) << (7 * i);
        if byte < 0x80 {
            return Some((value, &input[i + 1..]));
        }
    }
    None
}
