//! The NEON back end. Every CPU of the target has NEON, so there is nothing to detect.

use core::arch::aarch64::*;
use core::arch::asm;
use core::mem::MaybeUninit;

use bytemuck::cast;
use half::f16;

use super::portable;
use crate::kernel::batch::{BLOCK, Batch, LONGEST, WINDOW};
use crate::kernel::isa::{Isa, load, store};
use crate::kernel::starts::{COUNTS, POSITIONS, Shuffles, StartList, masks_of};
use crate::kernel::uniform::Tens;

/// Packs the 16-bit lanes that belong to starts.
static PACK_16: Shuffles<16> = Shuffles::new(2);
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

    #[inline(always)]
    fn join_tens(self, tens: &Tens) -> [u64; 8] {
        let varints: [uint64x2_t; 8] = core::array::from_fn(|i| load(&tens[i * LONGEST..]));
        // SAFETY: this module is only compiled for targets with NEON.
        cast(unsafe { all_64_bits::<true>(cast(varints)) })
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
    if N <= 2 {
        batch.for_each_block::<N>(out, |window, starts, out| pack::<N>(window, starts, out));
    } else if batch.is_short() {
        batch.for_each_block::<N>(out, |window, starts, out| match starts & starts >> 1 {
            0 => gather::<N, 1>(window, starts, out),
            _ => gather::<N, 2>(window, starts, out),
        });
    } else {
        for (group, out) in StartList::new().groups::<8>(batch).zip(out.chunks_exact_mut(8 * N)) {
            let values = all_64_bits::<false>(cast(group.map(|bytes| *bytes)));
            if N == 8 { store(out, values) } else { store(out, values.map(|pair| vmovn_u64(pair))) }
        }
    }
}

/// Decodes a block to values of one or two bytes.
#[inline]
#[target_feature(enable = "neon")]
fn pack<const N: usize>(window: &[u8; WINDOW], starts: &u64, out: &mut [MaybeUninit<u8>]) {
    let (masks, mut count) = (masks_of(starts), 0);
    for at in [0, 16, 32, 48] {
        // Bits 0 to 7, and bits 8 to 15, of the varint that would start at each byte.
        let [first, second, third] = [0, 1, 2].map(|ahead| load(&window[at + ahead..]));
        let low = vandq_u8(first, vsliq_n_u8::<7>(vdupq_n_u8(0x7f), second));
        let of_third = vandq_u8(third, vcltzq_s8(cast(second)));
        let high = vsliq_n_u8::<6>(vshrq_n_u8::<1>(second), of_third);
        let high = vandq_u8(high, vcltzq_s8(cast(first)));
        let candidates = match N {
            1 => [low, vextq_u8::<8>(low, low)],
            _ => [vzip1q_u8(low, high), vzip2q_u8(low, high)],
        };
        for (i, candidates) in candidates.into_iter().enumerate() {
            let mask = masks[at / 8 + i];
            match N {
                1 => store(&mut out[count..], vqtbl1_u8(candidates, cast(POSITIONS.0[mask]))),
                _ => store(&mut out[count * N..], vqtbl1q_u8(candidates, cast(PACK_16.0[mask]))),
            }
            count += usize::from(COUNTS[mask]);
        }
    }
}

/// Decodes a block of short varints. Each eight bytes start enough of them for so many `VECTORS`:
/// one, if no varint has just one byte.
#[inline]
#[target_feature(enable = "neon")]
fn gather<const N: usize, const VECTORS: usize>(
    window: &[u8; WINDOW],
    starts: &u64,
    out: &mut [MaybeUninit<u8>],
) {
    let mut count = 0;
    for (i, mask) in masks_of(starts).into_iter().enumerate() {
        let input = load(&window[8 * i..]);
        let shuffles: [uint8x16_t; VECTORS] = load(&GATHER_32.0[mask]);
        let values = shuffles.map(|shuffle| low_28_bits(cast(vqtbl1q_u8(input, shuffle))));
        let out = &mut out[count * N..];
        match N {
            4 => store(out, values),
            _ => store(out, values.map(|v| [vmovl_u32(vget_low_u32(v)), vmovl_high_u32(v)])),
        }
        count += usize::from(COUNTS[mask]);
    }
}

/// The values of the short varints that start each 32-bit lane.
#[inline]
#[target_feature(enable = "neon")]
fn low_28_bits(lanes: uint32x4_t) -> uint32x4_t {
    let payload = cast([0x7fu8; 16]);
    let past = vaddq_u32(vorrq_u32(lanes, payload), vdupq_n_u32(1));
    join_28_bits(vbicq_u32(vandq_u32(lanes, payload), past))
}

/// The values of eight varints, each from the sixteen bytes at its start. `TEN` says that all
/// have ten bytes.
#[inline]
#[target_feature(enable = "neon")]
fn all_64_bits<const TEN: bool>(pairs: [[uint64x2_t; 2]; 4]) -> [uint64x2_t; 4] {
    pairs.map(|[a, b]| {
        let (lanes, rest, payload) = (vzip1q_u64(a, b), vzip2q_u64(a, b), cast([0x7fu8; 16]));
        let past = vaddq_u64(vorrq_u64(lanes, payload), vdupq_n_u64(1));
        let past = if TEN { vdupq_n_u64(0) } else { past };
        // Each insertion overwrites the top bit that is left above the lower group.
        let halves = cast(join_28_bits(cast(vbicq_u64(lanes, past))));
        let low = vsliq_n_u64::<28>(halves, vshrq_n_u64::<32>(halves));
        // The ninth byte's top bit lets the tenth byte's lowest bit through.
        let top = vandq_u64(rest, vorrq_u64(vshrq_n_u64::<1>(rest), payload));
        vsliq_n_u64::<56>(low, vandq_u64(top, vceqzq_u64(past)))
    })
}

/// Closes the gaps between the four groups of seven bits in each lane.
#[inline]
#[target_feature(enable = "neon")]
fn join_28_bits(groups: uint32x4_t) -> uint32x4_t {
    let pairs = cast(vsliq_n_u16::<7>(cast(groups), vshrq_n_u16::<8>(cast(groups))));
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
