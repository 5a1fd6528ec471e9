//! The NEON back end. Every CPU of the target has NEON, so there is nothing to detect.

use core::arch::aarch64::*;
use core::arch::asm;
use core::mem::MaybeUninit;

use bytemuck::cast;
use half::f16;

use super::portable;
use crate::kernel::batch::{BLOCK, Batch, WINDOW};
use crate::kernel::isa::{Isa, load, store};
use crate::kernel::starts::Shuffles;

/// Gathers four bytes from each start.
static GATHER_32: Shuffles<32> = Shuffles::new(1);

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Neon;

impl Isa for Neon {
    fn name(self) -> &'static str {
        "neon"
    }

    #[inline(always)]
    fn top_bits(self, block: &[u8; BLOCK]) -> u64 {
        // SAFETY: this module is only compiled for targets with NEON.
        unsafe { top_bits(block) }
    }

    #[inline(always)]
    fn equal_bits(self, block: &[u8; BLOCK], byte: u8) -> u64 {
        // SAFETY: this module is only compiled for targets with NEON.
        unsafe { equal_bits(block, byte) }
    }

    #[inline(always)]
    fn decode<const N: usize>(self, batch: &Batch<'_>, out: &mut [MaybeUninit<u8>]) {
        // SAFETY: this module is only compiled for targets with NEON.
        unsafe { decode::<N>(batch, out) }
    }

    fn round_to_f16(self, input: &[[u8; 4]], out: &mut [f16]) {
        let ((vectors, rest), (outs, out_rest)) =
            (input.as_chunks::<8>(), out.as_chunks_mut::<8>());
        for (out, &singles) in outs.iter_mut().zip(vectors) {
            *out = cast(nearest_f16(cast(singles)));
        }
        portable::round_all(rest, out_rest, portable::nearest_f16);
    }
}

#[inline]
#[target_feature(enable = "neon")]
fn top_bits(block: &[u8; BLOCK]) -> u64 {
    to_mask(cast::<_, [int8x16_t; 4]>(*block).map(|bytes| vcltzq_s8(bytes)))
}

#[inline]
#[target_feature(enable = "neon")]
fn equal_bits(block: &[u8; BLOCK], byte: u8) -> u64 {
    to_mask(cast::<_, [uint8x16_t; 4]>(*block).map(|bytes| vceqq_u8(bytes, vdupq_n_u8(byte))))
}

/// A bit for each of 64 comparisons: each keeps its own bit of a byte, and neighbours are added.
#[inline]
#[target_feature(enable = "neon")]
fn to_mask(comparisons: [uint8x16_t; 4]) -> u64 {
    let weights = cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
    let [a, b, c, d] = comparisons.map(|bytes| vandq_u8(bytes, weights));
    let nibbles = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
    cast(vget_low_u8(vpaddq_u8(nibbles, nibbles)))
}

#[target_feature(enable = "neon")]
fn decode<const N: usize>(batch: &Batch<'_>, out: &mut [MaybeUninit<u8>]) {
    if N <= 2 || batch.is_short() {
        batch.for_each_block::<N>(out, |window, &starts, out| gather::<N>(window, starts, out));
    } else {
        portable::decode::<N, false>(batch, out);
    }
}

/// Decodes a block in which only the first four bytes of each varint matter.
#[inline]
#[target_feature(enable = "neon")]
fn gather<const N: usize>(window: &[u8; WINDOW], starts: u64, out: &mut [MaybeUninit<u8>]) {
    let mut count = 0;
    for (i, mask) in starts.to_le_bytes().into_iter().enumerate() {
        let input = load(&window[8 * i..]);
        let shuffles: [uint8x16_t; 2] = cast(GATHER_32.0[usize::from(mask)]);
        let values = shuffles.map(|shuffle| low_28_bits(cast(vqtbl1q_u8(input, shuffle))));
        let halves = vuzp1q_u16(cast(values[0]), cast(values[1]));
        let out = &mut out[count * N..];
        match N {
            1 => store(out, vmovn_u16(halves)),
            2 => store(out, halves),
            4 => store(out, values),
            _ => store(out, values.map(|v| [vmovl_u32(vget_low_u32(v)), vmovl_high_u32(v)])),
        }
        count += mask.count_ones() as usize;
    }
}

/// Trims and joins each 32-bit lane.
#[inline]
#[target_feature(enable = "neon")]
fn low_28_bits(lanes: uint32x4_t) -> uint32x4_t {
    let payload = cast([0x7fu8; 16]);
    let past = vaddq_u32(vorrq_u32(lanes, payload), vdupq_n_u32(1));
    let groups = cast(vbicq_u32(vandq_u32(lanes, payload), past));
    let pairs = cast(vsliq_n_u16::<7>(groups, vshrq_n_u16::<8>(groups)));
    vsliq_n_u32::<14>(pairs, vshrq_n_u32::<16>(pairs))
}

/// In assembly, because Rust 1.89 has no stable intrinsic for these instructions.
#[inline(always)]
fn nearest_f16([low, high]: [float32x4_t; 2]) -> uint16x8_t {
    let halves;
    // SAFETY: both instructions are part of NEON, and touch only registers.
    unsafe {
        asm!(
            "fcvtn {halves:v}.4h, {low:v}.4s",
            "fcvtn2 {halves:v}.8h, {high:v}.4s",
            halves = out(vreg) halves,
            low = in(vreg) low,
            high = in(vreg) high,
            options(pure, nomem, nostack),
        );
    }
    halves
}
