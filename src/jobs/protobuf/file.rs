//! A file of messages: its numbers and strings, and the check that protobuf would parse it.

use std::cell::RefCell;
use std::ops::Range;

use super::schema::{Field, Kind, Number, Presence, Schema};
use crate::base::error::error;
use crate::io::Window;
use crate::proto::ranged::{Bytes, FieldRange, RangedFields, take_fixed};
use crate::proto::varint;
use crate::{Limit, Limits, Result, Source};

pub(crate) struct ProtobufFile<'s> {
    pub window: RefCell<Window<'s>>,
    pub size: u64,
    pub limits: Limits,
    /// Whether a proto2 string that is not UTF-8 counts as an unknown field.
    pub needs_text: bool,
}

impl<'s> ProtobufFile<'s> {
    pub(crate) fn new(source: &'s dyn Source, limits: &Limits) -> Self {
        let size = source.size();
        Self { window: Window::new(source, size).into(), size, limits: *limits, needs_text: false }
    }

    /// The next field of a message, and what it is unless it is unknown.
    #[inline]
    pub(super) fn next(
        &self,
        fields: &mut RangedFields,
        schema: &Schema,
    ) -> Result<Option<(Option<&'static Field>, FieldRange)>> {
        let Some(found) = fields.next(&mut *self.window.borrow_mut())? else { return Ok(None) };
        let field = schema.field_of(&found);
        let is_unknown = self.needs_text
            && matches!(field, Some(Field { kind: Kind::LaxText, .. }))
            && self.first_non_text(found.payload().unwrap_or_default())?.is_some();
        Ok(Some((field.filter(|_| !is_unknown), found)))
    }

    pub(crate) fn bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let len = range.end - range.start;
        self.limits.check(Limit::Memory, len, "a field").map_err(|e| e.at_offset(range.start))?;
        let mut bytes = crate::io::zeroed(len)?;
        self.window.borrow_mut().read(range.start, &mut bytes).map(|()| bytes)
    }

    /// Takes a number off the front of a packed run.
    pub(crate) fn take_number(&self, run: &mut Range<u64>, number: Number) -> Result<u64> {
        let mut window = self.window.borrow_mut();
        let head = window.head(run)?;
        let mut rest = head;
        let bits = match number.width() {
            Some(width) => take_fixed(&mut rest, width),
            None => varint::take(&mut rest),
        };
        let bits = bits.map_err(|error| error.within_from(head, run.start))?;
        run.start += (head.len() - rest.len()) as u64;
        Ok(bits)
    }

    /// The offset of the first byte that is not part of a UTF-8 character.
    fn first_non_text(&self, mut rest: Range<u64>) -> Result<Option<u64>> {
        let mut window = self.window.borrow_mut();
        while !rest.is_empty() && !window.take_text(&mut rest)?.is_empty() {}
        Ok((!rest.is_empty()).then_some(rest.start))
    }

    /// Checks a message and all that it holds, in the order of the file.
    pub(crate) fn check(&self, message: Range<u64>, schema: Option<&Schema>) -> Result<()> {
        let mut fields = RangedFields::new(message, &self.limits);
        match schema {
            Some(schema) => self.check_fields(fields, schema, false),
            None => fields.skip_all(&mut *self.window.borrow_mut()),
        }
    }

    /// A fault in an entry is placed in its map, which is the name that people know.
    fn check_fields(&self, mut fields: RangedFields, of: &Schema, is_entry: bool) -> Result<()> {
        let place = |error: crate::Error, field: Option<&Field>| match field {
            _ if is_entry => error,
            Some(Field { presence: Presence::OneOf(name), .. } | Field { name, .. }) => {
                error.in_field(format!("{}.{name}", of.name))
            }
            None => error.in_field(of.name),
        };
        loop {
            let found = fields.next(&mut *self.window.borrow_mut());
            let Some(found) = found.map_err(|error| place(error, None))? else { return Ok(()) };
            if let (Some(payload), Some(field)) = (found.payload(), of.field_of(&found)) {
                self.check_payload(&fields, field, payload).map_err(|e| place(e, Some(field)))?;
            }
        }
    }

    fn check_payload(
        &self,
        outer: &RangedFields,
        field: &Field,
        mut rest: Range<u64>,
    ) -> Result<()> {
        match field.kind {
            Kind::Number(number) => match (number.width(), rest.end - rest.start) {
                (Some(width), len) if !len.is_multiple_of(width as u64) => {
                    let error = error!(Malformed, "a run of {width}-byte numbers has {len} bytes");
                    return Err(error.at_offset(rest.start));
                }
                (Some(_), _) => {}
                (None, _) => {
                    while !rest.is_empty() {
                        self.take_number(&mut rest, number)?;
                    }
                }
            },
            Kind::Text => {
                if let Some(offset) = self.first_non_text(rest)? {
                    return Err(error!(Malformed, "a string is not UTF-8").at_offset(offset));
                }
            }
            Kind::LaxText | Kind::Bytes => {}
            Kind::Message(schema) => {
                self.check_fields(outer.nested(rest)?, schema, field.presence == Presence::Map)?;
            }
        }
        Ok(())
    }
}
