//! Protobuf's wire format, read by position so that a payload can be stepped over unread.

use super::error::{Error, Result};
use super::pages::{Pages, Span};
use crate::{Limit, Limits};

/// The most bytes in a varint that is a value.
const VALUE_BYTES: usize = 10;
/// The most bytes in a tag or a length.
const SHORT_BYTES: usize = 5;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    Varint(u64),
    Fixed32(u32),
    Fixed64(u64),
    Delimited(Span),
    GroupStart,
    GroupEnd,
}

/// How many more levels may nest.
#[derive(Clone, Copy)]
pub(crate) struct Depth(u64);

impl Depth {
    pub fn new(limits: &Limits) -> Self {
        /// Each level takes stack. The library stops here too.
        const MOST: u64 = 250;
        Self(limits.get(Limit::Depth).min(MOST))
    }

    /// The depth inside a message that starts at `offset`.
    pub fn inside(self, offset: u64) -> Result<Self> {
        let refuse =
            || Error::limit(Limit::Depth, offset, "messages nest deeper than the depth limit");
        self.0.checked_sub(1).map(Self).ok_or_else(refuse)
    }
}

/// Each of these takes something off the front of `rest`.
impl Pages {
    /// A field's number and value. A group is checked and taken whole, and given as its start.
    pub(crate) fn take_field(&mut self, rest: &mut Span, depth: Depth) -> Result<(u32, Value)> {
        let start = rest.start;
        let (number, value) = self.take_token(rest)?;
        self.finish_field(start, (number, value), rest, depth).map(|()| (number, value))
    }

    #[inline]
    fn finish_field(
        &mut self,
        start: u64,
        (number, value): (u32, Value),
        rest: &mut Span,
        depth: Depth,
    ) -> Result<()> {
        match value {
            Value::GroupStart => self.take_group(number, rest, depth.inside(rest.start)?),
            Value::GroupEnd => {
                Err(Error::malformed(start, format_args!("group {number} ends but is not open")))
            }
            Value::Varint(_) | Value::Fixed32(_) | Value::Fixed64(_) | Value::Delimited(_) => {
                Ok(())
            }
        }
    }

    #[cold]
    fn take_group(&mut self, number: u32, rest: &mut Span, depth: Depth) -> Result<()> {
        let contents = rest.start;
        while !rest.is_empty() {
            let start = rest.start;
            let token = self.take_token(rest)?;
            if token.0 == number && matches!(token.1, Value::GroupEnd) {
                return Ok(());
            }
            self.finish_field(start, token, rest, depth)?;
        }
        Err(Error::malformed(contents, format_args!("group {number} is never closed")))
    }

    /// As [`Self::take_field`], but a group's start and end are tokens of their own.
    pub(crate) fn take_token(&mut self, rest: &mut Span) -> Result<(u32, Value)> {
        let start = rest.start;
        // Like protobuf's C++ parser, drop a tag's bits above the 32nd.
        let tag = self.take_varint(rest, SHORT_BYTES)? as u32;
        let value = match (tag >> 3, tag & 7) {
            (0, _) => return Err(Error::malformed(start, "a field has the number 0")),
            (_, 0) => Value::Varint(self.take_number(rest, None)?),
            (_, 1) => Value::Fixed64(self.take_number(rest, Some(8))?),
            (_, 2) => Value::Delimited(self.take_delimited(rest)?),
            (_, 3) => Value::GroupStart,
            (_, 4) => Value::GroupEnd,
            (_, 5) => Value::Fixed32(self.take_number(rest, Some(4))? as u32),
            (number, wire_type) => {
                let cause = format_args!("field {number} has wire type {wire_type}");
                return Err(Error::malformed(start, cause));
            }
        };
        Ok((tag >> 3, value))
    }

    /// A length, and that many bytes.
    pub(crate) fn take_delimited(&mut self, rest: &mut Span) -> Result<Span> {
        let start = rest.start;
        let len = self.take_varint(rest, SHORT_BYTES)?;
        take_span(rest, len, start)
    }

    /// A little-endian number of `width` bytes, or else a varint.
    pub(crate) fn take_number(&mut self, rest: &mut Span, width: Option<usize>) -> Result<u64> {
        let Some(width) = width else { return self.take_varint(rest, VALUE_BYTES) };
        let bytes = self.front(take_span(rest, width as u64, rest.start)?)?;
        Ok(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    #[inline]
    fn take_varint(&mut self, rest: &mut Span, most: usize) -> Result<u64> {
        let mut value = 0;
        for (i, &byte) in self.front(*rest)?.iter().take(most).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * i);
            if byte < 0x80 {
                rest.start += i as u64 + 1;
                return Ok(value);
            }
        }
        Err(match rest.len() < most as u64 {
            true => Error::malformed(rest.start, "the data ends inside a varint"),
            false => {
                Error::malformed(rest.start, format_args!("a varint is longer than {most} bytes"))
            }
        })
    }
}

/// Takes `len` bytes, which what is at the offset `asker` needs.
pub(crate) fn take_span(rest: &mut Span, len: u64, asker: u64) -> Result<Span> {
    let (start, left) = (rest.start, rest.len());
    if len > left {
        let cause = format_args!(
            "truncated or damaged: a field needs {len} bytes, but only {left} are left"
        );
        return Err(Error::malformed(asker, cause));
    }
    rest.start += len;
    Ok(Span { start, end: rest.start })
}
