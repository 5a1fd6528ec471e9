//! Where in a message each field occurs, which is all that printing by number has to remember.

use crate::jobs::protobuf::error::Result;
use crate::jobs::protobuf::pages::{Pages, Span};
use crate::jobs::protobuf::scan::{Depth, Value};
use crate::jobs::protobuf::schema::{Field, Kind, Presence, Schema};

/// A message in the file. One that occurs several times has several parts, which merge.
#[derive(Clone, Copy)]
pub(super) struct Stored<'p> {
    pub schema: &'static Schema,
    /// In the order of the file.
    pub parts: &'p [Span],
    pub depth: Depth,
}

/// One tag and its value.
#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    /// `None` if it is unknown.
    pub field: Option<&'static Field>,
    pub value: Value,
    /// The tag and the value.
    pub span: Span,
}

/// All occurrences of one known field that count.
pub(super) struct KnownField {
    pub field: &'static Field,
    /// From the first to the last. Other fields may lie between.
    pub extent: Span,
    pub last: Value,
    /// The bytes that the values take.
    pub size: u64,
}

pub(super) struct Survey {
    /// Sorted by number.
    pub known: Vec<KnownField>,
    /// From the first unknown field to the last.
    pub unknown: Span,
}

/// A position among the occurrences in some extent of a message.
pub(super) struct Occurrences<'p> {
    /// With the parts that are not yet begun.
    message: Stored<'p>,
    extent: Span,
    rest: Span,
}

impl<'p> Stored<'p> {
    /// `extent` starts and ends between fields.
    pub fn occurrences(self, extent: Span) -> Occurrences<'p> {
        Occurrences { message: self, extent, rest: Span::default() }
    }

    pub fn survey(self, pages: &mut Pages) -> Result<Survey> {
        let (mut known, mut unknown) = (Vec::<KnownField>::new(), None);
        let mut occurrences = self.occurrences(pages.whole());
        while let Some(Occurrence { field, value, span }) = occurrences.next(pages)? {
            let Some(field) = field else {
                unknown.get_or_insert(span).end = span.end;
                continue;
            };
            if let Presence::OneOf(_) = field.presence {
                known.retain(|other| {
                    other.field.number == field.number || other.field.presence != field.presence
                });
            }
            let size = if let Value::Delimited(payload) = value { payload } else { span }.len();
            match known.binary_search_by_key(&field.number, |found| found.field.number) {
                Ok(position) => {
                    let found = &mut known[position];
                    (found.extent.end, found.last) = (span.end, value);
                    found.size += size;
                }
                Err(position) => {
                    known.insert(position, KnownField { field, extent: span, last: value, size })
                }
            }
        }
        Ok(Survey { known, unknown: unknown.unwrap_or_default() })
    }
}

impl Survey {
    pub fn of(&self, field: &Field) -> Option<&KnownField> {
        self.known.iter().find(|found| found.field.number == field.number)
    }
}

impl Occurrences<'_> {
    pub fn next(&mut self, pages: &mut Pages) -> Result<Option<Occurrence>> {
        while self.rest.is_empty() {
            let Some(part) = self.message.parts.split_off_first() else { return Ok(None) };
            self.rest = part.clipped(self.extent);
        }
        let start = self.rest.start;
        let (number, value) = pages.take_field(&mut self.rest, self.message.depth)?;
        let mut field = self.message.schema.field_of(number, value);
        if let (Some(Field { kind: Kind::LaxText, .. }), Value::Delimited(text)) = (field, value)
            && pages.first_non_text(text)?.is_some()
        {
            field = None;
        }
        Ok(Some(Occurrence { field, value, span: Span { start, end: self.rest.start } }))
    }

    /// The next value of `wanted`.
    pub fn next_of(&mut self, wanted: &Field, pages: &mut Pages) -> Result<Option<Value>> {
        while let Some(Occurrence { field, value, .. }) = self.next(pages)? {
            if field.is_some_and(|field| field.number == wanted.number) {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }
}
