//! The messages of ONNX's test data that are not read: `SequenceProto`, `OptionalProto`, `MapProto`.
//!
//! Each starts with a name and a type, where a `TensorProto` has its packed dims and its data type.
//! What comes next is nothing that a valid tensor of that type could have.

use crate::proto::{BYTES, Fields, VARINT, Value, short_tag, varint};

const NAME: u8 = short_tag(1, BYTES);
const TYPE: u8 = short_tag(2, VARINT);
const TENSORS: u8 = short_tag(3, BYTES);
const SPARSE_TENSORS: u8 = short_tag(4, BYTES);
const SEQUENCES: u8 = short_tag(5, BYTES);
const MAPS: u8 = short_tag(6, BYTES);
const OPTIONALS: u8 = short_tag(7, BYTES);
const INTEGER_KEYS: u8 = short_tag(3, VARINT);
const STRING_KEYS: u8 = short_tag(4, BYTES);

/// What a file of `len` bytes is, if its first bytes tell.
pub(crate) fn identify(head: &[u8], len: u64) -> Option<&'static str> {
    let (name, rest) = match head {
        [NAME, rest @ ..] => delimited(rest)?,
        _ => (&[][..], head),
    };
    let is_text = str::from_utf8(name).is_ok_and(|name| !name.contains(char::is_control));
    let (true, [TYPE, kind, rest @ ..]) = (is_text, rest) else { return None };
    let Some((&tag, rest)) = rest.split_first() else {
        let is_whole = head.len() as u64 == len;
        return is_whole
            .then_some("an empty ONNX SequenceProto or OptionalProto, or a tensor without values");
    };
    let (item, _) = delimited(rest).unwrap_or_default();
    let is_named_message = matches!(item, [NAME | TYPE, _, ..]);
    let is_sequence = match (kind, tag) {
        (_, INTEGER_KEYS) | (8, STRING_KEYS) => {
            return Some("an ONNX MapProto of test data, which is no single tensor");
        }
        (1, TENSORS) => !is_segment(item),
        (2, SPARSE_TENSORS) | (4, MAPS) | (5, OPTIONALS) => is_named_message,
        // This one is also how `int8` values are stored, which take 1 to 10 bytes each.
        (3, SEQUENCES) => {
            let elements = name.iter().fold(1u64, |count, &size| count.saturating_mul(size.into()));
            let stored = varint::take(&mut { rest }).unwrap_or(0);
            let could_be_values = (elements..=elements.saturating_mul(10)).contains(&stored);
            is_named_message && (name.is_empty() || !could_be_values)
        }
        _ => false,
    };
    is_sequence
        .then_some("an ONNX SequenceProto or OptionalProto of test data, which is no single tensor")
}

/// As much of a payload as there is, and what follows it.
fn delimited(mut bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let len = varint::take(&mut bytes).ok()?;
    Some(bytes.split_at(len.min(bytes.len() as u64) as usize))
}

/// A tensor's segment is only numbers.
fn is_segment(message: &[u8]) -> bool {
    let mut fields = Fields::checked(message);
    loop {
        match fields.next() {
            Ok(Some((_, Value::Varint(_)))) => {}
            other => return matches!(other, Ok(None)),
        }
    }
}
