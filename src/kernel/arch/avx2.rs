//! The AVX2 back end. Its shuffles come from tables, one row for eight bytes of input.

use core::arch::x86_64::*;
use core::mem::MaybeUninit;

use bytemuck::cast;
use half::f16;

use super::portable;
use super::x86::{prefetch_ahead, x86_isa};
use crate::kernel::batch::{BLOCK, Batch, LONGEST, WINDOW};
use crate::kernel::isa::{load, store};
use crate::kernel::starts::{POSITIONS, Shuffles, StartList, masks_of};
use crate::kernel::uniform::Tens;

x86_isa!(Avx2, "avx2", ["avx2", "bmi1", "bmi2", "f16c", "lzcnt", "popcnt"]);

/// Packs the 16-bit lanes that belong to starts.
static PACK_16: Shuffles<16> = Shuffles::new(2);
/// Gathers four bytes from each start.
static GATHER_32: Shuffles<32> = Shuffles::new(1);

#[inline]
#[target_feature(enable = "avx2")]
fn top_bits(block: &[u8; BLOCK]) -> u64 {
    let [low, high] = cast(*block);
    u64::from(_mm256_movemask_epi8(low) as u32) | (_mm256_movemask_epi8(high) as u64) << 32
}

#[inline]
#[target_feature(enable = "avx2")]
fn equal_bits(block: &[u8; BLOCK], byte: u8) -> u64 {
    let ([low, high], byte) = (cast(*block), bytes(byte));
    top_bits(&cast([_mm256_cmpeq_epi8(low, byte), _mm256_cmpeq_epi8(high, byte)]))
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn decode<const N: usize>(batch: &Batch<'_>, out: &mut [MaybeUninit<u8>]) {
    if N <= 2 {
        batch.for_each_block::<N>(out, |window, starts, out| pack::<N>(window, starts, out));
    } else if batch.is_short() {
        batch.for_each_block::<N>(out, |window, &starts, out| match starts & starts >> 1 {
            0 => gather_fours::<N>(window, starts, out),
            _ => gather::<N>(window, starts, out),
        });
    } else {
        for (group, out) in StartList::new().groups::<8>(batch).zip(out.chunks_exact_mut(8 * N)) {
            prefetch_ahead(out, 0);
            let [low, high] = cast(group.map(|bytes| *bytes));
            let values = [all_64_bits::<false>(low), all_64_bits::<false>(high)];
            if N == 8 {
                store(out, values);
            } else {
                store(out, cast::<_, [u64; 8]>(values).map(|value| value as u32));
            }
        }
    }
}

/// Decodes a block to values of one or two bytes.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn pack<const N: usize>(window: &[u8; WINDOW], starts: &u64, out: &mut [MaybeUninit<u8>]) {
    let masks = masks_of(starts);
    prefetch_ahead(out, 0);
    let mut count = 0;
    for at in [0, 32] {
        let (low, high) = low_16_bits(&window[at..]);
        let (even, odd) = if N == 1 {
            (low, _mm256_bsrli_epi128::<8>(low))
        } else {
            (_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high))
        };
        let ([a, c], [b, d]): ([__m128i; 2], [__m128i; 2]) = (cast(even), cast(odd));
        for (i, candidates) in [a, b, c, d].into_iter().enumerate() {
            let mask = masks[at / 8 + i];
            if N == 1 {
                let packed = _mm_shuffle_epi8(candidates, cast([POSITIONS.0[mask], [0; 8]]));
                store(&mut out[count..], _mm_cvtsi128_si64(packed));
            } else {
                store(&mut out[count * N..], _mm_shuffle_epi8(candidates, cast(PACK_16.0[mask])));
            }
            count += mask.count_ones() as usize;
        }
    }
}

/// Bits 0 to 7, and bits 8 to 15, of the varint that would start at each of 32 bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn low_16_bits(input: &[u8]) -> (__m256i, __m256i) {
    let (first, second, third) = (load(input), load(&input[1..]), load(&input[2..]));
    let low = _mm256_and_si256(first, _mm256_or_si256(_mm256_slli_epi16::<7>(second), bytes(0x7f)));
    let of_second = _mm256_and_si256(_mm256_srli_epi16::<1>(second), bytes(0x3f));
    let of_third = _mm256_and_si256(_mm256_slli_epi16::<6>(third), bytes(0xc0));
    let of_third = _mm256_and_si256(of_third, _mm256_cmpgt_epi8(bytes(0), second));
    let high = _mm256_or_si256(of_second, of_third);
    (low, _mm256_and_si256(high, _mm256_cmpgt_epi8(bytes(0), first)))
}

/// Decodes a block of short varints to values of four or eight bytes.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn gather<const N: usize>(window: &[u8; WINDOW], starts: u64, out: &mut [MaybeUninit<u8>]) {
    let mut count = 0;
    for i in 0..8 {
        prefetch_ahead(out, count * N);
        let mask = usize::from((starts >> (8 * i)) as u8);
        let input = _mm256_broadcastsi128_si256(load(&window[8 * i..]));
        let values = low_28_bits(_mm256_shuffle_epi8(input, cast(GATHER_32.0[mask])));
        if N == 4 {
            store(&mut out[count * N..], values);
        } else {
            let [low, high] = cast(values);
            store(&mut out[count * N..], [_mm256_cvtepu32_epi64(low), _mm256_cvtepu32_epi64(high)]);
        }
        count += mask.count_ones() as usize;
    }
}

/// As [`gather`], if no varint has just one byte. Eight bytes then start four at most, which is
/// half a vector.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn gather_fours<const N: usize>(window: &[u8; WINDOW], starts: u64, out: &mut [MaybeUninit<u8>]) {
    let mut count = 0;
    for at in [0, 16, 32, 48] {
        prefetch_ahead(out, count * N);
        let masks = [at, at + 8].map(|at| usize::from((starts >> at) as u8));
        let input = _mm256_set_m128i(load(&window[at + 8..]), load(&window[at..]));
        let shuffle = _mm256_set_m128i(load(&GATHER_32.0[masks[1]]), load(&GATHER_32.0[masks[0]]));
        let halves: [__m128i; 2] = cast(low_28_bits(_mm256_shuffle_epi8(input, shuffle)));
        for (values, mask) in halves.into_iter().zip(masks) {
            if N == 4 {
                store(&mut out[count * N..], values);
            } else {
                store(&mut out[count * N..], _mm256_cvtepu32_epi64(values));
            }
            count += mask.count_ones() as usize;
        }
    }
}

/// The values of the short varints that start each 32-bit lane.
#[inline]
#[target_feature(enable = "avx2")]
fn low_28_bits(lanes: __m256i) -> __m256i {
    join_28_bits(lanes, _mm256_add_epi32(_mm256_or_si256(lanes, bytes(0x7f)), _mm256_set1_epi32(1)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn join_tens(tens: &Tens) -> [u64; 8] {
    let [low, high] = cast(split_tens(tens));
    cast([all_64_bits::<true>(low), all_64_bits::<true>(high)])
}

#[inline(always)]
fn split_tens(tens: &Tens) -> [__m128i; 8] {
    core::array::from_fn(|i| load(&tens[i * LONGEST..]))
}

/// The values of four varints, each from the sixteen bytes at its start. `TEN` says that all
/// have ten bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn all_64_bits<const TEN: bool>([a, b, c, d]: [__m128i; 4]) -> __m256i {
    let (even, odd) = (_mm256_set_m128i(c, a), _mm256_set_m128i(d, b));
    let (lanes, rest) = (_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd));

    let past = _mm256_add_epi64(_mm256_or_si256(lanes, bytes(0x7f)), _mm256_set1_epi64x(1));
    let past = if TEN { bytes(0) } else { past };
    let halves = join_28_bits(lanes, past);
    let low = _mm256_srli_epi64::<4>(_mm256_sllv_epi32(halves, _mm256_set1_epi64x(4)));

    // The ninth byte's top bit lets the tenth byte's lowest bit through.
    let top = _mm256_and_si256(rest, _mm256_or_si256(_mm256_srli_epi64::<1>(rest), bytes(0x7f)));
    let longer = _mm256_cmpeq_epi64(past, bytes(0));
    _mm256_or_si256(low, _mm256_and_si256(_mm256_slli_epi64::<56>(top), longer))
}

/// Drops the payload bits that are set in `past`, and joins the rest in each 32-bit lane.
#[inline]
#[target_feature(enable = "avx2")]
fn join_28_bits(lanes: __m256i, past: __m256i) -> __m256i {
    let groups = _mm256_andnot_si256(past, _mm256_and_si256(lanes, bytes(0x7f)));
    let pairs = _mm256_maddubs_epi16(cast([[1u8, 1 << 7]; 16]), groups);
    _mm256_madd_epi16(pairs, cast([[1u16, 1 << 14]; 8]))
}

#[inline(always)]
fn bytes(byte: u8) -> __m256i {
    cast([byte; 32])
}

#[target_feature(enable = "avx2,f16c")]
fn widen_f16(input: &[[u8; 2]], out: &mut [f32]) {
    let ((vectors, rest), (outs, out_rest)) = (input.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (out, &halves) in outs.iter_mut().zip(vectors) {
        *out = cast(_mm256_cvtph_ps(cast(halves)));
    }
    portable::widen_f16(rest, out_rest);
}

#[target_feature(enable = "avx2,f16c")]
fn round_to_f16(input: &[[u8; 4]], out: &mut [f16]) {
    let ((vectors, rest), (outs, out_rest)) = (input.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (out, &singles) in outs.iter_mut().zip(vectors) {
        *out = cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(cast(singles)));
    }
    portable::round_all(rest, out_rest, portable::nearest_f16);
}
