//! A decoded message in protobuf's text format.

use core::fmt::{self, Display, Formatter};

use super::number::Number;
use super::{Body, Label, Visitor};
use crate::base::error::Result;
use crate::base::escape::Literal;
use crate::proto::text::Printer;

pub(crate) fn print<'a>(message: &impl Body<'a>, out: &mut Formatter<'_>) -> fmt::Result {
    let mut text = Text { printer: Printer::new(out, None), has_failed: false };
    message.visit_fields(&mut text);
    if text.has_failed { Err(fmt::Error) } else { Ok(()) }
}

struct Text<'o> {
    printer: Printer<'o>,
    has_failed: bool,
}

impl Text<'_> {
    /// Writes nothing more once a write has failed.
    fn write(&mut self, write: impl FnOnce(&mut Printer<'_>) -> Result<()>) {
        self.has_failed = self.has_failed || write(&mut self.printer).is_err();
    }

    fn scalar(&mut self, label: Label, value: impl Display) {
        self.write(|printer| printer.scalar(label.name, value));
    }
}

impl Visitor for Text<'_> {
    fn varint(&mut self, label: Label, _: u64, text: &dyn Display) {
        self.scalar(label, text);
    }

    fn string(&mut self, label: Label, text: &str) {
        self.scalar(label, format_args!("\"{}\"", Literal::text(text)));
    }

    fn bytes(&mut self, label: Label, bytes: &[u8]) {
        self.scalar(label, format_args!("\"{}\"", Literal::bytes(bytes)));
    }

    fn packed<T: Number>(&mut self, label: Label, numbers: &[T]) {
        for number in numbers {
            // Only NaN differs from itself. `Debug` gives the shortest digits that read back.
            match PartialEq::eq(number, number) {
                true => self.scalar(label, format_args!("{number:?}")),
                false => self.scalar(label, "nan"),
            }
        }
    }

    fn message(&mut self, label: Label, visit_fields: impl FnOnce(&mut Self)) {
        self.write(|printer| printer.open(label.name));
        visit_fields(self);
        self.write(|printer| printer.close());
    }

    fn raw(&mut self, mut fields: &[u8]) {
        let whole = 0..fields.len() as u64;
        self.write(|printer| printer.unknown(&mut fields, whole));
    }
}
