//! The changes to a field. Each leaves a message that protobuf parses.

use std::iter;

use fastrand::Rng;

use super::sites::{Site, Sites, Step};
use crate::Result;
use crate::base::error::Excerpt;
use crate::jobs::protobuf::schema::{Kind, Number, NumberText, Presence};
use crate::proto::ranged::take_fixed;
use crate::proto::writer::Output;
use crate::proto::{FIXED32, FIXED64, Fields, VARINT, Value, varint};

/// The bytes that take the field's place, and words for the change.
type Change = (Vec<u8>, String);

/// Makes some change to the field at `site`.
pub(super) fn apply(site: &Site<'_>, sites: &Sites<'_>, rng: &mut Rng) -> Result<Change> {
    /// Adding a longer field could take the message past protobuf's 2 GiB.
    const MOST_REPEATED: usize = 1 << 20;
    let step @ Step { field, whole, .. } = site.step();
    let repeats = field.presence == Presence::Repeated && whole.len() <= MOST_REPEATED;
    let change = match (rng.u8(..10), field.kind, step.value) {
        (0, ..) => None,
        (1, ..) if repeats => Some((whole.repeat(2), "repeated".into())),
        (2, ..) => add_neighbour(step, rng),
        (_, Kind::Number(number), Value::Bytes(run)) => in_run(field.number, number, run, rng),
        (_, Kind::Number(number), value) => single(field.number, number, value, rng),
        (3..8, Kind::Text | Kind::LaxText | Kind::Message(_), _) if !is_number(step.value) => {
            let other = sites.choose_like(site, rng)?;
            // A message from higher up could nest deeper than protobuf allows.
            if other.depth() < site.depth() || other.step().whole.len() > MOST_REPEATED {
                return Ok(removed());
            }
            let words = match (field.kind, step.value, other.step().value) {
                (Kind::Text | Kind::LaxText, Value::Bytes(old), Value::Bytes(new)) => {
                    quoted(old, new)
                }
                _ => format!("replaced by {}", other.describe()?),
            };
            Some((other.step().whole.into(), words))
        }
        (_, Kind::Text | Kind::LaxText, Value::Bytes(old)) => Some(text(field.number, old, rng)),
        (3..9, Kind::Bytes, Value::Bytes(old @ [_, ..])) => Some(bytes(field.number, old, rng)),
        _ => Some((delimited(field.number, &[]), "emptied".into())),
    };
    Ok(change.filter(|(new, _)| new != whole).unwrap_or_else(removed))
}

fn removed() -> Change {
    (Vec::new(), "removed".into())
}

/// Sets another number of the same message, which need not be there yet.
fn add_neighbour(step: Step<'_>, rng: &mut Rng) -> Option<Change> {
    // Protobuf would take the later value.
    let comes_later = |number| {
        let mut later = Fields::checked(step.after);
        iter::from_fn(|| later.next().ok()?).any(|field| field.0 == number)
    };
    let numbers = step.schema.fields.iter().filter_map(|field| match field.kind {
        Kind::Number(number) if field.name != "crc32c" && !comes_later(field.number) => {
            Some((field, number))
        }
        _ => None,
    });
    let (field, number) = rng.choice(Vec::from_iter(numbers))?;
    let (bits, mut out) = (edge_value(number, 0, rng), step.whole.to_vec());
    put_field(&mut out, field.number, number, bits);
    Some((out, format!("followed by {} = {}", field.name, NumberText(number, bits))))
}

fn single(field: u32, number: Number, value: Value<'_>, rng: &mut Rng) -> Option<Change> {
    let old = match value {
        Value::Varint(bits) => bits,
        Value::Fixed32(&bytes) => u32::from_le_bytes(bytes).into(),
        Value::Fixed64(&bytes) => u64::from_le_bytes(bytes),
        Value::Bytes(_) | Value::Group(_) => return None,
    };
    let (new, mut out) = (edge_value(number, old, rng), Vec::new());
    put_field(&mut out, field, number, new);
    Some((out, format!("{} -> {}", NumberText(number, old), NumberText(number, new))))
}

/// Changes, drops or repeats one number of a packed run.
fn in_run(field: u32, number: Number, run: &[u8], rng: &mut Rng) -> Option<Change> {
    let at = position(run, rng)?;
    let (start, position) = match number.width() {
        Some(width) => (at - at % width, at / width),
        None => {
            let start = run[..at].iter().rposition(|&byte| byte < 0x80).map_or(0, |end| end + 1);
            (start, run[..start].iter().filter(|&&byte| byte < 0x80).count())
        }
    };
    let mut after = &run[start..];
    let old = match number.width() {
        Some(width) => take_fixed(&mut after, width).ok()?,
        None => varint::take(&mut after).ok()?,
    };
    let (new, mut middle) = (edge_value(number, old, rng), Vec::new());
    let (values, words) = match rng.u8(..4) {
        0 => (&[][..], "removed".into()),
        1 => (&[old, old][..], "repeated".into()),
        _ => (&[new][..], format!("{} -> {}", NumberText(number, old), NumberText(number, new))),
    };
    values.iter().for_each(|&bits| put_number(&mut middle, number, bits));
    Some((delimited(field, &[&run[..start], &middle, after]), format!("value {position}: {words}")))
}

/// ONNX keeps the offset and the length of external data as text.
fn is_number(value: Value<'_>) -> bool {
    matches!(value, Value::Bytes(text) if parse(text).is_some())
}

fn parse(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn text(field: u32, old: &[u8], rng: &mut Rng) -> Change {
    let new = match parse(old) {
        Some(old) => (edge_value(Number::Int64, old as u64, rng) as i64).to_string().into(),
        None if rng.bool() => {
            return (delimited(field, &[old, &[b'x'; 5000]]), "5,000 characters longer".into());
        }
        None => Vec::new(),
    };
    (delimited(field, &[&new]), quoted(old, &new))
}

/// Raw bytes are often a shape or an axis, so an integer among them gets an edge value.
fn bytes(field: u32, old: &[u8], rng: &mut Rng) -> Change {
    let (len, at) = (old.len(), position(old, rng).unwrap_or(0) / 8 * 8);
    match (rng.u8(..6), old[at..].split_first_chunk()) {
        (3.., Some((&word, after))) => {
            let new = edge_value(Number::Int64, u64::from_le_bytes(word), rng);
            let words =
                format!("int64 at byte {at}: {} -> {}", i64::from_le_bytes(word), new as i64);
            (delimited(field, &[&old[..at], &new.to_le_bytes(), after]), words)
        }
        (2, _) => (delimited(field, &[old, &[0]]), format!("{len} -> {} bytes", len + 1)),
        (choice, _) => {
            let kept = if choice == 0 { len / 2 } else { len - 1 };
            (delimited(field, &[&old[..kept]]), format!("{len} -> {kept} bytes"))
        }
    }
}

/// The bits of another value than `old`, at which range checks and arithmetic tend to fail.
fn edge_value(number: Number, old: u64, rng: &mut Rng) -> u64 {
    let floats = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f32::MAX.into(), 0.0, -1.0];
    let near = [old.wrapping_add(1), old.wrapping_sub(1), old.wrapping_mul(2), 0, 1, u64::MAX];
    let narrow = [255, 1 << 16, i32::MAX.into(), i32::MIN.into()].map(|it: i64| it as u64);
    let wide = [1 << 31, 1 << 32, 1 << 62, i64::MAX, i64::MIN].map(|it| it as u64);
    let mut values = match number {
        Number::Bool => vec![0, 1],
        Number::Float => floats.map(|it| (it as f32).to_bits().into()).into(),
        Number::Double => floats.map(f64::to_bits).into(),
        Number::Enum(names) => {
            names.values.iter().map(|it| it.0 as u64).chain([u64::MAX]).collect()
        }
        // ONNX's element types are plain integers.
        Number::Int32 | Number::UInt32 => [&near[..], &narrow, &[rng.u64(..25); 3]].concat(),
        _ => [&near[..], &narrow, &wide].concat(),
    };
    values.retain(|&new| number.integer(new) != number.integer(old));
    rng.choice(values).unwrap_or(0)
}

fn position(bytes: &[u8], rng: &mut Rng) -> Option<usize> {
    (!bytes.is_empty()).then(|| rng.u64(..bytes.len() as u64) as usize)
}

fn quoted(old: &[u8], new: &[u8]) -> String {
    let [old, new] = [old, new].map(String::from_utf8_lossy);
    format!("\"{}\" -> \"{}\"", Excerpt(&old), Excerpt(&new))
}

fn delimited(field: u32, parts: &[&[u8]]) -> Vec<u8> {
    let mut out = Vec::new();
    out.head(field, parts.iter().map(|part| part.len()).sum());
    parts.iter().for_each(|part| out.put(part));
    out
}

fn put_field(out: &mut Vec<u8>, field: u32, number: Number, bits: u64) {
    let wire_type =
        number.width().map_or(VARINT, |width| if width == 4 { FIXED32 } else { FIXED64 });
    out.varint(u64::from(field << 3 | wire_type));
    put_number(out, number, bits);
}

fn put_number(out: &mut Vec<u8>, number: Number, bits: u64) {
    match number.width() {
        Some(width) => out.put(&bits.to_le_bytes()[..width]),
        None => out.varint(bits),
    }
}
