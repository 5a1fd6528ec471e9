//! Encoding in two walks: one notes the length of everything nested, and one writes. Measuring
//! each message again at each level would take time in proportion to the depth.

use alloc::vec::{self, Vec};
use core::fmt::Display;

use super::number::Number;
use super::{Body, Label, Visitor};
use crate::proto::writer::{Counter, Output};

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
    pub(super) fn encode<'a>(self, message: &impl Body<'a>, out: &mut impl Output) {
        message.visit_fields(&mut Writing { out, lengths: self.nested.into_iter() });
    }
}

struct Writing<'s, S> {
    out: &'s mut S,
    lengths: vec::IntoIter<usize>,
}

/// All that the two walks do differently.
trait Encoder {
    fn out(&mut self) -> &mut impl Output;
    fn delimited(&mut self, number: u32, contents: impl FnOnce(&mut Self));
}

impl Encoder for Lengths {
    fn out(&mut self) -> &mut impl Output {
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

impl<S: Output> Encoder for Writing<'_, S> {
    fn out(&mut self) -> &mut impl Output {
        self.out
    }

    fn delimited(&mut self, number: u32, contents: impl FnOnce(&mut Self)) {
        self.out.head(number, self.lengths.next().expect("both walks meet the same fields"));
        contents(self);
    }
}

impl<W: Encoder> Visitor for W {
    fn varint(&mut self, label: Label, value: u64, _: &dyn Display) {
        self.out().varint_field(label.number, value);
    }

    fn string(&mut self, label: Label, text: &str) {
        self.bytes(label, text.as_bytes());
    }

    fn bytes(&mut self, label: Label, bytes: &[u8]) {
        self.out().bytes_field(label.number, bytes);
    }

    fn packed<T: Number>(&mut self, label: Label, numbers: &[T]) {
        self.delimited(label.number, |walk| T::pack(numbers, walk.out()));
    }

    fn message(&mut self, label: Label, visit_fields: impl FnOnce(&mut Self)) {
        self.delimited(label.number, visit_fields);
    }

    fn raw(&mut self, fields: &[u8]) {
        self.out().put(fields);
    }
}
