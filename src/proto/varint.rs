//! Single varints. Long runs of them go through `kernel`.

use crate::base::error::{Error, Result, error};

/// The most bytes that a value may take.
const VALUE_BYTES: usize = 10;
/// The most bytes that a tag or a length may take.
const SHORT_BYTES: usize = 5;

/// Takes a value off the front of `input`. Bits past the 64th are dropped.
#[inline(always)]
pub(crate) fn take(input: &mut &[u8]) -> Result<u64> {
    take_up_to(input, VALUE_BYTES)
}

/// Takes a tag or a length off the front of `input`.
#[inline(always)]
pub(crate) fn take_short(input: &mut &[u8]) -> Result<u64> {
    take_up_to(input, SHORT_BYTES)
}

/// Takes a length, and that many bytes, off the front of `input`.
#[inline(always)]
pub(crate) fn take_delimited<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let start = *input;
    let len = take_short(input)?;
    if len > input.len() as u64 {
        return Err(past_the_end(len, input.len() as u64, start));
    }
    let (payload, rest) = input.split_at(len as usize);
    *input = rest;
    Ok(payload)
}

/// A varint of up to `MOST` bytes and what follows it, for shortcuts, which need no error.
#[inline(always)]
pub(crate) fn split<const MOST: usize>(input: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for i in 0..MOST {
        let byte = *input.get(i)?;
        value |= u64::from(byte & 0x7f) << (7 * i);
        if byte < 0x80 {
            return Some((value, &input[i + 1..]));
        }
    }
    None
}

#[inline(always)]
fn take_up_to(input: &mut &[u8], max_len: usize) -> Result<u64> {
    let (value, rest) = match **input {
        [a @ ..0x80, ref rest @ ..] => (u64::from(a), rest),
        [a, b @ ..0x80, ref rest @ ..] => (u64::from(a & 0x7f) | u64::from(b) << 7, rest),
        [a, b, c @ ..0x80, ref rest @ ..] => {
            (u64::from(a & 0x7f) | u64::from(b & 0x7f) << 7 | u64::from(c) << 14, rest)
        }
        _ => match decode_long(input, max_len) {
            (_, 0) => return Err(unterminated(input, max_len)),
            (value, len) => (value, &input[len..]),
        },
    };
    *input = rest;
    Ok(value)
}

/// The value and its length, which is 0 if it does not end. A pair comes back in registers.
#[inline(never)]
fn decode_long(input: &[u8], max_len: usize) -> (u64, usize) {
    let mut value = 0;
    for (i, &byte) in input.iter().take(max_len).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * i);
        if byte < 0x80 {
            return (value, i + 1);
        }
    }
    (0, 0)
}

/// The error for a varint at the start of `input` that does not end within `max_len` bytes.
#[cold]
fn unterminated(input: &[u8], max_len: usize) -> Error {
    if input.len() < max_len {
        error!(Malformed, "the data ends inside a varint").at(input)
    } else {
        error!(Malformed, "a varint is longer than {max_len} bytes").at(input)
    }
}

/// The error for the value at the start of `input`, which a kernel has refused.
#[cold]
pub(crate) fn bad_value(input: &[u8]) -> Error {
    unterminated(input, VALUE_BYTES)
}

#[cold]
pub(crate) fn past_the_end(len: u64, left: u64, at: &[u8]) -> Error {
    error!(Malformed, "truncated or damaged: a field needs {len} bytes, but only {left} are left")
        .at(at)
}
