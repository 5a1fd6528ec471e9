//! Hashes of a tensor's values, by which equal tensors are found without trying each pair.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::num::Wrapping;

use num_complex::Complex64;

use super::axes::{self, Label};
use super::projection::{ODD, Projector, mix};
use super::streams::{fits_f64, open};
use crate::jobs::values::{Reader, Value};
use crate::{Result, Selection, Stream};

/// Values that compare equal hash alike, whatever their dtypes.
pub(super) struct Fingerprint {
    /// Of the values in row-major order.
    pub in_order: u64,
    /// For each axis longer than 1, if there are several: its [projection](super::projection).
    signatures: Box<[u64]>,
}

impl Fingerprint {
    pub fn new(item: &Selection<'_>) -> Result<Self> {
        let tensor = open(item)?;
        match fits_f64(item.dtype()) {
            true => Self::read(&tensor, Reader::read_floats, float_bits),
            false => Self::read(&tensor, Reader::read, value_bits),
        }
    }

    fn read<'a, T: Copy>(
        tensor: &'a Stream<'_>,
        read: impl for<'r> Fn(&'r mut Reader<'a>, u64) -> Result<&'r [T]>,
        bits: impl Fn(T) -> u64,
    ) -> Result<Self> {
        let shape = axes::squeezed(tensor.selection().shape());
        let has_orders = shape.len() > 1 && !shape.contains(&0);
        let mut projector = has_orders.then(|| Projector::new(&shape));
        let (mut reader, mut in_order) = (Reader::new(tensor)?, 0_u64);
        while let values @ [_, ..] = read(&mut reader, u64::MAX)? {
            let hashes = values.iter().map(|&value| Wrapping(mix(bits(value)))).inspect(|hash| {
                in_order = (in_order.rotate_left(5) ^ hash.0).wrapping_mul(ODD);
            });
            match &mut projector {
                Some(projector) => projector.add(hashes),
                None => hashes.for_each(drop),
            }
        }
        let signatures = projector.into_iter().flat_map(Projector::finish).map(|sum| sum.0);
        Ok(Self { in_order, signatures: signatures.collect() })
    }

    pub fn labels(&self, item: &Selection<'_>) -> Vec<Label> {
        axes::labels(item.shape(), &self.signatures)
    }

    /// Of the values with the axes in any order, if there are several axes.
    pub fn transposed(&self, item: &Selection<'_>) -> Option<u64> {
        (!self.signatures.is_empty()).then(|| {
            let mut labels = self.labels(item);
            labels.sort_unstable();
            hash(labels)
        })
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

fn value_bits(value: Value<'_>) -> u64 {
    match value {
        Value::Integer(integer) if integer as f64 as i128 == integer => float_bits(integer as f64),
        Value::Integer(integer) => integer as u64,
        Value::Float(float) | Value::Complex(Complex64 { re: float, im: 0.0 }) => float_bits(float),
        Value::Complex(z) if z.is_nan() => float_bits(f64::NAN),
        Value::Complex(z) => float_bits(z.re) ^ mix(float_bits(z.im)),
        Value::Bytes(bytes) => hash(bytes),
    }
}

fn float_bits(float: f64) -> u64 {
    if float.is_nan() { u64::MAX } else { (float + 0.0).to_bits() }
}
