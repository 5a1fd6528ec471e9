//! A protobuf file without the values of its [leaves](Schema), which is all that opening by range reads.
//!
//! An outline is a valid message of the same type, so every scanner of slices reads it as it is.
//! Only leaves differ: each large one becomes a *stub*, which has all its fields but the values.
//!
//! ```text
//! file      graph 9,000 [ node ][  leaf  8,000 [ dims, name, raw_data ............ ] ][ output ]
//! outline   graph 1,030 [ node ][  leaf     30 [ dims, name ] ][ output ]
//! ```
//!
//! A length is rewritten in as many bytes as it had, so offsets shift at stubs and nowhere else.

use std::ops::Range;

use super::Schema;
use super::ranged::{Content, FieldRange, RangedFields};
use super::writer::{Output, PADDING};
use crate::base::error::{ErrorKind, Result};
use crate::base::limits::Limits;
use crate::io::{Window, no_memory};

/// A shorter message is copied whole: a stub and its entry would take about as much.
pub(crate) const LARGE: u64 = 256;
/// Up to this much of a damaged message is copied, so that scanners judge it as they would in a
/// slice. With more, the damage is an error at once.
const LONGEST_DAMAGED: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Outline {
    pub bytes: Vec<u8>,
    /// In the order of the file.
    pub stubs: Vec<Stub>,
}

pub(crate) struct Stub {
    /// Where it is in the outline. It is never empty.
    pub at: Range<usize>,
    /// Where the whole leaf is in the file.
    pub original: Range<u64>,
    /// What was left out, if it was a single length-delimited field.
    pub values: Option<CutValues>,
}

#[derive(Clone, Copy)]
pub(crate) struct CutValues {
    pub number: u32,
    pub offset: u64,
    pub len: u64,
    /// Whether the last byte can end a varint.
    pub ends_a_varint: bool,
}

impl Outline {
    /// The outline of the message of this `schema` at `range`.
    pub(crate) fn read(
        window: &mut Window<'_>,
        range: Range<u64>,
        schema: &Schema,
        limits: &Limits,
    ) -> Result<Self> {
        let mut outline = Self::default();
        outline.message(window, RangedFields::new(range, limits), schema)?;
        Ok(outline)
    }

    fn message(
        &mut self,
        window: &mut Window<'_>,
        fields: RangedFields,
        of: &Schema,
    ) -> Result<()> {
        match fields.rest() {
            small if small.end - small.start < LARGE => self.copy(window, small),
            _ if of.is_leaf() => self.leaf(window, fields, of),
            _ => self.fields(window, fields, of).map_err(|e| e.in_field(of.name)),
        }
    }

    fn fields(
        &mut self,
        window: &mut Window<'_>,
        mut fields: RangedFields,
        of: &Schema,
    ) -> Result<()> {
        loop {
            let rest = fields.rest();
            let field = match fields.next(window) {
                Ok(Some(field)) => field,
                Ok(None) => return Ok(()),
                Err(error) if is_damage(&error) && rest.end - rest.start <= LONGEST_DAMAGED => {
                    return self.copy(window, rest);
                }
                Err(error) => return Err(error),
            };
            let (Content::Bytes { start, length_bytes }, Some(schema)) =
                (field.content, of.message(field.number))
            else {
                self.copy(window, field.whole)?;
                continue;
            };
            self.copy(window, field.whole.start..start)?;
            let (at, payload) = (self.bytes.len(), start..field.whole.end);
            match fields.nested(payload.clone()) {
                Ok(inner) => self.message(window, inner, schema)?,
                Err(_) if payload.end - start <= LONGEST_DAMAGED => self.copy(window, payload)?,
                Err(too_deep) => return Err(too_deep),
            }
            let len = self.bytes.len() - at;
            rewrite_length(&mut self.bytes[at - length_bytes..at], len as u64);
        }
    }

    fn leaf(
        &mut self,
        window: &mut Window<'_>,
        mut fields: RangedFields,
        of: &Schema,
    ) -> Result<()> {
        let (start, original) = (self.bytes.len(), fields.rest());
        let (mut values, mut is_first) = (None, true);
        loop {
            match fields.next(window) {
                Ok(None) => break,
                Ok(Some(field)) if of.holds_values(field.number) => {
                    values = if is_first { CutValues::of(&field, window)? } else { None };
                    is_first = false;
                }
                Ok(Some(field)) => self.copy(window, field.whole)?,
                // It is this leaf's alone, and shows when the whole message is scanned.
                Err(error) if is_damage(&error) => {
                    (values, is_first) = (None, false);
                    self.bytes.truncate(start);
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        if is_first {
            return Ok(());
        }
        if self.bytes.len() == start {
            // An empty part of a merged message would be dropped.
            self.bytes.bytes_field(PADDING, &[]);
        }
        self.stubs.try_reserve(1).map_err(|_| no_memory(size_of_val(&self.stubs[..]) as u64))?;
        self.stubs.push(Stub { at: start..self.bytes.len(), original, values });
        Ok(())
    }

    fn copy(&mut self, window: &mut Window<'_>, range: Range<u64>) -> Result<()> {
        let (start, len) = (self.bytes.len(), range.end - range.start);
        // Growing by a quarter keeps time linear, and wastes less than doubling would.
        let is_full = (self.bytes.capacity() - start) as u64 <= len;
        let more = usize::try_from(len).map_err(|_| no_memory(len))?;
        if is_full && self.bytes.try_reserve_exact(more.max(start / 4 + 256)).is_err() {
            return Err(no_memory(len));
        }
        self.bytes.resize(start + more, 0);
        window.read(range.start, &mut self.bytes[start..])
    }
}

impl CutValues {
    fn of(field: &FieldRange, window: &mut Window<'_>) -> Result<Option<Self>> {
        let Some(Range { start, end }) = field.payload().filter(|range| !range.is_empty()) else {
            return Ok(None);
        };
        let ends_a_varint = window.at(end - 1, 1)?[0] < 0x80;
        Ok(Some(Self { number: field.number, offset: start, len: end - start, ends_a_varint }))
    }
}

fn is_damage(error: &crate::base::error::Error) -> bool {
    matches!(error.kind(), ErrorKind::Malformed | ErrorKind::Limit(_))
}

/// Writes `len` as a varint that fills `length`. Protobuf allows leading zeros.
fn rewrite_length(length: &mut [u8], len: u64) {
    let last = length.len() - 1;
    for (i, byte) in length.iter_mut().enumerate() {
        *byte = (len >> (7 * i)) as u8 & 0x7f | if i < last { 0x80 } else { 0 };
    }
}
