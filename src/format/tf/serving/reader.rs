//! Reads all of a `PredictRequest` or a `PredictResponse`.

use alloc::vec::Vec;

use super::lookup::read_entry;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::inference::{Direction, Envelope, Received, Version, owned_text};
use crate::format::message::{BadText, Decoder, Field};
use crate::format::tf::map::Map;
use crate::format::tf::schema::predict;
use crate::format::tf::{ModelSpec, VersionChoice, tensor};
use crate::proto::{self, Fields};
use crate::tensor::Origin;

/// The numbers of a message's `ModelSpec` and of its map of tensors.
pub(super) fn fields(direction: Direction) -> [u32; 2] {
    match direction {
        Direction::Request => [predict::REQUEST_SPEC, predict::INPUTS],
        Direction::Response => [predict::RESPONSE_SPEC, predict::OUTPUTS],
    }
}

pub(crate) fn read<'a>(
    direction: Direction,
    bytes: &'a [u8],
    limits: &Limits,
    budget: &mut Budget,
) -> Result<Received<'a>> {
    let envelope = envelope(direction, bytes, limits, budget)?;
    let (mut root, mut map, mut tensors) = (Fields::new(bytes, limits), Map::default(), Vec::new());
    while let Some(entry) = root.next_message(fields(direction)[1])? {
        map.insert(entry, budget)?;
    }
    for (_, entry) in map.drain() {
        let (name, message) = read_entry(entry, limits)?;
        let origin = Origin { name, ..Origin::bare(bytes) };
        let tensor = tensor::decode_checked(&message, origin, limits)?;
        budget.push(&mut tensors, (proto::text(name)?, tensor))?;
    }
    Ok(Received { envelope, tensors })
}

pub(crate) fn envelope(
    direction: Direction,
    bytes: &[u8],
    limits: &Limits,
    budget: &mut Budget,
) -> Result<Envelope> {
    let mut envelope = model_in(bytes, fields(direction)[0], limits)?;
    let mut root = Fields::new(bytes, limits);
    while direction == Direction::Request
        && let Some(name) = root.next_bytes(predict::OUTPUT_FILTER)?
    {
        envelope.outputs.push(owned_text(name, budget)?);
    }
    Ok(envelope)
}

/// The `ModelSpec` in this field of a message.
pub(crate) fn model_spec<'a>(
    message: &'a [u8],
    field: u32,
    limits: &Limits,
) -> Result<Option<ModelSpec<'a>>> {
    let (mut spec, mut decoder) = (None, Decoder::new(message, limits, BadText::Refuse));
    decoder.pick(|d, n, value| Ok(n == field && spec.read(n, value, d)?))?;
    Ok(spec)
}

/// What that says.
pub(super) fn model_in(message: &[u8], field: u32, limits: &Limits) -> Result<Envelope> {
    let spec = model_spec(message, field, limits)?.unwrap_or_default();
    let version = spec.version_choice.map(|choice| match choice {
        VersionChoice::Version(number) => Version::Number(number.value),
        VersionChoice::VersionLabel(label) => Version::Label(label.into()),
    });
    Ok(Envelope { version, signature: spec.signature_name.into(), ..Envelope::new(spec.name) })
}
