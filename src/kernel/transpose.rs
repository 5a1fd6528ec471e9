//! Transposes a matrix in square blocks, so that each cache line is read once and written once.

use super::Backend;

/// The side of a block: a cache line of 4-byte elements.
const BLOCK: usize = 16;

/// A matrix whose rows lie `in_stride` elements apart, and those of its transpose `out_stride`.
#[derive(Clone, Copy)]
pub(crate) struct Plane {
    pub rows: usize,
    pub columns: usize,
    pub in_stride: usize,
    pub out_stride: usize,
}

/// Transposes elements of `size` bytes, a power of two up to 16.
pub(crate) fn transpose(size: usize, plane: Plane, input: &[u8], out: &mut [u8]) {
    Backend::current().transpose(size, plane, input, out);
}

impl Backend {
    pub(super) fn transpose(self, size: usize, plane: Plane, input: &[u8], out: &mut [u8]) {
        self.vectorized(
            #[inline(always)]
            || match size {
                1 => by_blocks::<1>(plane, input, out),
                2 => by_blocks::<2>(plane, input, out),
                4 => by_blocks::<4>(plane, input, out),
                8 => by_blocks::<8>(plane, input, out),
                16 => by_blocks::<16>(plane, input, out),
                _ => unreachable!("no dtype has {size} bytes"),
            },
        );
    }
}

#[inline(always)]
fn by_blocks<const N: usize>(plane: Plane, input: &[u8], out: &mut [u8]) {
    let Plane { rows, columns, in_stride, out_stride } = plane;
    let (input, out) = (input.as_chunks::<N>().0, out.as_chunks_mut::<N>().0);
    for column in (0..columns).step_by(BLOCK) {
        for row in (0..rows).step_by(BLOCK) {
            let input = &input[row * in_stride + column..];
            let out = &mut out[column * out_stride + row..];
            let (height, width) = (BLOCK.min(rows - row), BLOCK.min(columns - column));
            if (height, width) == (BLOCK, BLOCK) {
                let mut block = [[[0; N]; BLOCK]; BLOCK];
                for (r, line) in block.iter_mut().enumerate() {
                    line.copy_from_slice(&input[r * in_stride..][..BLOCK]);
                }
                for c in 0..BLOCK {
                    let line = &mut out[c * out_stride..][..BLOCK];
                    line.iter_mut().zip(&block).for_each(|(out, row)| *out = row[c]);
                }
            } else {
                for c in 0..width {
                    let line = &mut out[c * out_stride..][..height];
                    line.iter_mut()
                        .enumerate()
                        .for_each(|(r, out)| *out = input[r * in_stride + c]);
                }
            }
        }
    }
}
