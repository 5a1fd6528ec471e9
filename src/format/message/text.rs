//! Protobuf's text format.

use core::fmt::{self, Display, Formatter};

use super::number::Number;
use super::{Body, Label, Visitor};
use crate::base::error::Result;
use crate::base::escape::Literal;
use crate::base::limits::Limits;
use crate::proto::{Fields, GROUP_END, GROUP_START, Value, varint};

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

    fn quoted(&mut self, name: impl Display, value: Literal<'_>) {
        self.line(format_args!("{name}: \"{value}\""));
    }

    fn open(&mut self, name: impl Display) {
        self.line(format_args!("{name} {{"));
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line(format_args!("}}"));
    }

    /// Prints the next of some checked fields. A group's start and end are read here as plain
    /// tags, because the scanner would read a nested group again at each level.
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
            Some((number, Value::Bytes(bytes))) => self.unknown_bytes(number, bytes),
            Some((_, Value::Group(_))) | None => {}
        }
        Ok(())
    }

    /// Prints a length-delimited field of unknown type as text, as a message, or as bytes.
    fn unknown_bytes(&mut self, number: u32, bytes: &[u8]) {
        let text = || str::from_utf8(bytes).ok().filter(|text| !text.contains(|c| c < ' '));
        // A short name often parses as a message by chance, so text is tried first. Trying a long
        // field as text first would read its innermost bytes again at each level.
        let is_name = bytes.len() < 128 && text().is_some();
        if !is_name && self.depth < GUESS_DEPTH && is_message(bytes) {
            self.open(number);
            self.raw(bytes);
            self.close();
        } else {
            self.quoted(number, text().map_or(Literal::bytes(bytes), Literal::text));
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
        self.quoted(label.name, Literal::text(text));
    }

    fn bytes(&mut self, label: Label, bytes: &[u8]) {
        self.quoted(label.name, Literal::bytes(bytes));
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
