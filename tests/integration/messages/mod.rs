//! The public messages, the writers, descriptions and alignment.

mod align;
mod describe;
mod limits;
mod oracle;
mod properties;
mod rules;
mod serving;
mod sparse;
mod text;
mod writers;

use prost::encoding::{bytes, uint64};

use crate::check;

/// A varint field.
fn number(field: u32, value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    uint64::encode(field, &value, &mut out);
    out
}

/// A length-delimited field.
fn field(field: u32, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let mut out = Vec::new();
    bytes::encode(field, &payload.as_ref().to_vec(), &mut out);
    out
}

/// A message field made of these fields.
fn message(number: u32, fields: &[Vec<u8>]) -> Vec<u8> {
    field(number, fields.concat())
}

/// `payload` inside a field of each number, the first being the outermost.
fn nest(path: &[u32], payload: &[u8]) -> Vec<u8> {
    path.iter().rfold(payload.to_vec(), |inner, &number| field(number, inner))
}
