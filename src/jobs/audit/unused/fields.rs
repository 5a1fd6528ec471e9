//! The fields of a protobuf file that a parser would drop, or keep only as unknown.

use std::ops::Range;

use super::values::TensorValues;
use crate::Result;
use crate::jobs::protobuf::StoredMessage;
use crate::jobs::protobuf::schema::{Kind, Presence};

pub(super) fn find(message: &StoredMessage<'_>, unused: &mut dyn FnMut(Range<u64>)) -> Result<()> {
    let mut values = TensorValues::of(message)?;
    for occurrence in message.occurrences(0..u64::MAX) {
        let (field, found) = occurrence?;
        if let Some(values) = &mut values
            && let Some(ignored) = values.ignored(message.file, &found, field)?
        {
            unused(ignored);
            continue;
        }
        let known = field.and_then(|field| message.of(field));
        let Some(known) = known.filter(|known| known.extent.contains(&found.whole.start)) else {
            unused(found.whole);
            continue;
        };
        let is_last = found.whole == known.last.whole;
        match (known.field.presence, known.field.kind) {
            (Presence::Repeated, Kind::Message(_)) => {
                find(&message.item(known.field, &found)?, unused)?
            }
            (Presence::Map, _) if is_last => {
                message.entries(known, unused)?.try_for_each(|entry| find(&entry?, unused))?;
            }
            (_, Kind::Message(_)) if is_last => find(&message.merged(known)?, unused)?,
            (Presence::Repeated, _) | (_, Kind::Message(_)) => {}
            _ if is_last => {}
            _ => unused(found.whole),
        }
    }
    Ok(())
}
