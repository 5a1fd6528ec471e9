//! Summaries of a tensor's content, by which likely partners are found without trying each pair.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use tensorwire::{Result, Tensor};
use tensorwire_tools::values::{Reader, Value};

/// Partners have the same group, and nearly the same rank in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub group: u64,
    pub rank: i64,
}

/// A key for each kind of likeness, the closest first:
///
/// 1. the same shape and values;
/// 2. the same values in the same order;
/// 3. the same axes and values, in any order;
/// 4. for floats of any width, the same axes in any order, and a similar mean.
pub type Fingerprint = [Option<Key>; ROUNDS];
pub const ROUNDS: usize = 4;

pub fn fingerprint(tensor: &Tensor<'_>) -> Result<Fingerprint> {
    let (mut ordered, mut unordered, mut sum) = (0_u64, 0_u64, 0.0);
    let mut reader = Reader::of_tensor(tensor)?;
    while let values @ [_, ..] = reader.read(u64::MAX)? {
        for &value in values {
            let bits = mix(match value {
                Value::Integer(integer) => integer as u64,
                Value::Float(float) => {
                    sum += if float.is_finite() { float } else { 0.0 };
                    float_bits(float)
                }
                Value::Complex(z) if z.is_nan() => float_bits(f64::NAN),
                Value::Complex(z) => float_bits(z.re) ^ mix(float_bits(z.im)),
                Value::Bytes(bytes) => hash(bytes),
            });
            ordered = (ordered.rotate_left(5) ^ bits).wrapping_mul(ODD);
            unordered = unordered.wrapping_add(bits);
        }
    }

    let dtype = tensor.dtype().unquantized();
    let mut sizes: Vec<_> = tensor.shape().iter().filter(|&&len| len != 1).collect();
    sizes.sort_unstable();
    let exact = |group| Some(Key { group, rank: 0 });
    Ok([
        exact(hash((dtype, tensor.shape(), ordered))),
        exact(hash((dtype, tensor.len(), ordered))),
        exact(hash((dtype, &sizes, unordered))),
        dtype.is_float().then(|| Key { group: hash(&sizes), rank: rank(sum) }),
    ])
}

const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

/// Spreads each bit over the word, so that a sum of results tells sets of values apart.
fn mix(bits: u64) -> u64 {
    let once = (bits ^ bits >> 32).wrapping_add(1).wrapping_mul(ODD);
    let twice = (once ^ once >> 29).wrapping_mul(ODD);
    twice ^ twice >> 32
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// One pattern for all that compare equal: both zeros, and every NaN.
fn float_bits(float: f64) -> u64 {
    if float.is_nan() { u64::MAX } else { (float + 0.0).to_bits() }
}

/// An integer that sorts as the float does.
fn rank(float: f64) -> i64 {
    let size = float.abs().to_bits() as i64;
    if float < 0.0 { -size } else { size }
}
