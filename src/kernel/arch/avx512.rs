//! The AVX-512 back end. A block is one vector, and VBMI2's compress takes the place of tables.

use core::arch::x86_64::*;
use core::array;
use core::mem::MaybeUninit;

use bytemuck::cast;
use half::f16;

use super::portable;
use super::x86::{prefetch_ahead, x86_isa};
use crate::kernel::batch::{BLOCK, BLOCKS, Batch, LONGEST, WINDOW};
use crate::kernel::isa::{load, store};
use crate::kernel::uniform::Tens;

x86_isa!(
    Avx512,
    "avx512",
    [
        "avx2",
        "avx512bw",
        "avx512dq",
        "avx512f",
        "avx512vbmi",
        "avx512vbmi2",
        "avx512vl",
        "bmi1",
        "bmi2",
        "f16c",
        "fma",
        "lzcnt",
        "popcnt"
    ]
);

#[inline]
#[target_feature(enable = "avx512bw")]
fn top_bits(block: &[u8; BLOCK]) -> u64 {
    _mm512_movepi8_mask(cast(*block))
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn equal_bits(block: &[u8; BLOCK], byte: u8) -> u64 {
    _mm512_cmpeq_epi8_mask(cast(*block), bytes(byte))
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,avx512vl,bmi1,bmi2,popcnt")]
fn decode<const N: usize>(batch: &Batch<'_>, out: &mut [MaybeUninit<u8>]) {
    if N <= 2 {
        return batch
            .for_each_block::<N>(out, |window, &starts, out| pack::<N>(window, starts, out));
    }
    let mut memory = [const { MaybeUninit::uninit() }; _];
    let positions = list(batch, &mut memory);
    let (input, values) = (batch.input(), batch.size().values);
    let mut at = 0;
    if batch.is_short() {
        let groups = positions[..values.next_multiple_of(16)].as_chunks().0;
        for (group, out) in groups.iter().zip(out.chunks_exact_mut(16 * N)) {
            (0..out.len()).step_by(BLOCK).for_each(|line| prefetch_ahead(out, line));
            let values = low_28_bits(input, group, &mut at);
            if N == 4 {
                store(out, values);
            } else {
                let [low, high] = cast(values);
                store(out, [_mm512_cvtepu32_epi64(low), _mm512_cvtepu32_epi64(high)]);
            }
        }
    } else {
        let groups = positions[..values.next_multiple_of(8)].as_chunks().0;
        for (group, out) in groups.iter().zip(out.chunks_exact_mut(8 * N)) {
            prefetch_ahead(out, 0);
            let (window, shuffle) = locate::<8, WINDOW>(input, group, &mut at);
            let values = all_64_bits::<false>(window, shuffle);
            if N == 4 { store(out, _mm512_cvtepi64_epi32(values)) } else { store(out, values) }
        }
    }
}

/// Decodes a block to values of one or two bytes.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2")]
fn pack<const N: usize>(window: &[u8; WINDOW], starts: u64, out: &mut [MaybeUninit<u8>]) {
    prefetch_ahead(out, 0);
    let (first, second, third) = (load(window), load(&window[1..]), load(&window[2..]));
    let low = _mm512_and_si512(first, _mm512_or_si512(_mm512_slli_epi16::<7>(second), bytes(0x7f)));
    let low = compress(starts, low);
    if N == 1 {
        return store(out, low);
    }
    let of_second = _mm512_and_si512(_mm512_srli_epi16::<1>(second), bytes(0x3f));
    let of_third = _mm512_and_si512(_mm512_slli_epi16::<6>(third), bytes(0xc0));
    let high = _mm512_mask_add_epi8(of_second, _mm512_movepi8_mask(second), of_second, of_third);
    let high = _mm512_maskz_mov_epi8(_mm512_movepi8_mask(first), high);
    let high = compress(starts, high);

    let interleave = indices(|i| i / 2 + i % 2 * 64);
    store(out, _mm512_permutex2var_epi8(low, interleave, high));
    let interleave = _mm512_add_epi8(interleave, bytes(32));
    store(&mut out[64..], _mm512_permutex2var_epi8(low, interleave, high));
}

/// The low byte of the position of each varint in `batch`, and then a block of zeros.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
fn list<'a>(
    batch: &Batch<'_>,
    memory: &'a mut [MaybeUninit<u8>; (BLOCKS + 1) * BLOCK],
) -> &'a [u8] {
    let (mut listed, mut positions) = (0, indices(|i| i));
    for &starts in batch.starts() {
        store(&mut memory[listed..], compress(starts, positions));
        positions = _mm512_add_epi8(positions, bytes(BLOCK as u8));
        listed += starts.count_ones() as usize;
    }
    store(&mut memory[listed..], bytes(0));
    // SAFETY: each store began inside or at the end of the one before, and the last ended here.
    unsafe { core::slice::from_raw_parts(memory.as_ptr().cast(), listed + BLOCK) }
}

/// `LEN` bytes of `input` that hold a `group` of varints, and for a lane of `64 / G` bytes for each
/// varint, the indices of its first bytes. Moves `at` from the group before to this one.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn locate<'a, const G: usize, const LEN: usize>(
    input: &'a [u8],
    group: &[u8; G],
    at: &mut usize,
) -> (&'a [u8], __m512i) {
    // A group is shorter than 256 bytes, so the low byte of a position is enough.
    *at += usize::from(group[0].wrapping_sub(*at as u8));
    let base = (*at).min(input.len().checked_sub(LEN).expect("a batch has a window"));
    let mut positions = [0; 16];
    positions[..G].copy_from_slice(group);
    let positions = _mm512_zextsi128_si512(cast(positions));
    let starts = _mm512_permutexvar_epi8(indices(|i| i / (64 / G)), positions);
    let offsets = _mm512_sub_epi8(indices(|i| i % (64 / G)), bytes(base as u8));
    (&input[base..][..LEN], _mm512_add_epi8(starts, offsets))
}

/// The values of sixteen short varints.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn low_28_bits(input: &[u8], group: &[u8; 16], at: &mut usize) -> __m512i {
    let (input, shuffle) = locate::<16, BLOCK>(input, group, at);
    let lanes = _mm512_permutexvar_epi8(shuffle, load(input));
    join_28_bits(lanes, _mm512_add_epi32(_mm512_or_si512(lanes, bytes(0x7f)), _mm512_set1_epi32(1)))
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn join_tens(tens: &Tens) -> [u64; 8] {
    cast(all_64_bits::<true>(tens, indices(|i| i / 8 * LONGEST + i % 8)))
}

/// The values of eight varints, whose first eight bytes `shuffle` picks from a window. `TEN` says
/// that all have ten bytes.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn all_64_bits<const TEN: bool>(input: &[u8], shuffle: __m512i) -> __m512i {
    let (block, after) = (load(input), _mm512_zextsi128_si512(load(&input[BLOCK..])));
    let lanes = _mm512_permutex2var_epi8(block, shuffle, after);
    let rest = _mm512_permutex2var_epi8(block, _mm512_add_epi8(shuffle, bytes(8)), after);

    let past = _mm512_add_epi64(_mm512_or_si512(lanes, bytes(0x7f)), _mm512_set1_epi64(1));
    let past = if TEN { bytes(0) } else { past };
    let halves = join_28_bits(lanes, past);
    let low = _mm512_srli_epi64::<4>(_mm512_sllv_epi32(halves, _mm512_set1_epi64(4)));

    // The ninth byte's top bit lets the tenth byte's lowest bit through.
    let top = _mm512_and_si512(rest, _mm512_or_si512(_mm512_srli_epi64::<1>(rest), bytes(0x7f)));
    let longer = _mm512_testn_epi64_mask(past, past);
    _mm512_mask_or_epi64(low, longer, low, _mm512_slli_epi64::<56>(top))
}

/// Drops the payload bits that are set in `past`, and joins the rest in each 32-bit lane.
#[inline]
#[target_feature(enable = "avx512bw")]
fn join_28_bits(lanes: __m512i, past: __m512i) -> __m512i {
    let groups = _mm512_andnot_si512(past, _mm512_and_si512(lanes, bytes(0x7f)));
    let pairs = _mm512_maddubs_epi16(cast([[1u8, 1 << 7]; 32]), groups);
    _mm512_madd_epi16(pairs, cast([[1u16, 1 << 14]; 16]))
}

/// Packs the bytes that `mask` marks, leaving others after them. The form that zeroes those has a
/// false dependency on its destination on AMD's CPUs.
#[inline]
#[target_feature(enable = "avx512vbmi2")]
fn compress(mask: u64, vector: __m512i) -> __m512i {
    _mm512_mask_compress_epi8(vector, mask, vector)
}

#[inline(always)]
fn bytes(byte: u8) -> __m512i {
    cast([byte; 64])
}

/// The vector whose byte `i` is `index(i)`. It folds to a constant.
#[inline(always)]
fn indices(index: impl Fn(usize) -> usize) -> __m512i {
    cast::<[u8; 64], _>(array::from_fn(|i| index(i) as u8))
}

#[target_feature(enable = "avx512f")]
fn widen_f16(input: &[[u8; 2]], out: &mut [f32]) {
    let ((vectors, rest), (outs, out_rest)) = (input.as_chunks::<16>(), out.as_chunks_mut::<16>());
    for (out, &halves) in outs.iter_mut().zip(vectors) {
        *out = cast(_mm512_cvtph_ps(cast(halves)));
    }
    portable::widen_f16(rest, out_rest);
}

#[target_feature(enable = "avx512f")]
fn round_to_f16(input: &[[u8; 4]], out: &mut [f16]) {
    let ((vectors, rest), (outs, out_rest)) = (input.as_chunks::<16>(), out.as_chunks_mut::<16>());
    for (out, &singles) in outs.iter_mut().zip(vectors) {
        *out = cast(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(cast(singles)));
    }
    portable::round_all(rest, out_rest, portable::nearest_f16);
}
