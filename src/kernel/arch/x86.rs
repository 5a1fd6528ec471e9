//! What the x86 back ends share: detection, and the step from its proof to their functions.

use core::arch::x86_64::{_MM_HINT_T0, _mm_crc32_u64, _mm_prefetch};
use core::mem::MaybeUninit;

use crate::kernel::isa::AHEAD;

/// The CPU does not fetch the output early enough by itself when stores overlap or span lines.
#[inline(always)]
pub(super) fn prefetch_ahead(out: &[MaybeUninit<u8>], at: usize) {
    prefetch(out.as_ptr().wrapping_add(at + AHEAD));
}

#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    // SAFETY: this module is built only with SSE, and a prefetch is a hint that never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[target_feature(enable = "sse4.2")]
pub(super) fn crc32c_lanes(lanes: [&[[u8; 64]]; 4]) -> [u32; 4] {
    let mut registers = [0; 4];
    for at in 0..lanes[0].len() {
        for (register, lane) in registers.iter_mut().zip(lanes) {
            prefetch(lane.as_ptr().wrapping_add(at + 32));
            for &word in lane[at].as_chunks().0 {
                *register = _mm_crc32_u64(*register, u64::from_le_bytes(word));
            }
        }
    }
    registers.map(|register| register as u32)
}

/// Implements `Isa` and `detect` for an x86 back end, whose module has a function for each step.
macro_rules! x86_isa {
    ($isa:ident, $name:literal, [$($feature:tt),*]) => {
        /// Proof that the CPU has every feature that this module's functions enable.
        #[derive(Clone, Copy)]
        pub(in crate::kernel) struct $isa(());

        impl $isa {
            pub(in crate::kernel) fn detect() -> Option<Self> {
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
                super::x86::prefetch(address);
            }

            fn crc32c_lanes(self, lanes: [&[[u8; 64]]; 4]) -> Option<[u32; 4]> {
                // SAFETY: `self` proves AVX2, which includes SSE 4.2.
                Some(unsafe { super::x86::crc32c_lanes(lanes) })
            }

            #[inline(always)]
            fn top_bits(self, block: &[u8; BLOCK]) -> u64 {
                // SAFETY: `self` proves the features.
                unsafe { top_bits(block) }
            }

            #[inline(always)]
            fn has_no_top_bits(self, block: &[u8; BLOCK]) -> bool {
                self.top_bits(block) == 0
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

            fn round_to_f16(self, input: &[[u8; 4]], out: &mut [f16]) {
                // SAFETY: `self` proves the features.
                unsafe { round_to_f16(input, out) }
            }
        }
    };
}
pub(super) use x86_isa;
