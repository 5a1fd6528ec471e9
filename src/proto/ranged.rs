//! Scans the fields of a message by position, stepping over their payloads unread.

use core::ops::Range;

use super::fields::{
    BYTES, FIXED32, FIXED64, GROUP_END, GROUP_START, VARINT, bad_tag, too_deep, unclosed_group,
};
use super::varint;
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
    GroupStart,
    GroupEnd,
}

impl FieldRange {
    pub(crate) fn payload(&self) -> Option<Range<u64>> {
        match self.content {
            Content::Bytes { start, .. } => Some(start..self.whole.end),
            _ => None,
        }
    }
}

/// What [`Fields`](super::Fields) is for a slice, with the same rules and errors.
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
    pub(crate) fn over(&self, fields: Range<u64>) -> Self {
        Self { rest: fields, depth: self.depth }
    }

    /// The bytes not yet scanned. After an error they start at the field that caused it.
    pub(crate) fn rest(&self) -> Range<u64> {
        self.rest.clone()
    }

    /// The next field. A group is checked and taken whole, and given as its start.
    #[inline]
    pub(crate) fn next(&mut self, bytes: &mut impl Bytes) -> Result<Option<FieldRange>> {
        match self.next_token(bytes) {
            Ok(Some(tag @ FieldRange { content: Content::GroupStart | Content::GroupEnd, .. })) => {
                self.group(tag, bytes).map(Some)
            }
            other => other,
        }
    }

    /// As [`Self::next`], but the start and the end of a group are tokens of their own.
    #[inline]
    pub(super) fn next_token(&mut self, bytes: &mut impl Bytes) -> Result<Option<FieldRange>> {
        let (start, left) = (self.rest.start, self.rest.end.saturating_sub(self.rest.start));
        if left == 0 {
            return Ok(None);
        }
        let head = bytes.head(&self.rest)?;
        let (number, len, content) =
            token(head, start, left).map_err(|e| e.within_from(head, start))?;
        self.rest.start += len;
        Ok(Some(FieldRange { number, whole: start..start + len, content }))
    }

    /// Checks the fields that are left.
    pub(crate) fn skip_all(&mut self, bytes: &mut impl Bytes) -> Result<()> {
        while self.next(bytes)?.is_some() {}
        Ok(())
    }

    /// Takes the rest of the group that `tag` starts.
    #[cold]
    fn group(&mut self, tag: FieldRange, bytes: &mut impl Bytes) -> Result<FieldRange> {
        let FieldRange { number, whole: Range { start, end }, content } = tag;
        self.rest.start = start;
        if let Content::GroupEnd = content {
            return Err(bad_tag(number << 3 | GROUP_END, &[]).at_offset(start));
        }
        let mut inner = self.nested(end..self.rest.end)?;
        while let Some(token) = inner.next_token(bytes)? {
            match token.content {
                Content::GroupEnd if token.number == number => {
                    self.rest.start = token.whole.end;
                    return Ok(FieldRange { number, whole: start..token.whole.end, content });
                }
                Content::GroupStart | Content::GroupEnd => _ = inner.group(token, bytes)?,
                Content::Varint(_) | Content::Bytes { .. } | Content::Fixed { .. } => {}
            }
        }
        Err(unclosed_group(number).at_offset(end))
    }
}

/// The number, the length and the content of the token that starts `head`. That lies at `offset`,
/// and its message has `left` bytes from there.
#[inline]
fn token(head: &[u8], offset: u64, left: u64) -> Result<(u32, u64, Content)> {
    let mut rest = head;
    let tag = varint::take_short(&mut rest)? as u32;
    let content = match tag & 7 {
        _ if tag >> 3 == 0 => return Err(bad_tag(tag, head)),
        BYTES => {
            let length = rest;
            let len = varint::take_short(&mut rest)?;
            let (taken, length_bytes) =
                ((head.len() - rest.len()) as u64, length.len() - rest.len());
            if len > left - taken {
                return Err(varint::past_the_end(len, left - taken, length));
            }
            return Ok((
                tag >> 3,
                taken + len,
                Content::Bytes { start: offset + taken, length_bytes },
            ));
        }
        VARINT => Content::Varint(varint::take(&mut rest)?),
        FIXED32 => Content::Fixed { bits: take_fixed(&mut rest, 4)?, width: 4 },
        FIXED64 => Content::Fixed { bits: take_fixed(&mut rest, 8)?, width: 8 },
        GROUP_START => Content::GroupStart,
        GROUP_END => Content::GroupEnd,
        _ => return Err(bad_tag(tag, head)),
    };
    Ok((tag >> 3, (head.len() - rest.len()) as u64, content))
}

/// Takes a little-endian number of `width` bytes off the front of `input`.
#[inline]
pub(crate) fn take_fixed(input: &mut &[u8], width: usize) -> Result<u64> {
    match input.split_off(..width) {
        Some(bytes) => Ok(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))),
        None => Err(varint::past_the_end(width as u64, input.len() as u64, input)),
    }
}
