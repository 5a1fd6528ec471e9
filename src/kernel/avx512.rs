//! The AVX-512 back end. A block is one vector, and VBMI2's compress takes the place of tables.

use core::arch::x86_64::*;
use core::array;
use core::mem::MaybeUninit;

use bytemuck::cast;

use super::batch::{BLOCK, Batch, WINDOW};
use super::isa::{load, store, x86_isa};
use super::portable;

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
    // Every block writes as many vectors as the fullest needs, so that branches are predictable.
    let fullest = batch.starts().fold(0, |most, starts| most.max(starts.count_ones()));
    let vectors = (fullest as usize * N).div_ceil(64);
    if N <= 2 {
        batch.for_each_block::<N>(out, |window, starts, out| {
            pack::<N>(window, starts, vectors, out);
        });
    } else if batch.is_short() {
        batch.for_each_block::<N>(out, |window, starts, out| {
            gather::<N, true>(window, starts, vectors, out);
        });
    } else {
        batch.for_each_block::<N>(out, |window, starts, out| {
            gather::<N, false>(window, starts, vectors, out);
        });
    }
}

/// Decodes a block to values of one or two bytes.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2")]
fn pack<const N: usize>(
    window: &[u8; WINDOW],
    starts: u64,
    vectors: usize,
    out: &mut [MaybeUninit<u8>],
) {
    let (first, second, third) = (load(window), load(&window[1..]), load(&window[2..]));
    let low = _mm512_and_si512(first, _mm512_or_si512(_mm512_slli_epi16::<7>(second), bytes(0x7f)));
    let low = _mm512_maskz_compress_epi8(starts, low);
    if N == 1 {
        return store(out, low);
    }
    let of_second = _mm512_and_si512(_mm512_srli_epi16::<1>(second), bytes(0x3f));
    let of_third = _mm512_and_si512(_mm512_slli_epi16::<6>(third), bytes(0xc0));
    let high = _mm512_mask_add_epi8(of_second, _mm512_movepi8_mask(second), of_second, of_third);
    let high = _mm512_maskz_mov_epi8(_mm512_movepi8_mask(first), high);
    let high = _mm512_maskz_compress_epi8(starts, high);

    let interleave = indices(|i| i / 2 + i % 2 * 64);
    store(out, _mm512_permutex2var_epi8(low, interleave, high));
    if vectors > 1 {
        let interleave = _mm512_add_epi8(interleave, bytes(32));
        store(&mut out[64..], _mm512_permutex2var_epi8(low, interleave, high));
    }
}

/// Decodes a block to values of four or eight bytes.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2")]
fn gather<const N: usize, const SHORT: bool>(
    window: &[u8; WINDOW],
    starts: u64,
    vectors: usize,
    out: &mut [MaybeUninit<u8>],
) {
    let (block, after) = (load(window), _mm512_zextsi128_si512(load(&window[BLOCK..])));
    let positions = _mm512_maskz_compress_epi8(starts, indices(|i| i));
    let mut owners = indices(|i| i / N);
    for out in out.chunks_exact_mut(64).take(vectors) {
        let at = _mm512_add_epi8(_mm512_permutexvar_epi8(owners, positions), indices(|i| i % N));
        let lanes = _mm512_permutex2var_epi8(block, at, after);
        let rest = _mm512_permutex2var_epi8(block, _mm512_add_epi8(at, bytes(N as u8)), after);
        store(
            out,
            if N == 4 { join_32::<SHORT>(lanes, rest) } else { join_64::<SHORT>(lanes, rest) },
        );
        owners = _mm512_add_epi8(owners, bytes((64 / N) as u8));
    }
}

/// Sixteen values, from the first four bytes of each varint and the `rest`.
#[inline]
#[target_feature(enable = "avx512bw")]
fn join_32<const SHORT: bool>(lanes: __m512i, rest: __m512i) -> __m512i {
    let past = _mm512_add_epi32(_mm512_or_si512(lanes, bytes(0x7f)), _mm512_set1_epi32(1));
    let low = join_28_bits(lanes, past);
    if SHORT {
        return low;
    }
    let longer = _mm512_testn_epi32_mask(past, past);
    _mm512_mask_or_epi32(low, longer, low, _mm512_slli_epi32::<28>(rest))
}

/// Eight values, from the first eight bytes of each varint and the `rest`.
#[inline]
#[target_feature(enable = "avx512bw")]
fn join_64<const SHORT: bool>(lanes: __m512i, rest: __m512i) -> __m512i {
    let past = _mm512_add_epi64(_mm512_or_si512(lanes, bytes(0x7f)), _mm512_set1_epi64(1));
    let halves = join_28_bits(lanes, past);
    if SHORT {
        return halves;
    }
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
