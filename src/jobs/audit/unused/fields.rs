//! The fields of a protobuf file that a parser would drop, or keep only as unknown.

use std::ops::Range;

use super::values::TensorValues;
use crate::Result;
use crate::jobs::protobuf::schema::{Kind, Presence};
use crate::jobs::protobuf::{KnownField, StoredMessage};

pub(super) fn find(message: &StoredMessage<'_>, unused: &mut dyn FnMut(Range<u64>)) -> Result<()> {
    let mut values = TensorValues::of(message)?;
    let suspects = if values.is_some() { 0..u64::MAX } else { message.unused.clone() };
    for occurrence in message.occurrences(suspects) {
        let (field, found) = occurrence?;
        let ignored = values.as_mut().map(|values| values.ignored(message.file, &found, field));
        let counts = |known: &KnownField| match (known.field.presence, known.field.kind) {
            (Presence::Repeated, _) | (_, Kind::Message(_)) => {
                known.extent.contains(&found.whole.start)
            }
            _ => known.last.whole == found.whole,
        };
        match ignored.transpose()?.flatten() {
            Some(ignored) => unused(ignored),
            None if field.and_then(|field| message.of(field)).is_some_and(counts) => {}
            None => unused(found.whole),
        }
    }
    for known in &message.known {
        match (known.field.presence, known.field.kind) {
            (Presence::Map, _) => {
                message.entries(known, unused)?.try_for_each(|it| find(&it?, unused))
            }
            (Presence::Repeated, Kind::Message(_)) => {
                // A value that is passed over has been counted whole.
                let used = values.as_ref().map_or(usize::MAX, |values| values.used(known.field));
                message
                    .values(known)
                    .take(used)
                    .try_for_each(|it| find(&message.item(known.field, &it?)?, unused))
            }
            (_, Kind::Message(_)) => find(&message.merged(known)?, unused),
            _ => Ok(()),
        }?;
    }
    Ok(())
}
