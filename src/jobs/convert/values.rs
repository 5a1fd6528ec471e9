//! Streams a tensor's values, as they are or as another dtype.

use std::io::Write;

use half::{bf16, f16};

use super::Change;
use crate::jobs::output::Failure;
use crate::{Cursor, DType, Float, Selection, Stream};

/// The elements that are cast at once.
const CHUNK: u64 = 1 << 14;

/// What a cast did to some values, besides rounding them.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    overflowed: bool,
    flushed: bool,
}

impl Losses {
    pub fn changes(self, dtype: DType) -> impl Iterator<Item = Change> {
        let overflowed = self.overflowed.then_some(Change::Overflowed(dtype));
        overflowed.into_iter().chain(self.flushed.then_some(Change::Flushed(dtype)))
    }
}

/// Writes the values as little-endian `dtype`, in `bits` each.
pub fn write(
    out: &mut dyn Write,
    item: &Selection<'_>,
    dtype: DType,
    bits: u32,
) -> Result<Losses, Failure> {
    let (stream, stored) = (Stream::always_checking(item)?, item.dtype().unquantized());
    match dtype {
        _ if dtype.unquantized() == stored => {
            copy(out, stream.cursor()?, bits).map(|()| Losses::default())
        }
        DType::I8 => cast(out, &stream, false, |x: f32| (x as i8).to_le_bytes()),
        DType::U8 => cast(out, &stream, false, |x: f32| (x as u8).to_le_bytes()),
        DType::F16 => cast(out, &stream, true, f16::to_le_bytes),
        DType::BF16 => cast(out, &stream, true, bf16::to_le_bytes),
        DType::F32 => cast(out, &stream, stored == DType::F64, f32::to_le_bytes),
        DType::F64 => cast(out, &stream, false, f64::to_le_bytes),
        _ => unreachable!("nothing is cast to {dtype}"),
    }
}

/// Elements narrower than a byte are packed from the lowest bit up, and fill whole bytes.
fn copy(out: &mut dyn Write, mut cursor: Cursor<'_>, bits: u32) -> Result<(), Failure> {
    let (mut packed, mut pending, mut pending_bits) = (Vec::new(), 0_u16, 0);
    while let Some(bytes) = cursor.next_bytes()? {
        if bits >= 8 {
            out.write_all(bytes)?;
            continue;
        }
        packed.clear();
        for &element in bytes {
            pending |= u16::from(element) << pending_bits;
            pending_bits += bits;
            if pending_bits >= 8 {
                packed.push(pending as u8);
                (pending, pending_bits) = (pending >> 8, pending_bits - 8);
            }
        }
        out.write_all(&packed)?;
    }
    Ok(())
}

fn cast<F: Extremes, const N: usize>(
    out: &mut dyn Write,
    stream: &Stream<'_>,
    can_lose: bool,
    to_bytes: impl Fn(F) -> [u8; N],
) -> Result<Losses, Failure> {
    let mut cursor = stream.cursor()?.allow_loss(true);
    let chunk = cursor.remaining().min(CHUNK) as usize;
    let (mut values, mut bytes) = (vec![F::default(); chunk], vec![[0; N]; chunk]);
    let mut originals = Originals { stream, cursor: None, values: Vec::new() };
    let mut losses = Losses::default();
    while let count @ 1.. = cursor.convert(&mut values)? {
        let values = &values[..count];
        bytes.iter_mut().zip(values).for_each(|(slot, &value)| *slot = to_bytes(value));
        out.write_all(bytes[..count].as_flattened())?;

        // Most chunks have neither a zero nor an infinity, and need no second look.
        let is_suspect =
            |value: F| value.is_zero() & !losses.flushed | value.is_infinite() & !losses.overflowed;
        if can_lose && values.iter().fold(false, |any, &value| any | is_suspect(value)) {
            for (value, original) in values.iter().zip(originals.read(count, cursor.remaining())?) {
                losses.flushed |= value.is_zero() & (*original != 0.0);
                losses.overflowed |= value.is_infinite() & original.is_finite();
            }
        }
    }
    Ok(losses)
}

/// A second reader of the values, which are exact as `f64`. It starts when it is first needed.
struct Originals<'a, 'm> {
    stream: &'a Stream<'m>,
    cursor: Option<Cursor<'a>>,
    values: Vec<f64>,
}

impl Originals<'_, '_> {
    /// The `count` values after which `remaining` are left. Calls move forwards.
    fn read(&mut self, count: usize, remaining: u64) -> crate::Result<&[f64]> {
        let cursor = match &mut self.cursor {
            Some(cursor) => cursor,
            unstarted => unstarted.insert(self.stream.cursor()?),
        };
        cursor.skip(cursor.remaining() - remaining - count as u64)?;
        self.values.resize(count, 0.0);
        cursor.convert(&mut self.values)?;
        Ok(&self.values)
    }
}

/// The two values that a cast gives for what is out of range.
trait Extremes: Float {
    fn is_zero(self) -> bool;
    fn is_infinite(self) -> bool;
}

macro_rules! extremes {
    ($($float:ty),*) => {$(
        impl Extremes for $float {
            fn is_zero(self) -> bool {
                self.to_bits() << 1 == 0
            }

            fn is_infinite(self) -> bool {
                <$float>::is_infinite(self)
            }
        }
    )*};
}

extremes!(f16, bf16, f32, f64);
