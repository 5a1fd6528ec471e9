//! A shortcut for initializers in the form that exporters write: a shape, a name and raw bytes.
//!
//! It looks only at the two ends of the message. After a large tensor it reads those from the file
//! instead of the mapping: a page fault takes six times as long, and can make 2 MiB resident.

use super::schema;
use super::schema::field::*;
use super::tensor::{raw_order, read_dims};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::catalog::Lister;
use crate::catalog::index::{Listing, Plan, Run, Scope};
use crate::proto::{BYTES, Fields, VARINT, Value, short_tag, varint};
use crate::tensor::{DType, Dims};

const INITIALIZER_TAG: u8 = short_tag(schema::graph::INITIALIZER, BYTES);
/// A field of this size leads to pages that have not been touched.
const LARGE: usize = 32 << 10;
/// The small tensors between two large ones, such as biases and scales, are fewer than this.
const SMALL_IN_A_ROW: u32 = 24;

/// Lists the plain initializers among the `fields` of a graph, up to the first other field.
/// Returns the bytes that they take.
#[inline(never)]
pub(super) fn initializers(lister: &mut Lister<'_>, fields: &[u8], scope: Scope) -> Result<usize> {
    let (mut head, mut tail, mut reads_left, mut done) = ([0; 512], [0; 512], 0u32, 0);
    loop {
        let field = &fields[done..];
        let head = if reads_left > 0 { lister.peek(field, &mut head) } else { field };
        let mut plain = Plain::default();
        let Some((payload, after)) = plain.scan_head(head, field, lister.limits) else { break };
        let is_large = payload.len() >= LARGE;
        reads_left = if is_large { SMALL_IN_A_ROW } else { reads_left.saturating_sub(1) };
        if !after.is_empty() {
            let tail = if reads_left > 0 { lister.peek(after, &mut tail) } else { after };
            if tail.len() < after.len() || plain.scan_tail(tail).is_none() {
                break;
            }
        }
        if !plain.holds(payload) {
            break;
        }
        let (name, dtype, shape) = (&[plain.name], plain.dtype(), plain.dims.as_slice());
        let values = lister.root.extent_of(payload);
        let listing = Listing { name, scope, dtype, shape, message: values.offset };
        lister.index.add(listing, Plan::Run(Run::elements(values, raw_order(dtype))))?;
        done += plain.field_len;
    }
    Ok(done)
}

/// Whatever is unusual or wrong makes its methods give up, and is left to the full scanner.
#[derive(Default)]
struct Plain<'w> {
    field_len: usize,
    dims: Dims,
    data_type: i32,
    name: &'w [u8],
    payload_number: u32,
}

impl<'w> Plain<'w> {
    /// Scans `head`, which starts as `field` does, up to the payload. Returns the payload and the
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
                (number @ (RAW_DATA | FLOAT_DATA | DOUBLE_DATA), BYTES) => {
                    self.payload_number = number;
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

    /// Whether `payload` is exactly the tensor's elements.
    #[inline(always)]
    fn holds(&self, payload: &[u8]) -> bool {
        let is_own_field = matches!(
            (self.payload_number, self.dtype()),
            (RAW_DATA, _)
                | (FLOAT_DATA, DType::F32 | DType::C64)
                | (DOUBLE_DATA, DType::F64 | DType::C128)
        );
        let bits = self.dims.checked_count().zip(self.dtype().bits());
        let bits = bits.and_then(|(count, bits)| count.checked_mul(bits.into()));
        is_own_field && bits.is_some_and(|bits| bits.div_ceil(8) == payload.len() as u64)
    }
}
