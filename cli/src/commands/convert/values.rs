//! Streams a tensor's values, as they are or as another dtype.

use std::io::Write;

use tensorwire::half::{bf16, f16};
use tensorwire::{DType, Tensor};

use crate::error::Result;

/// Writes the values as little-endian `dtype`. Returns whether a finite one became infinite.
pub fn write(out: &mut dyn Write, tensor: &Tensor<'_>, dtype: DType) -> Result<bool> {
    if dtype == tensor.dtype().unquantized() {
        let mut cursor = tensor.cursor()?;
        while let Some(bytes) = cursor.next_bytes()? {
            out.write_all(bytes)?;
        }
        return Ok(false);
    }
    // Whatever is cast fits in an `f64` exactly.
    match dtype {
        DType::I8 => cast(out, tensor, |x| ((x as i8).to_le_bytes(), false)),
        DType::U8 => cast(out, tensor, |x| ((x as u8).to_le_bytes(), false)),
        DType::F16 => cast(out, tensor, |x| {
            let narrow = f16::from_f32(round_to_odd(x));
            (narrow.to_le_bytes(), narrow.is_infinite())
        }),
        DType::BF16 => cast(out, tensor, |x| {
            let narrow = bf16::from_f32(round_to_odd(x));
            (narrow.to_le_bytes(), narrow.is_infinite())
        }),
        DType::F32 => cast(out, tensor, |x| ((x as f32).to_le_bytes(), (x as f32).is_infinite())),
        DType::F64 => cast(out, tensor, |x| (x.to_le_bytes(), false)),
        _ => unreachable!("nothing is cast to {dtype}"),
    }
}

/// `narrow` gives an element's bytes, and whether it is infinite.
fn cast<const N: usize>(
    out: &mut dyn Write,
    tensor: &Tensor<'_>,
    narrow: impl Fn(f64) -> ([u8; N], bool),
) -> Result<bool> {
    let chunk = tensor.len().min(1 << 13) as usize;
    let (mut wide, mut bytes) = (vec![0.0; chunk], vec![[0; N]; chunk]);
    let (mut cursor, mut overflowed) = (tensor.cursor()?, false);
    while let count @ 1.. = cursor.convert::<f64>(&mut wide)? {
        for (slot, &value) in bytes.iter_mut().zip(&wide[..count]) {
            let is_infinite;
            (*slot, is_infinite) = narrow(value);
            overflowed |= is_infinite && value.is_finite();
        }
        out.write_all(bytes[..count].as_flattened())?;
    }
    Ok(overflowed)
}

/// Rounds to an `f32` whose last bit is set unless it is exact. Rounding that to 16 bits gives
/// what rounding `value` would; rounding to the nearest twice does not.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | 1)
}

#[test]
fn doubles_are_rounded_only_once() {
    // Halfway between 1 and the next float16, and a little to each side.
    let (tie, little) = (1.0 + 2_f64.powi(-11), 2_f64.powi(-40));
    let bits = [tie - little, tie, tie + little].map(|x| f16::from_f32(round_to_odd(x)).to_bits());
    assert_eq!(bits, [0x3c00, 0x3c00, 0x3c01]);
}
