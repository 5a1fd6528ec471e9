//! Messages with a schema, printed as protobuf prints them once parsed: fields by number, repeats
//! of a single field merged, maps by key, and unknown fields last.

use crate::Result;
use crate::jobs::protobuf::schema::{Field, Kind, NumberText, Presence};
use crate::jobs::protobuf::{KnownField, StoredMessage};
use crate::proto::ranged::FieldRange;
use crate::proto::text::Printer;

/// Prints the fields of a message that has been checked.
pub(super) fn print(message: &StoredMessage<'_>, out: &mut Printer<'_>) -> Result<()> {
    for known in message.known.iter().filter(|known| !is_left_out(known)) {
        field(message, known, out)?;
    }
    for occurrence in message.occurrences(message.unused.clone()) {
        if let (None, found) = occurrence? {
            out.unknown(&mut *message.file.window.borrow_mut(), found.whole)?;
        }
    }
    Ok(())
}

/// Whether it has its default, and no presence to tell that from absence.
fn is_left_out(known: &KnownField) -> bool {
    let KnownField { field, last, .. } = known;
    field.presence == Presence::Implicit
        && last.payload().map_or_else(|| field.integer(last) == 0, |it| it.is_empty())
}

fn field(message: &StoredMessage<'_>, known: &KnownField, out: &mut Printer<'_>) -> Result<()> {
    let field = known.field;
    match (field.presence, field.kind) {
        (Presence::Map, _) => message.entries(known, &mut drop)?.try_for_each(|it| {
            out.open(field.name)?;
            entry(&it?, out)?;
            out.close()
        }),
        // Strings are mostly names, which are wanted however many there are.
        (Presence::Repeated, Kind::Number(_) | Kind::Bytes)
            if out.elide(field.name, known.size)? =>
        {
            Ok(())
        }
        (Presence::Repeated, _) => {
            message.values(known).try_for_each(|found| value(message, field, &found?, out))
        }
        (_, Kind::Message(_)) => nested(field, &message.merged(known)?, out),
        _ => value(message, field, &known.last, out),
    }
}

/// Prints one occurrence of a field.
fn value(
    message: &StoredMessage<'_>,
    field: &Field,
    found: &FieldRange,
    out: &mut Printer<'_>,
) -> Result<()> {
    let mut rest = found.payload().unwrap_or_default();
    match field.kind {
        Kind::Number(number) => {
            while !rest.is_empty() {
                let bits = message.file.take_number(&mut rest, number)?;
                out.scalar(field.name, NumberText(number, bits))?;
            }
            let single = number.bits_of(found.content);
            single.map_or(Ok(()), |bits| out.scalar(field.name, NumberText(number, bits)))
        }
        Kind::Message(_) => nested(field, &message.item(field, found)?, out),
        _ if out.elide(field.name, rest.end - rest.start)? => Ok(()),
        Kind::Text | Kind::LaxText | Kind::Bytes => {
            let is_text = !matches!(field.kind, Kind::Bytes);
            out.string(field.name, &mut *message.file.window.borrow_mut(), rest, is_text)
        }
    }
}

fn nested(field: &Field, message: &StoredMessage<'_>, out: &mut Printer<'_>) -> Result<()> {
    out.open(field.name)?;
    print(message, out)?;
    out.close()
}

/// Prints the key and the value, which have their defaults if they are absent, and nothing else.
fn entry(entry: &StoredMessage<'_>, out: &mut Printer<'_>) -> Result<()> {
    for it in entry.schema.fields {
        // Protobuf leaves out a default, but the library prints an empty name as a key.
        let is_name = it.number == 1 && matches!(it.kind, Kind::Text);
        match (entry.of(it).filter(|known| !is_left_out(known)), it.kind) {
            (Some(known), _) => field(entry, known, out),
            (None, _) if it.presence == Presence::Implicit && !is_name => Ok(()),
            (None, Kind::Number(number)) => out.scalar(it.name, NumberText(number, 0)),
            (None, Kind::Message(_)) => out.open(it.name).and_then(|()| out.close()),
            (None, Kind::Text | Kind::LaxText | Kind::Bytes) => out.scalar(it.name, "\"\""),
        }?;
    }
    Ok(())
}
