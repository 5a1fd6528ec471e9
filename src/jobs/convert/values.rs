//! Streams a tensor's values, as they are or as another dtype.

use std::io::{self, Write};

use half::{bf16, f16};

use super::{Converter, Note};
use crate::kernel;
use crate::proto::writer::{IoOutput, Output};
use crate::tensor::floats;
use crate::{Cursor, DType, Float, Selection, Stream};

/// Writes the values as little-endian `dtype`, and notes what a cast did besides rounding.
pub fn write<'m>(
    out: &mut dyn Write,
    item: &Selection<'m>,
    dtype: DType,
    &Converter { target, allow_loss, .. }: &Converter,
    notes: &mut Vec<Note<'m>>,
) -> io::Result<()> {
    let stream = Stream::always_checking(item)?;
    let mut cursor = stream.cursor()?;
    if dtype.unquantized() != item.dtype().unquantized() {
        return match dtype {
            DType::I8 | DType::U8 => {
                cast(cursor, item, allow_loss, notes, out, |value: f32| [value as i32 as u8])
            }
            DType::F16 => cast(cursor, item, allow_loss, notes, out, f16::to_le_bytes),
            DType::BF16 => cast(cursor, item, allow_loss, notes, out, bf16::to_le_bytes),
            DType::F32 => cast(cursor, item, allow_loss, notes, out, f32::to_le_bytes),
            DType::F64 => cast(cursor, item, allow_loss, notes, out, f64::to_le_bytes),
            _ => unreachable!("nothing is cast to {dtype}"),
        };
    }
    if let Some(bits @ ..8) = target.bits(dtype) {
        // So many elements fill whole bytes.
        let mut elements = [0; 1 << 14];
        while let count @ 1.. = cursor.read_bytes(&mut elements)? {
            IoOutput::write(&mut *out, |out| out.low_bits(&elements[..count], bits as usize))?;
        }
    }
    while let Some(bytes) = cursor.next_bytes()? {
        out.write_all(bytes)?;
    }
    Ok(())
}

fn cast<'m, F: Float, const N: usize>(
    mut cursor: Cursor<'_>,
    item: &Selection<'m>,
    allow_loss: bool,
    notes: &mut Vec<Note<'m>>,
    out: &mut dyn Write,
    to_bytes: impl Fn(F) -> [u8; N],
) -> io::Result<()> {
    let (stored, zero) = (item.dtype(), F::default());
    let (mut values, mut originals, mut bytes) = (Vec::new(), Vec::<f64>::new(), Vec::new());
    let (mut overflowed, mut flushed) = (false, false);
    while let Some(chunk) = cursor.next_bytes()? {
        values.resize(chunk.len() / stored.word_size(), zero);
        if let Err(overflow) = floats::convert(stored, chunk, &mut values, allow_loss) {
            // Damage can look like an overflow, and its checksum is the better reason.
            cursor.skip(cursor.remaining())?;
            return Err(item.entry().locate(overflow.in_tensor(item.name())).into());
        }
        // Most chunks have neither a zero nor an infinity, and need no second look.
        let is_suspect =
            |value: &F| (*value == zero) & !flushed | value.is_infinity() & !overflowed;
        let can_lose = N == 2 || stored == DType::F64;
        let has_suspects = || {
            kernel::vectorized(
                #[inline(always)]
                || values.iter().fold(false, |any, value| any | is_suspect(value)),
            )
        };
        if can_lose && has_suspects() {
            originals.resize(values.len(), 0.0);
            floats::round(stored, chunk, &mut originals);
            for (value, original) in values.iter().zip(&originals) {
                flushed |= (*value == zero) & (*original != 0.0);
                overflowed |= value.is_infinity() & original.is_finite();
            }
        }
        bytes.clear();
        bytes.extend(values.iter().map(|&value| to_bytes(value)));
        out.write_all(bytes.as_flattened())?;
    }
    notes.extend(overflowed.then(|| Note::Overflowed(item.clone(), F::DTYPE)));
    notes.extend(flushed.then(|| Note::Flushed(item.clone(), F::DTYPE)));
    Ok(())
}
