//! Protobuf's text format.

use core::fmt::{self, Display, Formatter};

use super::number::Number;
use super::{Body, Label, Visitor};
use crate::error::Result;
use crate::limits::Limits;
use crate::wire::{Fields, GROUP_END, GROUP_START, Value, varint};

/// Indentation stops growing here, so that the text stays in proportion to the input.
const INDENT: &str = "                                                                ";
/// Past this many levels, the bytes of an unknown field are no longer tried as a message.
const GUESS_DEPTH: usize = 100;

pub(crate) fn print<'a>(message: &impl Body<'a>, out: &mut Formatter<'_>) -> fmt::Result {
    let mut printer = Printer { out, depth: 0, result: Ok(()) };
    message.visit_fields(&mut printer);
    printer.result
}

/// Writes nothing more once a write has failed.
struct Printer<'o, 'f> {
    out: &'o mut Formatter<'f>,
    depth: usize,
    result: fmt::Result,
}

impl Printer<'_, '_> {
    fn line(&mut self, text: fmt::Arguments<'_>) {
        if self.result.is_ok() {
            let indent = &INDENT[..INDENT.len().min(2 * self.depth)];
            self.result = writeln!(self.out, "{indent}{text}");
        }
    }

    fn field(&mut self, name: impl Display, value: impl Display) {
        self.line(format_args!("{name}: {value}"));
    }

    fn open(&mut self, name: impl Display) {
        self.line(format_args!("{name} {{"));
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line(format_args!("}}"));
    }

    /// Prints the next of some checked fields, or only its tag if that starts or ends a group:
    /// the scanner would pass over all that is in a group, once for each level.
    fn unknown(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let mut after_tag = fields.rest();
        let tag = varint::take_short(&mut after_tag)? as u32;
        if let GROUP_START | GROUP_END = tag & 7 {
            fields.advance(fields.rest().len() - after_tag.len());
            if tag & 7 == GROUP_START {
                self.open(tag >> 3)
            } else {
                self.close()
            }
            return Ok(());
        }
        match fields.next()? {
            Some((number, Value::Varint(value))) => self.field(number, value),
            Some((number, Value::Fixed32(bytes))) => self.field(number, u32::from_le_bytes(*bytes)),
            Some((number, Value::Fixed64(bytes))) => self.field(number, u64::from_le_bytes(*bytes)),
            Some((number, Value::Bytes(bytes))) => self.guess(number, bytes),
            Some((_, Value::Group(_))) | None => {}
        }
        Ok(())
    }

    /// Prints a length-delimited field of unknown type as text, as a message, or as bytes.
    fn guess(&mut self, number: u32, bytes: &[u8]) {
        let text = || str::from_utf8(bytes).ok().filter(|text| !text.contains(|c| c < ' '));
        // A short name often parses by chance. A long field is not searched first, because that
        // would pass over the innermost bytes once for each level.
        let is_name = bytes.len() < 128 && text().is_some();
        if !is_name && self.depth < GUESS_DEPTH && is_message(bytes) {
            self.open(number);
            self.raw(bytes);
            self.close();
        } else {
            self.field(number, text().map_or(Quoted::Bytes(bytes), Quoted::Text));
        }
    }
}

/// Scans one level only, so no byte is scanned again for each level above it.
fn is_message(bytes: &[u8]) -> bool {
    let mut fields = Fields::new(bytes, &Limits::new());
    while let Ok(field) = fields.next() {
        if field.is_none() {
            return true;
        }
    }
    false
}

impl Visitor for Printer<'_, '_> {
    fn varint(&mut self, label: Label, _: u64, text: &dyn Display) {
        self.field(label.name, text);
    }

    fn string(&mut self, label: Label, text: &str) {
        self.field(label.name, Quoted::Text(text));
    }

    fn bytes(&mut self, label: Label, bytes: &[u8]) {
        self.field(label.name, Quoted::Bytes(bytes));
    }

    fn packed<T: Number>(&mut self, label: Label, numbers: &[T]) {
        for number in numbers {
            // Only NaN differs from itself. `Debug` gives the shortest digits that read back.
            match PartialEq::eq(number, number) {
                true => self.field(label.name, format_args!("{number:?}")),
                false => self.field(label.name, "nan"),
            }
        }
    }

    fn message(&mut self, label: Label, visit_fields: impl FnOnce(&mut Self)) {
        self.open(label.name);
        visit_fields(self);
        self.close();
    }

    fn raw(&mut self, fields: &[u8]) {
        let mut fields = Fields::new(fields, &Limits::new());
        while self.result.is_ok() && !fields.rest().is_empty() {
            if self.unknown(&mut fields).is_err() {
                self.result = Err(fmt::Error);
            }
        }
    }
}

/// A string literal in which nothing can move a terminal's cursor or reorder its text.
enum Quoted<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        match *self {
            Self::Bytes(bytes) => escape(bytes, f)?,
            Self::Text(text) => {
                let mut plain = 0;
                for (at, special) in text.match_indices(needs_escape) {
                    f.write_str(&text[plain..at])?;
                    escape(special.as_bytes(), f)?;
                    plain = at + special.len();
                }
                f.write_str(&text[plain..])?;
            }
        }
        f.write_str("\"")
    }
}

fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '"' | '\'' | '\\' | '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes `bytes` as ASCII with C's escapes, a chunk at a time, as there may be gigabytes.
fn escape(bytes: &[u8], f: &mut Formatter<'_>) -> fmt::Result {
    let mut buffer = [0; 512];
    for chunk in bytes.chunks(buffer.len() / 4) {
        let mut len = 0;
        for &byte in chunk {
            let (escaped, used) = match byte {
                b'\n' => (*b"\\n  ", 2),
                b'\r' => (*b"\\r  ", 2),
                b'\t' => (*b"\\t  ", 2),
                b'"' | b'\'' | b'\\' => ([b'\\', byte, 0, 0], 2),
                b' '..=b'~' => ([byte, 0, 0, 0], 1),
                _ => ([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)], 4),
            };
            buffer[len..len + 4].copy_from_slice(&escaped);
            len += used;
        }
        f.write_str(str::from_utf8(&buffer[..len]).map_err(|_| fmt::Error)?)?;
    }
    Ok(())
}
