//! Messages with a schema, printed as protobuf prints them once parsed: fields by number, repeats
//! of a single field merged, maps by key, and unknown fields last.

use std::collections::BTreeMap;

use super::printer::Printer;
use super::survey::{KnownField, Occurrence, Stored};
use crate::jobs::protobuf::error::Result;
use crate::jobs::protobuf::pages::Span;
use crate::jobs::protobuf::scan::{Depth, Value};
use crate::jobs::protobuf::schema::{Field, Kind, Presence, Schema, Shown};

/// A map's key, which is a number or a string.
#[derive(PartialEq, Eq, PartialOrd, Ord, Default)]
struct Key {
    number: i128,
    text: Vec<u8>,
}

impl Printer<'_> {
    /// Prints the fields of a message that has been checked.
    pub fn message(&mut self, message: Stored<'_>) -> Result<()> {
        let survey = message.survey(self.pages)?;
        for found in &survey.known {
            if found.field.presence != Presence::Implicit || !is_default(found) {
                self.field(message, found)?;
            }
        }
        let mut occurrences = message.occurrences(survey.unknown);
        while let Some(Occurrence { field, span, .. }) = occurrences.next(self.pages)? {
            if field.is_none() {
                self.unknown_fields(span)?;
            }
        }
        Ok(())
    }

    fn field(&mut self, message: Stored<'_>, found: &KnownField) -> Result<()> {
        let (field, memory_used) = (found.field, self.memory_used);
        match (field.presence, field.kind) {
            (Presence::Map, Kind::Message(entry)) => self.map(message, found, entry),
            (Presence::Repeated | Presence::Map, _) => self.repeated(message, found),
            (
                Presence::Implicit | Presence::Optional | Presence::OneOf(_),
                Kind::Message(schema),
            ) => {
                let parts = self.parts(message, found)?;
                self.nested(field, schema, &parts, message.depth.inside(found.extent.start)?)
            }
            (Presence::Implicit | Presence::Optional | Presence::OneOf(_), _) => {
                self.value(field, found.last, message.depth)
            }
        }?;
        self.memory_used = memory_used;
        Ok(())
    }

    fn repeated(&mut self, message: Stored<'_>, found: &KnownField) -> Result<()> {
        // Strings are mostly names, which are wanted however many there are.
        let is_data = matches!(found.field.kind, Kind::Number(_) | Kind::Bytes);
        if is_data && self.elide(found.field.name, found.size)? {
            return Ok(());
        }
        let mut occurrences = message.occurrences(found.extent);
        while let Some(value) = occurrences.next_of(found.field, self.pages)? {
            self.value(found.field, value, message.depth)?;
        }
        Ok(())
    }

    /// Prints one occurrence of a field in a message of `depth`.
    fn value(&mut self, field: &Field, value: Value, depth: Depth) -> Result<()> {
        let Value::Delimited(mut span) = value else {
            let Kind::Number(number) = field.kind else { unreachable!("the wire type fits") };
            return self.scalar(field.name, Shown(number, number.bits_of(value).unwrap_or(0)));
        };
        match field.kind {
            Kind::Number(number) => {
                while !span.is_empty() {
                    let bits = self.pages.take_number(&mut span, number.width())?;
                    self.scalar(field.name, Shown(number, bits))?;
                }
                Ok(())
            }
            Kind::Message(schema) => self.nested(field, schema, &[span], depth.inside(span.start)?),
            Kind::Text | Kind::LaxText | Kind::Bytes if self.elide(field.name, span.len())? => {
                Ok(())
            }
            Kind::Text | Kind::LaxText => self.string(field.name, span, true),
            Kind::Bytes => self.string(field.name, span, false),
        }
    }

    fn nested(
        &mut self,
        field: &Field,
        schema: &'static Schema,
        parts: &[Span],
        depth: Depth,
    ) -> Result<()> {
        self.open(field.name)?;
        self.message(Stored { schema, parts, depth })?;
        self.close()
    }

    /// The occurrences of a single message.
    fn parts(&mut self, message: Stored<'_>, found: &KnownField) -> Result<Vec<Span>> {
        let (mut parts, mut occurrences) = (Vec::new(), message.occurrences(found.extent));
        while let Some(Value::Delimited(part)) = occurrences.next_of(found.field, self.pages)? {
            if !part.is_empty() {
                // The list doubles as it grows.
                self.charge(2 * size_of::<Span>() as u64, part.start)?;
                parts.push(part);
            }
        }
        Ok(parts)
    }

    fn map(
        &mut self,
        message: Stored<'_>,
        found: &KnownField,
        schema: &'static Schema,
    ) -> Result<()> {
        let depth = message.depth.inside(found.extent.start)?;
        let (mut entries, mut occurrences) = (BTreeMap::new(), message.occurrences(found.extent));
        while let Some(Value::Delimited(entry)) = occurrences.next_of(found.field, self.pages)? {
            let memory_used = self.memory_used;
            let key = self.key(Stored { schema, parts: &[entry], depth })?;
            if entries.insert(key, entry).is_some() {
                self.memory_used = memory_used;
            }
        }
        for entry in entries.into_values() {
            self.open(found.field.name)?;
            self.entry(Stored { schema, parts: &[entry], depth })?;
            self.close()?;
        }
        Ok(())
    }

    /// Reads an entry's key, and charges for its place in a map.
    fn key(&mut self, entry: Stored<'_>) -> Result<Key> {
        // A B-tree's nodes are about half full, and the text has an allocation of its own.
        self.charge(3 * size_of::<(Key, Span)>() as u64, entry.parts[0].start)?;
        let (survey, mut key) = (entry.survey(self.pages)?, Key::default());
        let Some(found) = survey.of(&entry.schema.fields[0]) else { return Ok(key) };
        if let Value::Delimited(span) = found.last {
            self.charge(span.len(), span.start)?;
            self.pages.for_each_piece(span, |piece| {
                key.text.extend_from_slice(piece);
                Ok(())
            })?;
        } else if let Kind::Number(number) = found.field.kind {
            key.number = number.integer(number.bits_of(found.last).unwrap_or(0));
        }
        Ok(key)
    }

    /// Prints the key and the value, which have their defaults if they are absent, and nothing else.
    fn entry(&mut self, entry: Stored<'_>) -> Result<()> {
        let survey = entry.survey(self.pages)?;
        for field in entry.schema.fields {
            let found = survey.of(field);
            // Protobuf leaves out a default, but the library prints an empty name as a key.
            let is_name = field.number == 1 && matches!(field.kind, Kind::Text);
            if field.presence == Presence::Implicit && found.is_none_or(is_default) && !is_name {
                continue;
            }
            match (found, field.kind) {
                (Some(found), _) => self.field(entry, found),
                (None, Kind::Number(number)) => self.scalar(field.name, Shown(number, 0)),
                (None, Kind::Message(schema)) => self.nested(field, schema, &[], entry.depth),
                (None, Kind::Text | Kind::LaxText | Kind::Bytes) => self.scalar(field.name, "\"\""),
            }?;
        }
        Ok(())
    }
}

fn is_default(found: &KnownField) -> bool {
    match found.field.kind {
        Kind::Number(number) => {
            number.bits_of(found.last).is_some_and(|bits| number.integer(bits) == 0)
        }
        Kind::Text | Kind::LaxText | Kind::Bytes => {
            matches!(found.last, Value::Delimited(span) if span.is_empty())
        }
        Kind::Message(_) => false,
    }
}
