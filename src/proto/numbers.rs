//! One occurrence of a repeated number field: a single value or a packed run.

use super::{Value, varint};
use crate::base::error::{Result, error};

#[inline(always)]
pub(crate) fn varints(value: Value<'_>, mut visit: impl FnMut(u64) -> Result<()>) -> Result<()> {
    match value {
        Value::Varint(single) => visit(single)?,
        Value::Bytes(mut run) => {
            while !run.is_empty() {
                visit(varint::take(&mut run)?)?;
            }
        }
        Value::Fixed32(_) | Value::Fixed64(_) | Value::Group(_) => {}
    }
    Ok(())
}

pub(crate) fn floats(value: Value<'_>, mut visit: impl FnMut(f32) -> Result<()>) -> Result<()> {
    match value {
        Value::Fixed32(single) => visit(f32::from_le_bytes(*single)),
        Value::Bytes(run) => match run.as_chunks() {
            (floats, []) => floats.iter().try_for_each(|&float| visit(f32::from_le_bytes(float))),
            (_, rest) => Err(error!(Malformed, "packed floats end inside a value").at(rest)),
        },
        Value::Varint(_) | Value::Fixed64(_) | Value::Group(_) => Ok(()),
    }
}
