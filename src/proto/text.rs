//! Protobuf's text format: its lines, its strings, and fields that have no schema.

use core::fmt::{self, Display};
use core::ops::Range;

use super::ranged::{Bytes, Content, FieldRange, RangedFields};
use crate::base::error::{ErrorKind, Result, error};
use crate::base::escape::Literal;
use crate::base::limits::Limits;

/// Indentation stops growing here, so that the text stays in proportion to the input.
const INDENT: &str = "                                                                ";
/// Past this many levels, a payload is no longer tried as a message.
const GUESS_LEVELS: usize = 100;
/// A short name often parses as a message by chance, so below this length text is tried first.
/// Trying a long payload as text first would read its innermost bytes again at each level.
const SHORT: u64 = 128;

pub(crate) struct Printer<'o> {
    out: &'o mut dyn fmt::Write,
    level: usize,
    elide_above: u64,
}

impl<'o> Printer<'o> {
    pub(crate) fn new(out: &'o mut dyn fmt::Write, elide_above: Option<u64>) -> Self {
        Self { out, level: 0, elide_above: elide_above.unwrap_or(u64::MAX) }
    }

    /// Writes `text` at the start of a line.
    pub(crate) fn start(&mut self, text: fmt::Arguments<'_>) -> Result<()> {
        let indent = &INDENT[..INDENT.len().min(2 * self.level)];
        written(self.out.write_str(indent).and_then(|()| self.out.write_fmt(text)))
    }

    pub(crate) fn scalar(&mut self, name: impl Display, value: impl Display) -> Result<()> {
        self.start(format_args!("{name}: {value}\n"))
    }

    pub(crate) fn open(&mut self, name: impl Display) -> Result<()> {
        let started = self.start(format_args!("{name} {{\n"));
        self.level += 1;
        started
    }

    pub(crate) fn close(&mut self) -> Result<()> {
        // A file that changes after its check can close more groups than it opened.
        self.level = self.level.saturating_sub(1);
        self.start(format_args!("}}\n"))
    }

    /// Writes a comment in place of a field of `len` bytes if that is too many, and says whether.
    pub(crate) fn elide(&mut self, name: impl Display, len: u64) -> Result<bool> {
        let is_large = len > self.elide_above;
        if is_large {
            self.start(format_args!("# {name}: {len} bytes elided\n"))?;
        }
        Ok(is_large)
    }

    /// Quotes `rest`: as text for as long as `is_text` holds and it is UTF-8, and then as bytes.
    pub(crate) fn string(
        &mut self,
        name: impl Display,
        bytes: &mut impl Bytes,
        mut rest: Range<u64>,
        is_text: bool,
    ) -> Result<()> {
        self.start(format_args!("{name}: \""))?;
        while is_text
            && let text = bytes.take_text(&mut rest)?
            && !text.is_empty()
        {
            written(write!(self.out, "{}", Literal::text(text)))?;
        }
        while !rest.is_empty() {
            let piece = bytes.front(&rest)?;
            rest.start += piece.len() as u64;
            written(write!(self.out, "{}", Literal::bytes(piece)))?;
        }
        written(self.out.write_str("\"\n"))
    }

    /// Prints whole fields, which have been checked, by number.
    pub(crate) fn unknown(&mut self, bytes: &mut impl Bytes, fields: Range<u64>) -> Result<()> {
        let mut fields = RangedFields::new(fields, &Limits::new());
        // Taking a group whole would read a nested one again at each level.
        while let Some(FieldRange { number, whole, content }) = fields.next_token(bytes)? {
            match content {
                Content::Varint(bits) | Content::Fixed { bits, .. } => self.scalar(number, bits),
                Content::Bytes { start, .. } => self.payload(number, bytes, start..whole.end),
                Content::GroupStart => self.open(number),
                Content::GroupEnd => self.close(),
            }?;
        }
        Ok(())
    }

    /// Prints a payload of unknown type as text, as a message, or as bytes.
    fn payload(&mut self, number: u32, bytes: &mut impl Bytes, payload: Range<u64>) -> Result<()> {
        let len = payload.end - payload.start;
        let is_name = len < SHORT && is_plain_text(bytes, payload.clone())?;
        if !is_name && self.level < GUESS_LEVELS && is_message(bytes, payload.clone())? {
            self.open(number)?;
            self.unknown(bytes, payload)?;
            return self.close();
        }
        if self.elide(number, len)? {
            return Ok(());
        }
        let is_text = is_name || is_plain_text(bytes, payload.clone())?;
        self.string(number, bytes, payload, is_text)
    }
}

/// Whoever owns the output knows why it failed.
fn written(result: fmt::Result) -> Result<()> {
    result.map_err(|fmt::Error| error!(Io, "cannot write the text"))
}

/// Scans one level only, so no byte is scanned again for each level above it.
fn is_message(bytes: &mut impl Bytes, payload: Range<u64>) -> Result<bool> {
    bytes.front(&payload)?;
    match RangedFields::new(payload, &Limits::new()).skip_all(bytes) {
        Err(error) if matches!(error.kind(), ErrorKind::Malformed | ErrorKind::Limit(_)) => {
            Ok(false)
        }
        checked => checked.map(|()| true),
    }
}

fn is_plain_text(bytes: &mut impl Bytes, mut rest: Range<u64>) -> Result<bool> {
    while !rest.is_empty() {
        let text = bytes.take_text(&mut rest)?;
        if text.is_empty() || text.contains(|c| c < ' ') {
            return Ok(false);
        }
    }
    Ok(true)
}
