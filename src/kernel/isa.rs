//! What a back end supplies, and how it reaches memory.

use core::mem::MaybeUninit;

use bytemuck::Pod;
use half::f16;

use super::arch::portable;
use super::batch::{BLOCK, BLOCKS, Batch};
use super::uniform::Tens;

/// How far ahead to prefetch: one batch.
pub(super) const AHEAD: usize = BLOCKS * BLOCK;

/// An instruction set. Holding a value proves that the CPU has it, so the methods are safe.
pub(super) trait Isa: Copy {
    fn name(self) -> &'static str;

    /// Runs `work`, if it is inlined, with these instructions enabled.
    #[inline]
    fn vectorized<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Asks for the byte at `address`, which need not exist, to be brought into the cache.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    /// See [`crc32c_lanes`](super::crc32c_lanes).
    fn crc32c_lanes(self, _lanes: [&[[u8; 64]]; 4]) -> Option<[u32; 4]> {
        None
    }

    /// Bit `i` is the top bit of byte `i`.
    fn top_bits(self, block: &[u8; BLOCK]) -> u64;

    /// Whether [`top_bits`](Self::top_bits) is zero, which is quicker to tell without the mask.
    #[inline(always)]
    fn has_no_top_bits(self, block: &[u8; BLOCK]) -> bool {
        portable::has_top_bits(block, &[0; BLOCK])
    }

    /// Bit `i` is set if byte `i` equals `byte`.
    fn equal_bits(self, block: &[u8; BLOCK], byte: u8) -> u64;

    /// Writes the low `N` bytes of every varint in `batch`. `out` has room for [`BLOCK`] values
    /// more, which may be overwritten.
    fn decode<const N: usize>(self, batch: &Batch<'_>, out: &mut [MaybeUninit<u8>]);

    /// The values of eight varints of ten bytes each.
    #[inline(always)]
    fn join_tens(self, tens: &Tens) -> [u64; 8] {
        portable::join_tens(tens)
    }

    /// Widens float16 values. The lengths are equal.
    fn widen_f16(self, input: &[[u8; 2]], out: &mut [f32]) {
        portable::widen_f16(input, out);
    }

    /// Rounds float32 values to float16. The lengths are equal.
    fn round_to_f16(self, input: &[[u8; 4]], out: &mut [f16]) {
        portable::round_all(input, out, portable::nearest_f16);
    }
}

/// Reads a `V` from the front of `bytes`, at any alignment.
#[inline(always)]
pub(super) fn load<V: Pod>(bytes: &[u8]) -> V {
    bytemuck::pod_read_unaligned(&bytes[..size_of::<V>()])
}

/// Writes `value` to the front of `out`, at any alignment.
#[inline(always)]
pub(super) fn store<V: Pod>(out: &mut [MaybeUninit<u8>], value: V) {
    let out = &mut out[..size_of::<V>()];
    // SAFETY: `out` is exactly as long as a `V`, and may hold any bytes.
    unsafe { out.as_mut_ptr().cast::<V>().write_unaligned(value) }
}
