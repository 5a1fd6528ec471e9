//! The pass before printing, so that a damaged message prints only its error.

use super::error::{Error, Place, Result};
use super::pages::{Pages, Span};
use super::scan::{Depth, Value};
use super::schema::{Field, Kind, Number, Presence, Schema};

/// Checks a message with no schema, whose payloads may be anything.
pub(crate) fn fields(pages: &mut Pages, mut rest: Span, depth: Depth) -> Result<()> {
    while !rest.is_empty() {
        pages.take_field(&mut rest, depth)?;
    }
    Ok(())
}

pub(crate) fn message(pages: &mut Pages, schema: &Schema, span: Span, depth: Depth) -> Result<()> {
    let place = |field: &Field| match field.presence {
        Presence::OneOf(oneof) => Place::Field(schema.name, oneof),
        Presence::Implicit | Presence::Optional | Presence::Repeated | Presence::Map => {
            Place::Field(schema.name, field.name)
        }
    };
    contents(pages, schema, span, depth, place).map_err(|e| e.within(Place::Message(schema.name)))
}

/// `place` names a field in an error.
fn contents(
    pages: &mut Pages,
    schema: &Schema,
    mut rest: Span,
    depth: Depth,
    place: impl Fn(&Field) -> Place,
) -> Result<()> {
    while !rest.is_empty() {
        let (number, value) = pages.take_field(&mut rest, depth)?;
        if let (Some(field), Value::Delimited(span)) = (schema.field_of(number, value), value) {
            payload(pages, field, span, depth).map_err(|error| error.within(place(field)))?;
        }
    }
    Ok(())
}

fn payload(pages: &mut Pages, field: &Field, span: Span, depth: Depth) -> Result<()> {
    match field.kind {
        Kind::Number(number) => packed(pages, number, span),
        Kind::Text => match pages.first_non_text(span)? {
            Some(offset) => Err(Error::malformed(offset, "a string is not UTF-8")),
            None => Ok(()),
        },
        Kind::LaxText | Kind::Bytes => Ok(()),
        // A fault in an entry is placed in its map, which is the name that people know.
        Kind::Message(entry) if field.presence == Presence::Map => {
            contents(pages, entry, span, depth.inside(span.start)?, |_| Place::Unknown)
        }
        Kind::Message(Schema { fields: [], .. }) => fields(pages, span, depth.inside(span.start)?),
        Kind::Message(schema) => message(pages, schema, span, depth.inside(span.start)?),
    }
}

fn packed(pages: &mut Pages, number: Number, mut run: Span) -> Result<()> {
    match (number.width(), run.len()) {
        (Some(width), len) if !len.is_multiple_of(width as u64) => {
            let cause = format_args!("a run of {width}-byte numbers has {len} bytes");
            return Err(Error::malformed(run.start, cause));
        }
        (Some(_), _) => {}
        (None, _) => {
            while !run.is_empty() {
                pages.take_number(&mut run, None)?;
            }
        }
    }
    Ok(())
}
