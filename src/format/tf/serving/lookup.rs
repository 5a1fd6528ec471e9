//! One tensor out of a TF Serving message, with no index and no allocation.

use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::format::tf::schema::map_entry::{KEY, VALUE};
use crate::format::tf::schema::predict::{INPUTS, OUTPUTS};
use crate::format::tf::{plain, tensor};
use crate::proto::{Fields, Parts, Value};
use crate::tensor::{Origin, Tensor};

/// Decodes the input called `name` of a serialized `PredictRequest`, with the default limits.
///
/// To list all inputs, open the bytes as a `Model`.
///
/// # Errors
///
/// If there is no such input; otherwise as [`decode_tensor`](crate::tf::decode_tensor).
#[inline(always)]
pub fn decode_input<'a>(request: &'a [u8], name: &str) -> Result<Tensor<'a>> {
    decode_entry(request, INPUTS, name)
}

/// Decodes the output called `name` of a serialized `PredictResponse`, with the default limits.
///
/// To list all outputs, open the bytes as a `Model`.
///
/// ```
/// let response = b"\x0a\x0f\x0a\x01y\x12\x0a\x08\x01\x12\x00\x2a\x04\0\0\x80\x3f";
/// let y = tensorwire::tf::decode_output(response, "y")?;
/// assert_eq!(y.view::<f32>()?.get(0), Some(1.0));
/// # Ok::<(), tensorwire::Error>(())
/// ```
///
/// # Errors
///
/// If there is no such output; otherwise as [`decode_tensor`](crate::tf::decode_tensor).
#[inline(always)]
pub fn decode_output<'a>(response: &'a [u8], name: &str) -> Result<Tensor<'a>> {
    decode_entry(response, OUTPUTS, name)
}

#[inline(always)]
fn decode_entry<'a>(input: &'a [u8], map: u32, name: &str) -> Result<Tensor<'a>> {
    let limits = Limits::new();
    let (key, message) =
        find(input, map, name, &limits).map_err(|e| e.within(input).in_tensor(name))?;
    let origin = Origin { name: key, ..Origin::bare(input) };
    if message.later().is_empty()
        && let Some(tensor) = plain::decode(message.first(), origin, &limits)
    {
        return Ok(tensor);
    }
    Tensor::out_of_line(|| tensor::decode_checked(&message, origin, &limits))
}

/// The key and the value of the last entry for `name`.
#[inline(always)]
fn find<'a>(
    input: &'a [u8],
    map: u32,
    name: &str,
    limits: &Limits,
) -> Result<(&'a [u8], Parts<'a>)> {
    let (mut root, mut found) = (Fields::new(input, limits), None);
    while let Some(entry) = root.next_message(map)? {
        let (key, value) = read_entry(entry, limits)?;
        if key == name.as_bytes() {
            found = Some((key, value));
        }
    }
    found.ok_or_else(|| error!(NotFound, "the message has no tensor of this name"))
}

/// The key and the value of an entry.
#[inline(always)]
pub(crate) fn read_entry<'a>(
    mut entry: Fields<'a>,
    limits: &Limits,
) -> Result<(&'a [u8], Parts<'a>)> {
    // A missing value is an empty message, which is placed at its entry.
    let (mut key, mut value) = (&[][..], Parts::from(entry.nested(&entry.rest()[..0])?));
    while let Some(field) = entry.next()? {
        match field {
            (KEY, Value::Bytes(bytes)) => key = bytes,
            (VALUE, Value::Bytes(part)) => value.push(entry.nested(part)?, limits)?,
            _ => {}
        }
    }
    Ok((key, value))
}
