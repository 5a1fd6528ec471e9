//! Runs of varints that all have the same length, which take no survey.
//!
//! Two lengths are common: one byte, for bools and small numbers, and ten, for negative ones.

use core::mem::MaybeUninit;

use super::Progress;
use super::arch::portable::has_top_bits;
use super::batch::{BLOCK, LONGEST, REACH};
use super::isa::{AHEAD, Isa, store};
use super::varints::output_bytes;

/// Eight varints of ten bytes, and some bytes more that may be loaded.
pub(super) type Tens = [u8; 8 * LONGEST + REACH];

/// Decodes whole blocks from the front of `input`, for as long as every varint has one byte.
#[inline(always)]
pub(super) fn decode_ones<const N: usize, const BOOL: bool>(
    isa: impl Isa,
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
) -> Progress {
    let mut values = 0;
    for (&block, out) in input.as_chunks().0.iter().zip(out.chunks_exact_mut(BLOCK * N)) {
        if !isa.has_no_top_bits(&block) {
            break;
        }
        isa.prefetch(input.as_ptr().wrapping_add(values + AHEAD));
        for line in out.chunks_exact(BLOCK) {
            isa.prefetch(line.as_ptr().wrapping_add(AHEAD).cast());
        }
        for (i, byte) in block.into_iter().enumerate() {
            store(&mut out[i * N..], output_bytes::<N, BOOL>(byte.into()));
        }
        values += BLOCK;
    }
    Progress { bytes: values, values }
}

/// Decodes groups of eight from the front of `input`, for as long as every varint has ten bytes.
#[inline(always)]
pub(super) fn decode_tens<const N: usize, const BOOL: bool>(
    isa: impl Isa,
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
) -> Progress {
    const TOP_BITS: [[u8; LONGEST]; 8] = [*b"\x80\x80\x80\x80\x80\x80\x80\x80\x80\0"; 8];
    let mut values = 0;
    for out in out.chunks_exact_mut(8 * N) {
        let Some(tens): Option<&Tens> = input[values * LONGEST..].first_chunk() else { break };
        for line in [tens.as_ptr(), tens[BLOCK..].as_ptr(), out.as_ptr().cast()] {
            isa.prefetch(line.wrapping_add(AHEAD));
        }
        if !has_top_bits(tens, TOP_BITS.as_flattened()) {
            break;
        }
        for (i, value) in isa.join_tens(tens).into_iter().enumerate() {
            store(&mut out[i * N..], output_bytes::<N, BOOL>(value));
        }
        values += 8;
    }
    Progress { bytes: values * LONGEST, values }
}
