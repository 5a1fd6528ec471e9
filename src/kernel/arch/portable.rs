//! The back end for every CPU: plain integers stand in for vectors.

use core::hint::select_unpredictable;
use core::mem::MaybeUninit;

use half::{bf16, f16};

use crate::kernel::batch::{BLOCK, Batch, LONGEST, REACH};
use crate::kernel::isa::{Isa, load, store};
use crate::kernel::starts::StartList;
use crate::kernel::uniform::Tens;
use crate::kernel::varints::output_bytes;

/// The seven bits of each byte that carry a varint's value.
pub(in crate::kernel) const PAYLOAD: u64 = 0x7f7f_7f7f_7f7f_7f7f;

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Portable;

impl Isa for Portable {
    fn name(self) -> &'static str {
        "scalar"
    }

    #[inline(always)]
    fn top_bits(self, block: &[u8; BLOCK]) -> u64 {
        gather_top_bits(block, |word| word)
    }

    #[inline(always)]
    fn equal_bits(self, block: &[u8; BLOCK], byte: u8) -> u64 {
        !gather_top_bits(block, |word| {
            let difference = word ^ u64::from_le_bytes([byte; 8]);
            difference | ((difference & PAYLOAD) + PAYLOAD)
        })
    }

    #[inline(always)]
    fn decode<const N: usize>(self, batch: &Batch<'_>, out: &mut [MaybeUninit<u8>]) {
        decode::<N, false>(batch, out);
    }
}

/// The top bit of every byte, once `map` has had each eight of them.
#[inline(always)]
fn gather_top_bits(block: &[u8; BLOCK], map: impl Fn(u64) -> u64) -> u64 {
    block.as_chunks().0.iter().rev().fold(0, |mask, &word| {
        // The product has a copy of each top bit in its highest byte.
        let bits = map(u64::from_le_bytes(word)) & !PAYLOAD;
        mask << 8 | bits.wrapping_mul(0x0002_0408_1020_4081) >> 56
    })
}

/// Whether the top bits of the first `bytes` are those of `pattern`, which is whole words long.
#[inline(always)]
pub(in crate::kernel) fn has_top_bits(bytes: &[u8], pattern: &[u8]) -> bool {
    let pairs = bytes.as_chunks().0.iter().zip(pattern.as_chunks().0);
    let differing =
        pairs.fold(0, |all, (&a, &b)| all | u64::from_ne_bytes(a) ^ u64::from_ne_bytes(b));
    differing & !PAYLOAD == 0
}

/// As [`Isa::decode`], or to bools.
pub(in crate::kernel) fn decode<const N: usize, const BOOL: bool>(
    batch: &Batch<'_>,
    out: &mut [MaybeUninit<u8>],
) {
    let mut list = StartList::new();
    let groups = list.groups::<4>(batch).zip(out.chunks_exact_mut(4 * N));
    if N == 1 && !BOOL {
        for (group, out) in groups {
            store(out, group.map(|bytes| low_8_bits(bytes)));
        }
    } else if batch.is_short() || N == 2 {
        for ([a, b, c, d], out) in groups {
            let ([a, b], [c, d]) = (low_28_bits([a, b]), low_28_bits([c, d]));
            store(out, [a, b, c, d].map(|value| output_bytes::<N, BOOL>(value.into())));
        }
    } else {
        for (group, out) in groups {
            store(out, group.map(|bytes| output_bytes::<N, BOOL>(all_64_bits(bytes))));
        }
    }
}

/// The first byte's top bit lets the second byte's lowest bit through.
#[inline(always)]
fn low_8_bits(bytes: &[u8]) -> u8 {
    let pair = u16::from_le_bytes(load(bytes));
    (pair & (pair >> 1 | 0x7f)) as u8
}

/// Decodes two varints in the halves of one word.
#[inline(always)]
fn low_28_bits(varints: [&[u8; REACH]; 2]) -> [u32; 2] {
    let [low, high] = varints.map(|bytes| u64::from(u32::from_le_bytes(load(bytes))));
    // Without its top bit, the low half cannot carry into the high one.
    let word = low & 0x7fff_ffff | high << 32;
    let word = word & !(word | PAYLOAD).wrapping_add(1 << 32 | 1);
    let word = word & 0x007f_007f_007f_007f | word >> 1 & 0x3f80_3f80_3f80_3f80;
    let word = word & 0x0000_3fff_0000_3fff | word >> 2 & 0x0fff_c000_0fff_c000;
    [word as u32, (word >> 32) as u32]
}

#[inline(always)]
fn all_64_bits(bytes: &[u8; REACH]) -> u64 {
    join_64_bits(bytes, (u64::from_le_bytes(load(bytes)) | PAYLOAD).wrapping_add(1))
}

#[inline(always)]
pub(in crate::kernel) fn join_tens(tens: &Tens) -> [u64; 8] {
    core::array::from_fn(|i| join_64_bits(&tens[i * LONGEST..], 0))
}

/// Drops the payload bits that are set in `past`, which is 0 if there are over eight bytes.
#[inline(always)]
fn join_64_bits(bytes: &[u8], past: u64) -> u64 {
    // Each step closes a gap by multiplying the lower group, so the value ends seven bits too high.
    let word = u64::from_le_bytes(load(bytes)) & !past;
    let pairs = (word & PAYLOAD) + (word & 0x007f_007f_007f_007f);
    let halves = pairs + 3 * (pairs & 0x0000_ffff_0000_ffff);
    let top = select_unpredictable(past == 0, low_8_bits(&bytes[8..]), 0);
    (halves + 15 * (halves & 0xffff_ffff)) >> 7 | u64::from(top) << 56
}

/// Written as a choice among three results, which compilers vectorise.
#[inline]
pub(in crate::kernel) fn widen_f16(input: &[[u8; 2]], out: &mut [f32]) {
    const SMALLEST: f32 = 1.0 / (1 << 24) as f32;
    for (out, &bytes) in out.iter_mut().zip(input) {
        let bits = u32::from(u16::from_le_bytes(bytes));
        let magnitude = bits & 0x7fff;
        let subnormal = (magnitude as i32 as f32 * SMALLEST).to_bits();
        let normal = (magnitude << 13) + ((127 - 15) << 23);
        let non_finite = magnitude << 13 | 0xff << 23 | u32::from(magnitude > 0x7c00) << 22;
        let finite = if magnitude < 0x0400 { subnormal } else { normal };
        let widened = if magnitude < 0x7c00 { finite } else { non_finite };
        *out = f32::from_bits(widened | bits >> 15 << 31);
    }
}

#[inline(always)]
pub(in crate::kernel) fn widen_bf16(input: &[[u8; 2]], out: &mut [f32]) {
    for (out, &bytes) in out.iter_mut().zip(input) {
        *out = f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16);
    }
}

#[inline(always)]
pub(in crate::kernel) fn round_all<H>(input: &[[u8; 4]], out: &mut [H], round: impl Fn(f32) -> H) {
    for (out, &bytes) in out.iter_mut().zip(input) {
        *out = round(f32::from_le_bytes(bytes));
    }
}

/// Rounds to nearest, ties to even, and makes a NaN quiet. Unlike `half`'s, it vectorises.
#[inline(always)]
pub(crate) fn nearest_f16(value: f32) -> f16 {
    const SMALLEST_NORMAL: u32 = (127 - 14) << 23;
    let magnitude = value.abs().to_bits();
    // The last place of 0.5 is worth the smallest float16, so the addition does the rounding.
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = shift_rounding(magnitude.wrapping_sub((127 - 15) << 23), 13).min(0x7c00);
    let number = if magnitude < SMALLEST_NORMAL { subnormal } else { normal };
    let rounded = if value.is_nan() { 0x7e00 | magnitude >> 13 & 0x3ff } else { number };
    f16::from_bits((rounded | value.to_bits() >> 31 << 15) as u16)
}

/// As [`nearest_f16`]. The CPUs' own instructions for this are newer, and x86's drops subnormals.
#[inline(always)]
pub(crate) fn nearest_bf16(value: f32) -> bf16 {
    let bits = value.to_bits();
    let rounded = if value.is_nan() { bits >> 16 | 0x40 } else { shift_rounding(bits, 16) };
    bf16::from_bits(rounded as u16)
}

/// Drops the low `count` bits, rounding to nearest, ties to even.
#[inline(always)]
fn shift_rounding(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}
