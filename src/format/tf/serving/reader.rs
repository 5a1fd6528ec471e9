//! Reads all of a `PredictRequest` or a `PredictResponse`.

use alloc::vec::Vec;

use super::lookup::read_entry;
use crate::base::budget::Budget;
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::format::inference::{Direction, Envelope, Received, Version, owned_text, typed};
use crate::format::message::{BadText, Decoder, Field};
use crate::format::tf::map::Map;
use crate::format::tf::schema::field::{FLOAT8_VAL, TENSOR_CONTENT};
use crate::format::tf::schema::predict;
use crate::format::tf::{ModelSpec, VersionChoice, tensor};
use crate::proto::{self, Fields, Parts};
use crate::tensor::{Origin, Tensor};

/// The numbers of a message's `ModelSpec` and of its map of tensors.
pub(crate) const fn fields(direction: Direction) -> [u32; 2] {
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
        check_exact(&message, &tensor).map_err(|error| origin.locate(error.at(message.first())))?;
        typed::charge(tensor.shape(), &message, budget)?;
        budget.push(&mut tensors, (proto::text(name)?, tensor))?;
    }
    Ok(Received { envelope, tensors })
}

/// Refuses values that TensorFlow would pass over. Too few are a fill, which its writers rely on.
fn check_exact(message: &Parts<'_>, tensor: &Tensor<'_>) -> Result<()> {
    let len_of = |number| -> Result<usize> {
        message
            .iter()
            .try_fold(0, |len, part| Ok(part.last_bytes(number)?.map_or(len, <[u8]>::len)))
    };
    let (dtype, has_content, float8) =
        (tensor.dtype(), len_of(TENSOR_CONTENT)? > 0, len_of(FLOAT8_VAL)? as u64);
    let own = if has_content { 0 } else { tensor::typed_field(dtype) };
    let stored = typed::count_values(message, own, tensor::encoding_of, dtype)? + float8;
    let len = tensor.len().saturating_mul(if dtype.is_complex() { 2 } else { 1 });
    if float8 > 0 && own != FLOAT8_VAL {
        Err(error!(Malformed, "field {FLOAT8_VAL} has values, which are not the tensor's"))
    } else if has_content && len == 0 {
        Err(error!(Malformed, "the shape {:?} takes no bytes, but some are stored", tensor.shape()))
    } else if stored > len {
        Err(typed::miscount(tensor.shape(), len, stored))
    } else {
        Ok(())
    }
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
