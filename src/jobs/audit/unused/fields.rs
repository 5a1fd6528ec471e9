//! The fields of a protobuf file that a parser would drop, or keep only as unknown.

use std::collections::HashMap;

use super::values::TensorValues;
use crate::jobs::audit::message::{MergedMessage, Occurrence, ProtobufFile};
use crate::jobs::protobuf::error::{Place, Result};
use crate::jobs::protobuf::pages::Span;
use crate::jobs::protobuf::scan::Depth;
use crate::jobs::protobuf::schema::{Field, Kind, Presence, Schema};

pub(super) fn find(
    file: &ProtobufFile,
    schema: &'static Schema,
    found: impl FnMut(Span),
) -> Result<()> {
    Walk { file, found }.message(&file.root(), schema, file.depth)
}

struct Walk<'f, F> {
    file: &'f ProtobufFile,
    found: F,
}

/// The occurrences of a singular field that count so far: the last, or a message's parts.
struct Slot {
    field: &'static Field,
    occurrences: Vec<Occurrence>,
}

impl<F: FnMut(Span)> Walk<'_, F> {
    fn message(
        &mut self,
        parts: &MergedMessage<'_>,
        schema: &'static Schema,
        depth: Depth,
    ) -> Result<()> {
        let within = |error: crate::jobs::dump::Error| error.within(Place::Message(schema.name));
        let mut values = TensorValues::of(schema, parts).map_err(within)?;
        let (mut slots, mut entries) = (Vec::new(), HashMap::new());
        let take = |it: Occurrence| {
            let field = schema.field_of(it.number, it.value);
            let ignored = values.as_mut().map(|values| values.ignored(self.file, it, field));
            match (field, ignored.transpose()?.flatten()) {
                (_, Some(ignored)) => (self.found)(ignored),
                (None, None) => (self.found)(it.encoded),
                (Some(field), None) => match field.presence {
                    Presence::Repeated => self.descend(field, &[it], depth)?,
                    Presence::Map => {
                        let replaced = entries.insert(self.key(it)?, (field, it));
                        replaced.inspect(|(_, entry)| (self.found)(entry.encoded));
                        self.file.check_count(entries.len(), it.encoded)?;
                    }
                    Presence::Implicit | Presence::Optional | Presence::OneOf(_) => {
                        self.replace(&mut slots, field, it)?;
                    }
                },
            }
            Ok(())
        };
        parts.for_each(take).map_err(within)?;
        let mut entries: Vec<_> = entries.into_values().collect();
        entries.sort_by_key(|(_, entry)| entry.encoded.start);
        entries.into_iter().try_for_each(|(field, entry)| self.descend(field, &[entry], depth))?;
        slots.iter().try_for_each(|slot| self.descend(slot.field, &slot.occurrences, depth))
    }

    /// Takes an occurrence of a singular field, which replaces or joins those before it.
    fn replace(
        &mut self,
        slots: &mut Vec<Slot>,
        field: &'static Field,
        it: Occurrence,
    ) -> Result<()> {
        let is_rival = |other: &Field| match field.presence {
            Presence::OneOf(_) => other.presence == field.presence,
            Presence::Implicit | Presence::Optional | Presence::Repeated | Presence::Map => {
                other.number == field.number
            }
        };
        let Some(slot) = slots.iter_mut().find(|slot| is_rival(slot.field)) else {
            slots.push(Slot { field, occurrences: vec![it] });
            return Ok(());
        };
        if slot.field.number != field.number || !matches!(field.kind, Kind::Message(_)) {
            slot.occurrences.drain(..).for_each(|replaced| (self.found)(replaced.encoded));
        }
        slot.field = field;
        slot.occurrences.push(it);
        self.file.check_count(slot.occurrences.len(), it.encoded)
    }

    fn descend(&mut self, field: &Field, occurrences: &[Occurrence], depth: Depth) -> Result<()> {
        let Kind::Message(schema) = field.kind else { return Ok(()) };
        let spans = occurrences.iter().filter_map(Occurrence::payload).collect();
        let depth = depth.inside(occurrences[0].encoded.start)?;
        self.message(&MergedMessage { file: self.file, spans }, schema, depth)
    }

    /// Which map an entry is in, and its key, which is a string or a number.
    fn key(&self, entry: Occurrence) -> Result<(u32, Vec<u8>, i32)> {
        const KEY: u32 = 1;
        let fields = self.file.message(entry.payload().unwrap_or_default());
        Ok(match fields.last(KEY)? {
            Some(text) => (entry.number, self.file.bytes(text)?, 0),
            None => (entry.number, Vec::new(), fields.int(KEY)?),
        })
    }
}
