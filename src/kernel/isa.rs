//! What a back end supplies, and how it reaches memory.

use core::mem::MaybeUninit;

use bytemuck::Pod;

use super::batch::{BLOCK, BLOCKS, Batch};
use super::portable;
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

    /// Bit `i` is the top bit of byte `i`.
    fn top_bits(self, block: &[u8; BLOCK]) -> u64;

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
}

/// Implements [`Isa`] and `detect` for an x86 back end, whose module has a function for each step.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
macro_rules! x86_isa {
    ($isa:ident, $name:literal, [$($feature:tt),*]) => {
        /// Proof that the CPU has every feature that this module's functions enable.
        #[derive(Clone, Copy)]
        pub(super) struct $isa(());

        impl $isa {
            pub(super) fn detect() -> Option<Self> {
                #[cfg(any(feature = "std", test))]
                let supported = $(std::is_x86_feature_detected!($feature))&&*;
                #[cfg(not(any(feature = "std", test)))]
                let supported = cfg!(all($(target_feature = $feature),*));
                supported.then_some(Self(()))
            }
        }

        impl $crate::kernel::isa::Isa for $isa {
            fn name(self) -> &'static str {
                $name
            }

            #[inline]
            fn vectorized<R>(self, work: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])*
                fn run<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: `self` proves the features.
                unsafe { run(work) }
            }

            #[inline(always)]
            fn prefetch(self, address: *const u8) {
                // SAFETY: `self` proves SSE, and a prefetch is a hint that never faults.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
            }

            #[inline(always)]
            fn top_bits(self, block: &[u8; BLOCK]) -> u64 {
                // SAFETY: `self` proves the features.
                unsafe { top_bits(block) }
            }

            #[inline(always)]
            fn equal_bits(self, block: &[u8; BLOCK], byte: u8) -> u64 {
                // SAFETY: `self` proves the features.
                unsafe { equal_bits(block, byte) }
            }

            #[inline(always)]
            fn decode<const N: usize>(self, batch: &Batch<'_>, out: &mut [MaybeUninit<u8>]) {
                // SAFETY: `self` proves the features.
                unsafe { decode::<N>(batch, out) }
            }

            #[inline(always)]
            fn join_tens(self, tens: &Tens) -> [u64; 8] {
                // SAFETY: `self` proves the features.
                unsafe { join_tens(tens) }
            }

            fn widen_f16(self, input: &[[u8; 2]], out: &mut [f32]) {
                // SAFETY: `self` proves the features.
                unsafe { widen_f16(input, out) }
            }
        }
    };
}
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
pub(super) use x86_isa;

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
