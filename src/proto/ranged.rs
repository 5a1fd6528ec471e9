//! Scans the fields of a message through a [`Window`], stepping over their payloads unread.

use std::ops::Range;

use super::fields::{BYTES, GROUP_END, GROUP_START, too_deep, unclosed_group};
use super::{Fields, Value, varint};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::io::Window;

/// Enough for a tag and any value that is not a payload.
const LONGEST_HEAD: usize = 15;

/// Where a field is.
#[derive(Clone)]
pub(crate) struct FieldRange {
    pub number: u32,
    /// All of it, from the tag on.
    pub whole: Range<u64>,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub(crate) enum Content {
    Varint(u64),
    /// A payload from `start` to the end of the field, after a length of `length_bytes`.
    Bytes {
        start: u64,
        length_bytes: usize,
    },
    Other,
}

impl FieldRange {
    pub(crate) fn payload(&self) -> Option<Range<u64>> {
        match self.content {
            Content::Bytes { start, .. } => Some(start..self.whole.end),
            Content::Varint(_) | Content::Other => None,
        }
    }
}

/// What [`Fields`] is for a slice, with the same rules and errors.
#[derive(Clone)]
pub(crate) struct RangedFields {
    rest: Range<u64>,
    depth: u32,
}

impl RangedFields {
    /// Scans a root message.
    pub(crate) fn new(message: Range<u64>, limits: &Limits) -> Self {
        Self { rest: message, depth: limits.depth() }
    }

    /// Scans a message that is a field of this one.
    pub(crate) fn nested(&self, message: Range<u64>) -> Result<Self> {
        match self.depth.checked_sub(1) {
            Some(depth) => Ok(Self { rest: message, depth }),
            None => Err(too_deep(&[]).at_offset(message.start)),
        }
    }

    /// The bytes not yet scanned. After an error they start at the field that caused it.
    pub(crate) fn rest(&self) -> Range<u64> {
        self.rest.clone()
    }

    #[inline]
    pub(crate) fn next(&mut self, window: &mut Window<'_>) -> Result<Option<FieldRange>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let (start, left) = (self.rest.start, self.rest.end - self.rest.start);
        let head = self.head(window)?;
        let locate = |error: crate::base::error::Error| error.within_from(head, start);
        let offset_of = |rest: &[u8]| start + (head.len() - rest.len()) as u64;
        let mut rest = head;
        let tag = varint::take_short(&mut rest).map_err(locate)? as u32;
        let number = tag >> 3;
        let (end, content) = match tag & 7 {
            BYTES if number != 0 => {
                let length = rest;
                let len = varint::take_short(&mut rest).map_err(locate)?;
                let (payload, length_bytes) = (offset_of(rest), length.len() - rest.len());
                let left = left - (payload - start);
                if len > left {
                    return Err(locate(varint::past_the_end(len, left, length)));
                }
                (payload + len, Content::Bytes { start: payload, length_bytes })
            }
            GROUP_START if number != 0 => {
                let group = self.nested(offset_of(rest)..self.rest.end)?;
                (group.end_of_group(number, window)?, Content::Other)
            }
            _ => {
                let mut fields = Fields::checked(head);
                let content = match fields.next().map_err(locate)? {
                    Some((_, Value::Varint(value))) => Content::Varint(value),
                    _ => Content::Other,
                };
                (offset_of(fields.rest()), content)
            }
        };
        self.rest.start = end;
        Ok(Some(FieldRange { number, whole: start..end, content }))
    }

    #[inline]
    fn head<'w>(&self, window: &'w mut Window<'_>) -> Result<&'w [u8]> {
        let len = (self.rest.end - self.rest.start).min(LONGEST_HEAD as u64) as usize;
        Ok(&window.at(self.rest.start, len)?[..len])
    }

    /// Where the end tag of the group that has just started ends.
    #[cold]
    fn end_of_group(mut self, number: u32, window: &mut Window<'_>) -> Result<u64> {
        let start = self.rest.start;
        while !self.rest.is_empty() {
            let head = self.head(window)?;
            match varint::split::<5>(head) {
                Some((tag, rest)) if tag as u32 == number << 3 | GROUP_END => {
                    return Ok(self.rest.start + (head.len() - rest.len()) as u64);
                }
                _ => _ = self.next(window)?,
            }
        }
        Err(unclosed_group(number).at_offset(start))
    }
}
