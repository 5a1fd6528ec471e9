//! Encoding in two walks: one notes the length of everything nested, and one writes. Measuring
//! each message again at each level would take time in proportion to the depth.

use alloc::vec::{self, Vec};
use core::fmt::Display;

use super::number::Number;
use super::{Body, Label, Visitor};
use crate::wire::writer::{Counter, Output};

/// The length of a message, and of each delimited field in it in the order in which they start.
#[derive(Default)]
pub(super) struct Lengths {
    total: Counter,
    nested: Vec<usize>,
}

impl Lengths {
    pub(super) fn of<'a>(message: &impl Body<'a>) -> Self {
        let mut lengths = Self::default();
        message.visit_fields(&mut lengths);
        lengths
    }

    pub(super) fn total(&self) -> usize {
        self.total.0
    }

    /// Writes the message that was measured.
    pub(super) fn encode<'a>(self, message: &impl Body<'a>, sink: &mut impl Output) {
        message.visit_fields(&mut Writer { sink, lengths: self.nested.into_iter() });
    }
}

struct Writer<'s, S> {
    sink: &'s mut S,
    lengths: vec::IntoIter<usize>,
}

/// All that the two walks do differently.
trait Walk {
    fn sink(&mut self) -> &mut impl Output;
    fn delimited(&mut self, number: u32, contents: impl FnOnce(&mut Self));
}

impl Walk for Lengths {
    fn sink(&mut self) -> &mut impl Output {
        &mut self.total
    }

    fn delimited(&mut self, number: u32, contents: impl FnOnce(&mut Self)) {
        let (slot, start) = (self.nested.len(), self.total());
        self.nested.push(0);
        contents(self);
        self.nested[slot] = self.total() - start;
        self.total.head(number, self.nested[slot]);
    }
}

impl<S: Output> Walk for Writer<'_, S> {
    fn sink(&mut self) -> &mut impl Output {
        self.sink
    }

    fn delimited(&mut self, number: u32, contents: impl FnOnce(&mut Self)) {
        self.sink.head(number, self.lengths.next().expect("both walks meet the same fields"));
        contents(self);
    }
}

impl<W: Walk> Visitor for W {
    fn varint(&mut self, label: Label, value: u64, _: &dyn Display) {
        self.sink().varint_field(label.number, value);
    }

    fn string(&mut self, label: Label, text: &str) {
        self.bytes(label, text.as_bytes());
    }

    fn bytes(&mut self, label: Label, bytes: &[u8]) {
        self.sink().bytes_field(label.number, bytes);
    }

    fn packed<T: Number>(&mut self, label: Label, numbers: &[T]) {
        self.delimited(label.number, |walk| T::pack(numbers, walk.sink()));
    }

    fn message(&mut self, label: Label, visit_fields: impl FnOnce(&mut Self)) {
        self.delimited(label.number, visit_fields);
    }

    fn raw(&mut self, fields: &[u8]) {
        self.sink().put(fields);
    }
}
