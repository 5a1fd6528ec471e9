//! `BundleEntryProto`: what the index of a V2 checkpoint says about one tensor.

use crate::base::error::Result;
use crate::base::limits::{Limit, Limits};
use crate::format::tf::plain::TypeAndShape;
use crate::format::tf::schema::bundle_entry::*;
use crate::format::tf::tensor::{known_dtype, read_shape};
use crate::proto::{FIXED32, Fields, VARINT, Value, short_tag, varint};
use crate::tensor::Dims;

#[derive(Default)]
pub(crate) struct BundleEntry {
    pub dtype: i32,
    pub dims: Dims,
    pub place: Place,
    pub slices: u64,
}

/// Where an entry says that its bytes are.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub shard: i32,
    pub offset: u64,
    pub size: u64,
    pub checksum: u32,
}

impl BundleEntry {
    pub(crate) fn scan(&mut self, mut fields: Fields<'_>, limits: &Limits) -> Result<()> {
        while let Some(field) = fields.next()? {
            match field {
                (DTYPE, Value::Varint(dtype)) => self.dtype = dtype as i32,
                (SHAPE, Value::Bytes(shape)) => {
                    read_shape(fields.nested(shape)?, &mut self.dims, limits)?;
                }
                (SHARD_ID, Value::Varint(shard)) => self.place.shard = shard as i32,
                (OFFSET, Value::Varint(offset)) => self.place.offset = offset,
                (SIZE, Value::Varint(size)) => self.place.size = size,
                (CRC32C, Value::Fixed32(sum)) => self.place.checksum = u32::from_le_bytes(*sum),
                (SLICES, Value::Bytes(_)) => self.slices += 1,
                _ => {}
            }
        }
        known_dtype(self.dtype)?;
        self.dims.element_count()?;
        limits.check(Limit::Slices, self.slices, "the variable's slices")
    }
}

/// The [shortcut](crate::tf::plain) for an entry without slices. Its place is never negative.
#[inline(always)]
pub(super) fn plain(message: &[u8], limits: &Limits) -> Option<(TypeAndShape, Place)> {
    const CRC32C_TAG: u8 = short_tag(CRC32C, FIXED32);
    let (description, rest) = TypeAndShape::take(message, limits)?;
    let (shard, rest) = optional(SHARD_ID, rest)?;
    let (offset, rest) = optional(OFFSET, rest)?;
    let (size, &[CRC32C_TAG, a, b, c, d]) = optional(SIZE, rest)? else { return None };
    let checksum = u32::from_le_bytes([a, b, c, d]);
    Some((description, Place { shard: shard as i32, offset, size, checksum }))
}

/// The varint field at the front of `input`, which is left out if it is zero, and what follows.
#[inline(always)]
fn optional(number: u32, input: &[u8]) -> Option<(u64, &[u8])> {
    match input {
        [tag, rest @ ..] if *tag == short_tag(number, VARINT) => varint::split::<6>(rest),
        _ => Some((0, input)),
    }
}
