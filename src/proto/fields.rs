use super::varint;
use crate::base::error::{Error, ErrorKind, Result, error};
use crate::base::limits::{Limit, Limits, MAX_DEPTH};

/// The payload of one field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Varint(u64),
    Fixed64(&'a [u8; 8]),
    Bytes(&'a [u8]),
    /// What lies between the start tag and the end tag, already checked.
    Group(&'a [u8]),
    Fixed32(&'a [u8; 4]),
}

/// A scanner over the fields of one message.
///
/// Callers match on number and wire type together, so a known number with the wrong wire type
/// falls through as unknown, which is protobuf's rule:
///
/// ```text
/// while let Some(field) = fields.next()? {
///     match field {
///         (DTYPE, Value::Varint(number)) => ...,
///         (SHAPE, Value::Bytes(bytes)) => read_shape(fields.nested(bytes)?)?,
///         _ => {}
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fields<'a> {
    rest: &'a [u8],
    /// How many more levels may nest below this message.
    depth: u32,
}

pub(crate) const VARINT: u32 = 0;
pub(crate) const FIXED64: u32 = 1;
pub(crate) const BYTES: u32 = 2;
pub(crate) const GROUP_START: u32 = 3;
pub(crate) const GROUP_END: u32 = 4;
pub(crate) const FIXED32: u32 = 5;

/// The one-byte tag of a field whose number is below 16.
pub(crate) const fn short_tag(number: u32, wire_type: u32) -> u8 {
    (number << 3 | wire_type) as u8
}

impl<'a> Fields<'a> {
    /// Scans a root message.
    #[inline]
    pub(crate) fn new(message: &'a [u8], limits: &Limits) -> Self {
        Self { rest: message, depth: limits.depth() }
    }

    /// Scans a message again, whose depth has been checked.
    #[inline]
    pub(crate) fn checked(message: &'a [u8]) -> Self {
        Self { rest: message, depth: MAX_DEPTH }
    }

    /// Scans a message that is a field of this one.
    #[inline]
    pub(crate) fn nested(&self, message: &'a [u8]) -> Result<Self> {
        match self.depth.checked_sub(1) {
            Some(depth) => Ok(Self { rest: message, depth }),
            None => Err(too_deep(message)),
        }
    }

    /// Scans other bytes that stand for this message.
    pub(super) fn at_same_depth<'b>(&self, message: &'b [u8]) -> Fields<'b> {
        Fields { rest: message, depth: self.depth }
    }

    /// The bytes not yet scanned.
    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Steps over `len` bytes of whole fields that the caller has scanned by itself.
    #[inline]
    pub(crate) fn advance(&mut self, len: usize) {
        self.rest = &self.rest[len..];
    }

    /// The next field's number and payload.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<(u32, Value<'a>)>> {
        // Most fields have a one-byte tag, and are varints or length-delimited.
        let field = match *self.rest {
            [] => return Ok(None),
            [tag @ 8..0x80, ref rest @ ..] if u32::from(tag & 7) == BYTES => {
                self.rest = rest;
                (u32::from(tag >> 3), Value::Bytes(varint::take_delimited(&mut self.rest)?))
            }
            [tag @ 8..0x80, ref rest @ ..] if u32::from(tag & 7) == VARINT => {
                self.rest = rest;
                (u32::from(tag >> 3), Value::Varint(varint::take(&mut self.rest)?))
            }
            _ => self.take_any()?,
        };
        Ok(Some(field))
    }

    #[inline(always)]
    fn take_any(&mut self) -> Result<(u32, Value<'a>)> {
        let start = self.rest;
        // Like protobuf's C++ parser, drop a tag's bits above the 32nd.
        let tag = varint::take_short(&mut self.rest)? as u32;
        let number = tag >> 3;
        let value = match tag & 7 {
            _ if number == 0 => return Err(bad_tag(tag, start)),
            BYTES => Value::Bytes(varint::take_delimited(&mut self.rest)?),
            VARINT => Value::Varint(varint::take(&mut self.rest)?),
            FIXED32 => Value::Fixed32(self.take_fixed()?),
            FIXED64 => Value::Fixed64(self.take_fixed()?),
            GROUP_START => {
                let (group, rest) = self.nested(self.rest)?.split_group(number)?;
                self.rest = rest;
                Value::Group(group)
            }
            _ => return Err(bad_tag(tag, start)),
        };
        Ok((number, value))
    }

    /// Takes the next field if it has this number and under 128 bytes, with a one-byte tag.
    #[inline(always)]
    pub(crate) fn take_short_bytes(&mut self, number: u32) -> Option<&'a [u8]> {
        let [tag @ 8..0x80, len @ ..0x80, ref rest @ ..] = *self.rest else { return None };
        let (bytes, rest) = rest.split_at_checked(len.into())?;
        (u32::from(tag) == number << 3 | BYTES).then(|| {
            self.rest = rest;
            bytes
        })
    }

    /// Steps over length-delimited fields that have a number from 1 to 4 and under 128 bytes.
    #[inline(always)]
    pub(crate) fn skip_short_bytes_1_to_4(&mut self) {
        /// The bits in which the tags and lengths of such fields differ from the lowest.
        const FREE: u16 = u16::from_le_bytes([3 << 3, 0x7f]);
        let mut at = 0;
        while at + 1 < self.rest.len() {
            let head = u16::from_le_bytes([self.rest[at], self.rest[at + 1]]);
            if head.wrapping_sub(short_tag(1, BYTES).into()) & !FREE != 0 {
                break;
            }
            at += 2 + usize::from(head >> 8);
        }
        // If the last one is cut short, stay: `next` will tell.
        self.rest = self.rest.get(at..).unwrap_or(self.rest);
    }

    /// The last length-delimited field with this number, as a singular field is read.
    pub(crate) fn last_bytes(mut self, number: u32) -> Result<Option<&'a [u8]>> {
        let mut last = None;
        while let Some(bytes) = self.next_bytes(number)? {
            last = Some(bytes);
        }
        Ok(last)
    }

    /// The last varint field with this number, or the 0 that stands for none.
    pub(crate) fn last_varint(mut self, number: u32) -> Result<u64> {
        let mut last = 0;
        while let Some(field) = self.next()? {
            if let (true, Value::Varint(value)) = (field.0 == number, field.1) {
                last = value;
            }
        }
        Ok(last)
    }

    /// The next length-delimited field with this number, skipping all others.
    #[inline(always)]
    pub(crate) fn next_bytes(&mut self, number: u32) -> Result<Option<&'a [u8]>> {
        while let Some(field) = self.next()? {
            match field {
                (found, Value::Bytes(bytes)) if found == number => return Ok(Some(bytes)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// A scanner over the next message field with this number, skipping all others.
    #[inline(always)]
    pub(crate) fn next_message(&mut self, number: u32) -> Result<Option<Self>> {
        match self.next_bytes(number)? {
            Some(message) => self.nested(message).map(Some),
            None => Ok(None),
        }
    }

    #[inline(always)]
    fn take_fixed<const N: usize>(&mut self) -> Result<&'a [u8; N]> {
        let Some((bytes, rest)) = self.rest.split_first_chunk() else {
            return Err(varint::past_the_end(N as u64, self.rest.len() as u64, self.rest));
        };
        self.rest = rest;
        Ok(bytes)
    }

    /// Splits into the contents of the group that has just started, and what follows its end tag.
    #[cold]
    fn split_group(mut self, number: u32) -> Result<(&'a [u8], &'a [u8])> {
        let start = self.rest;
        while !self.rest.is_empty() {
            let mut after_tag = self.rest;
            if varint::take_short(&mut after_tag)? as u32 == number << 3 | GROUP_END {
                return Ok((&start[..start.len() - self.rest.len()], after_tag));
            }
            self.next()?;
        }
        Err(unclosed_group(number).at(start))
    }
}

#[cold]
pub(super) fn bad_tag(tag: u32, at: &[u8]) -> Error {
    match (tag >> 3, tag & 7) {
        (0, _) => error!(Malformed, "a field has the number 0"),
        (number, GROUP_END) => error!(Malformed, "group {number} ends but is not open"),
        (number, wire_type) => error!(Malformed, "field {number} has wire type {wire_type}"),
    }
    .at(at)
}

#[cold]
pub(super) fn unclosed_group(number: u32) -> Error {
    error!(Malformed, "group {number} is never closed")
}

#[cold]
pub(super) fn too_deep(at: &[u8]) -> Error {
    let message = format_args!("messages nest deeper than the depth limit");
    Error::new(ErrorKind::Limit(Limit::Depth), message).at(at)
}
