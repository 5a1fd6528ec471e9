//! The two steps from packed integers to floats: unpacking, and `(value - zero) * scale`.
//!
//! The subtraction is exact for up to 24 bits, and the product rounds once. It is never fused, so
//! every back end gives the bits that onnxruntime does.

use super::Backend;

/// How the values of a run map to their scales and zero points.
#[derive(Clone, Copy)]
pub(crate) struct Sharing {
    /// The consecutive values that share one.
    pub block: usize,
    /// How many of the first block's values lie before the run.
    pub skipped: usize,
}

/// Dequantizes `values` in place. `scales` and `zeros` have an element for each block.
pub(crate) fn dequantize(values: &mut [f32], sharing: Sharing, scales: &[f32], zeros: &[f32]) {
    Backend::current().dequantize(values, sharing, scales, zeros);
}

/// Spreads unsigned fields of 2, 4 or 8 bits out to floats, low bits first. `out` has room for all.
pub(crate) fn unpack_unsigned(bits: u32, packed: &[u8], out: &mut [f32]) {
    Backend::current().unpack_unsigned(bits, packed, out);
}

impl Backend {
    pub(super) fn dequantize(
        self,
        values: &mut [f32],
        Sharing { block, skipped }: Sharing,
        scales: &[f32],
        zeros: &[f32],
    ) {
        self.vectorized(
            #[inline(always)]
            || {
                let mut parameters = scales.iter().zip(zeros);
                if block == 1 {
                    for (value, (scale, zero)) in values.iter_mut().zip(parameters) {
                        *value = (*value - zero) * scale;
                    }
                    return;
                }
                let (first, rest) = values.split_at_mut(values.len().min(block - skipped));
                if let Some((&scale, &zero)) = parameters.next() {
                    shift_and_scale(first, scale, zero);
                }
                for (values, (&scale, &zero)) in rest.chunks_mut(block).zip(parameters) {
                    shift_and_scale(values, scale, zero);
                }
            },
        );
    }

    pub(super) fn unpack_unsigned(self, bits: u32, packed: &[u8], out: &mut [f32]) {
        self.vectorized(
            #[inline(always)]
            || match bits {
                2 => unpack::<4>(packed, out),
                4 => unpack::<2>(packed, out),
                _ => unpack::<1>(packed, out),
            },
        );
    }
}

#[inline(always)]
fn shift_and_scale(values: &mut [f32], scale: f32, zero: f32) {
    // Blocks are as short as 16, which a loop of unknown length would leave to its scalar tail.
    let (vectors, tail) = values.as_chunks_mut::<16>();
    for vector in vectors {
        *vector = vector.map(|value| (value - zero) * scale);
    }
    tail.iter_mut().for_each(|value| *value = (*value - zero) * scale);
}

#[inline(always)]
fn unpack<const FIELDS: usize>(packed: &[u8], out: &mut [f32]) {
    let bits = 8 / FIELDS;
    for (out, &byte) in out.as_chunks_mut::<FIELDS>().0.iter_mut().zip(packed) {
        *out = core::array::from_fn(|i| (i32::from(byte) >> (i * bits) & ((1 << bits) - 1)) as f32);
    }
}
