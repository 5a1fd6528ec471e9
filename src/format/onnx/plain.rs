//! A shortcut for initializers in the form that exporters write: a shape, a name and one field of
//! values.
//!
//! It looks only at the two ends of the message. After a large tensor it reads those from the file
//! instead of the mapping: a page fault takes six times as long, and can make 2 MiB resident.

use std::ops::Range;

use super::schema;
use super::schema::field::*;
use super::tensor::{packing, read_dims};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::catalog::Lister;
use crate::catalog::index::{Checksum, Listing, Plan, Run, Scope};
use crate::proto::outline::CutValues;
use crate::proto::{BYTES, Fields, VARINT, Value, short_tag, varint};
use crate::tensor::{DType, Dims};

const INITIALIZER_TAG: u8 = short_tag(schema::graph::INITIALIZER, BYTES);
/// A field of this size leads to pages that have not been touched.
const LARGE: usize = 32 << 10;
/// All but a very long name is in so many bytes before the values.
const HEAD: usize = 256;
/// The small tensors between two large ones, such as biases and scales, are fewer than this.
const SMALL_IN_A_ROW: u32 = 24;

/// Lists the plain initializers among the `fields` of a graph, up to the first other field.
/// Returns the bytes that they take.
#[inline(never)]
pub(super) fn initializers(lister: &mut Lister<'_>, fields: &[u8], scope: Scope) -> Result<usize> {
    let (mut first, mut second) = (Peeked::EMPTY, Peeked::EMPTY);
    let (mut at_head, mut at_tail, mut reads_left, mut done) = (&mut first, &mut second, 0u32, 0);
    loop {
        let field = &fields[done..];
        let head = if reads_left > 0 { at_head.read(lister, field, HEAD) } else { field };
        let mut plain = Plain::default();
        let Some((values, after)) = plain.scan_head(head, field, lister.limits) else { break };
        let values_end = plain.field_len - after.len();
        reads_left =
            if values.len() >= LARGE { SMALL_IN_A_ROW } else { reads_left.saturating_sub(1) };
        let is_tail_apart = !after.is_empty() && reads_left > 0 && head.len() < plain.field_len;
        let tail = match head.get(values_end..plain.field_len) {
            _ if is_tail_apart => at_tail.read(lister, &field[values_end..], after.len()),
            tail => tail.unwrap_or(after),
        };
        let ends_a_varint =
            plain.is_varints() && head.get(values_end - 1).is_some_and(|&it| it < 0x80);
        let extent = lister.root.extent_of(values);
        let (number, offset, len) = (plain.values_number, extent.offset, extent.len);
        let (Some(()), Some(packing)) = (
            tail.get(..after.len()).and_then(|tail| plain.scan_tail(tail)),
            packing(plain.dtype(), &plain.dims, CutValues { number, offset, len, ends_a_varint }),
        ) else {
            break;
        };
        let (name, dtype, shape) = (&[plain.name], plain.dtype(), plain.dims.as_slice());
        let listing = Listing { name, scope, dtype, shape, message: offset };
        lister.index.add(listing, Plan::Run(Run::new(extent, packing, Checksum::None)))?;
        done += plain.field_len;
        // What was read for this tensor's end also has the start of the next.
        if is_tail_apart {
            (at_head, at_tail) = (at_tail, at_head);
        }
    }
    Ok(done)
}

/// A copy of some bytes of the root file, which was read without touching the mapping.
struct Peeked {
    bytes: [u8; 2 << 10],
    /// Where they are in the file.
    range: Range<u64>,
}

impl Peeked {
    const EMPTY: Self = Self { bytes: [0; _], range: 0..0 };

    /// The start of `wanted`. It reads again unless it has `least` bytes of that.
    fn read<'w>(&'w mut self, lister: &Lister<'_>, wanted: &'w [u8], least: usize) -> &'w [u8] {
        let offset = lister.root.offset_of(wanted);
        if offset < self.range.start || offset + least.min(wanted.len()) as u64 > self.range.end {
            let len = wanted.len().min(self.bytes.len());
            let is_read =
                lister.mapped.is_some_and(|file| file.peek(&mut self.bytes[..len], offset));
            self.range = offset..offset + if is_read { len as u64 } else { 0 };
        }
        match &self.bytes
            [(offset - self.range.start) as usize..(self.range.end - self.range.start) as usize]
        {
            [] => wanted,
            bytes => bytes,
        }
    }
}

/// Whatever is unusual or wrong makes its methods give up, and is left to the full scanner.
#[derive(Default)]
struct Plain<'w> {
    field_len: usize,
    dims: Dims,
    data_type: i32,
    name: &'w [u8],
    values_number: u32,
}

impl<'w> Plain<'w> {
    /// Scans `head`, which starts as `field` does, up to the values. Returns the values and the
    /// rest of the message, both in `field`.
    #[inline(always)]
    fn scan_head<'a>(
        &mut self,
        head: &'w [u8],
        field: &'a [u8],
        limits: &Limits,
    ) -> Option<(&'a [u8], &'a [u8])> {
        let mut rest = head.strip_prefix(&[INITIALIZER_TAG])?;
        let len = usize::try_from(varint::take_short(&mut rest).ok()?).ok()?;
        self.field_len = (head.len() - rest.len()).checked_add(len)?;
        let head = &head[..head.len().min(self.field_len)];
        rest = &rest[..rest.len().min(len)];
        loop {
            let tag = u32::from(*rest.split_off_first()?);
            match (tag >> 3, tag & 7) {
                (DIMS, VARINT) => self.dims.push(varint::take(&mut rest).ok()?, limits).ok()?,
                (DIMS, BYTES) => {
                    let sizes = Value::Bytes(varint::take_delimited(&mut rest).ok()?);
                    read_dims(sizes, &mut self.dims, limits).ok()?;
                }
                (DATA_TYPE, VARINT) => self.data_type = varint::take(&mut rest).ok()? as i32,
                (NAME, BYTES) => self.name = varint::take_delimited(&mut rest).ok()?,
                (
                    number @ (RAW_DATA | FLOAT_DATA | DOUBLE_DATA | INT32_DATA | INT64_DATA),
                    BYTES,
                ) => {
                    self.values_number = number;
                    let len = usize::try_from(varint::take_short(&mut rest).ok()?).ok()?;
                    let start = head.len() - rest.len();
                    return field.get(start..self.field_len)?.split_at_checked(len);
                }
                _ => return None,
            }
        }
    }

    fn scan_tail(&mut self, tail: &'w [u8]) -> Option<()> {
        let mut fields = Fields::checked(tail);
        while let Some(field) = fields.next().ok()? {
            match field {
                (NAME, Value::Bytes(name)) => self.name = name,
                (DOC_STRING | METADATA_PROPS, Value::Bytes(_)) => {}
                (DATA_LOCATION, Value::Varint(0)) => {}
                _ => return None,
            }
        }
        Some(())
    }

    #[inline(always)]
    fn dtype(&self) -> DType {
        schema::dtype(self.data_type)
    }

    #[inline(always)]
    fn is_varints(&self) -> bool {
        matches!(self.values_number, INT32_DATA | INT64_DATA)
    }
}
