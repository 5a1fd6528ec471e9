//! Scans the fields of a message by position, stepping over their payloads unread.

use core::ops::Range;

use super::fields::{BYTES, GROUP_END, GROUP_START, VARINT, too_deep, unclosed_group};
use super::{Fields, Value, varint};
use crate::base::error::Result;
use crate::base::limits::Limits;

/// Enough for a tag and any value that is not a payload.
const LONGEST_HEAD: usize = 15;

/// Bytes that are read by position: a slice, or a file through a window.
pub(crate) trait Bytes {
    /// The bytes from `offset` on: `least` of them, which exist, and perhaps more.
    fn at(&mut self, offset: u64, least: usize) -> Result<&[u8]>;

    /// The start of `range`, as far as a tag and a number may reach.
    #[inline]
    fn head(&mut self, range: &Range<u64>) -> Result<&[u8]> {
        let len = (range.end - range.start).min(LONGEST_HEAD as u64) as usize;
        Ok(&self.at(range.start, len)?[..len])
    }

    /// The first few pages of `range`.
    #[inline]
    fn front(&mut self, range: &Range<u64>) -> Result<&[u8]> {
        let len = (range.end - range.start).min(16 << 10) as usize;
        Ok(&self.at(range.start, len)?[..len])
    }

    /// Takes a piece of text off the front of `rest`. It is empty if no character starts there.
    fn take_text(&mut self, rest: &mut Range<u64>) -> Result<&str> {
        let text = self.front(rest)?.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        rest.start += text.len() as u64;
        Ok(text)
    }
}

impl Bytes for &[u8] {
    fn at(&mut self, offset: u64, _: usize) -> Result<&[u8]> {
        Ok(&self[offset as usize..])
    }
}

#[cfg(feature = "std")]
impl Bytes for crate::io::Window<'_> {
    #[inline]
    fn at(&mut self, offset: u64, least: usize) -> Result<&[u8]> {
        self.at(offset, least)
    }
}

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
    /// A number of `width` bytes.
    Fixed {
        bits: u64,
        width: usize,
    },
    Group,
}

impl FieldRange {
    pub(crate) fn payload(&self) -> Option<Range<u64>> {
        match self.content {
            Content::Bytes { start, .. } => Some(start..self.whole.end),
            Content::Varint(_) | Content::Fixed { .. } | Content::Group => None,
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

    /// Scans other fields of this message.
    #[cfg(feature = "jobs")]
    pub(crate) fn over(&self, fields: Range<u64>) -> Self {
        Self { rest: fields, depth: self.depth }
    }

    /// The bytes not yet scanned. After an error they start at the field that caused it.
    pub(crate) fn rest(&self) -> Range<u64> {
        self.rest.clone()
    }

    #[inline]
    pub(crate) fn next(&mut self, bytes: &mut impl Bytes) -> Result<Option<FieldRange>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let (start, left) = (self.rest.start, self.rest.end - self.rest.start);
        let head = bytes.head(&self.rest)?;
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
                (group.end_of_group(number, bytes)?, Content::Group)
            }
            VARINT if number != 0 => {
                let value = varint::take(&mut rest).map_err(locate)?;
                (offset_of(rest), Content::Varint(value))
            }
            _ => {
                let mut fields = Fields::checked(head);
                let content = match fields.next().map_err(locate)? {
                    Some((_, Value::Fixed32(it))) => {
                        Content::Fixed { bits: u32::from_le_bytes(*it).into(), width: 4 }
                    }
                    Some((_, Value::Fixed64(it))) => {
                        Content::Fixed { bits: u64::from_le_bytes(*it), width: 8 }
                    }
                    _ => unreachable!("the other wire types are taken above"),
                };
                (offset_of(fields.rest()), content)
            }
        };
        self.rest.start = end;
        Ok(Some(FieldRange { number, whole: start..end, content }))
    }

    /// Checks the fields that are left.
    pub(crate) fn skip_all(&mut self, bytes: &mut impl Bytes) -> Result<()> {
        while self.next(bytes)?.is_some() {}
        Ok(())
    }

    /// Takes the next tag if it starts or ends a group. Gives the number, and whether it starts.
    pub(super) fn take_group_tag(&mut self, bytes: &mut impl Bytes) -> Result<Option<(u32, bool)>> {
        let head = bytes.head(&self.rest)?;
        let Some((tag, rest)) = varint::split::<5>(head) else { return Ok(None) };
        let wire_type @ (GROUP_START | GROUP_END) = tag as u32 & 7 else { return Ok(None) };
        self.rest.start += (head.len() - rest.len()) as u64;
        Ok(Some((tag as u32 >> 3, wire_type == GROUP_START)))
    }

    /// Where the end tag of the group that has just started ends.
    #[cold]
    fn end_of_group(mut self, number: u32, bytes: &mut impl Bytes) -> Result<u64> {
        let start = self.rest.start;
        while !self.rest.is_empty() {
            let mut ahead = self.clone();
            if ahead.take_group_tag(bytes)? == Some((number, false)) {
                return Ok(ahead.rest.start);
            }
            self.next(bytes)?;
        }
        Err(unclosed_group(number).at_offset(start))
    }
}
