//! Chooses a back end, and calls the kernels with it.

use core::mem::MaybeUninit;

use half::{bf16, f16};

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::arch::avx2::Avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::arch::avx512::Avx512;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
use super::arch::neon::Neon;
use super::arch::portable::{self, Portable};
use super::isa::Isa;
use super::{BadVarint, Lane, Progress, varints};

/// A back end that this CPU can run.
#[derive(Clone, Copy)]
pub(super) enum Backend {
    Portable(Portable),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx2(Avx2),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx512(Avx512),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
    Neon(Neon),
}

/// Evaluates `$body` with `$isa` bound to the value inside `$backend`.
macro_rules! with_isa {
    ($backend:expr, |$isa:ident| $body:expr) => {
        match $backend {
            Backend::Portable($isa) => $body,
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Backend::Avx2($isa) => $body,
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Backend::Avx512($isa) => $body,
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Backend::Neon($isa) => $body,
        }
    };
}

impl Backend {
    /// Every back end that this CPU can run, fastest first.
    pub(super) fn available() -> impl Iterator<Item = Backend> {
        let all = [
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Avx512::detect().map(Backend::Avx512),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Avx2::detect().map(Backend::Avx2),
            #[cfg(all(
                target_arch = "aarch64",
                target_feature = "neon",
                target_endian = "little"
            ))]
            Some(Backend::Neon(Neon)),
            Some(Backend::Portable(Portable)),
        ];
        all.into_iter().flatten()
    }

    fn fastest() -> Backend {
        Backend::available().next().unwrap_or(Backend::Portable(Portable))
    }

    #[cfg(not(feature = "std"))]
    #[inline]
    pub(super) fn current() -> Backend {
        Backend::fastest()
    }

    #[cfg(feature = "std")]
    #[inline]
    pub(super) fn current() -> Backend {
        static CURRENT: std::sync::OnceLock<Backend> = std::sync::OnceLock::new();
        *CURRENT.get_or_init(|| {
            // This allocates only if the variable is set.
            let requested = std::env::var_os("TENSORWIRE_BACKEND")
                .and_then(|name| Backend::available().find(|backend| name == backend.name()));
            requested.unwrap_or_else(Backend::fastest)
        })
    }

    pub(super) fn name(self) -> &'static str {
        with_isa!(self, |isa| isa.name())
    }

    #[inline]
    pub(super) fn vectorized<R>(self, work: impl FnOnce() -> R) -> R {
        with_isa!(self, |isa| isa.vectorized(work))
    }

    pub(super) fn decode_varints(
        self,
        lane: Lane,
        input: &[u8],
        out: &mut [MaybeUninit<u8>],
    ) -> Result<Progress, BadVarint> {
        with_isa!(self, |isa| match lane {
            Lane::Bool => varints::decode::<1, true>(isa, input, out),
            Lane::U8 => varints::decode::<1, false>(isa, input, out),
            Lane::U16 => varints::decode::<2, false>(isa, input, out),
            Lane::U32 => varints::decode::<4, false>(isa, input, out),
            Lane::U64 => varints::decode::<8, false>(isa, input, out),
        })
    }

    pub(super) fn skip_varints(self, input: &[u8], max: usize) -> Result<Progress, BadVarint> {
        with_isa!(self, |isa| varints::skip(isa, input, max))
    }

    pub(super) fn skip_tagged(self, input: &[u8], tag: u8, max: usize) -> Progress {
        with_isa!(self, |isa| super::tagged::skip(isa, input, tag, max))
    }

    pub(super) fn crc32c_lanes(self, lanes: [&[[u8; 64]]; 4]) -> Option<[u32; 4]> {
        with_isa!(self, |isa| isa.crc32c_lanes(lanes))
    }

    pub(super) fn widen_f16(self, input: &[[u8; 2]], out: &mut [f32]) {
        assert_eq!(input.len(), out.len());
        with_isa!(self, |isa| isa.widen_f16(input, out));
    }

    pub(super) fn widen_bf16(self, input: &[[u8; 2]], out: &mut [f32]) {
        assert_eq!(input.len(), out.len());
        self.vectorized(
            #[inline(always)]
            || portable::widen_bf16(input, out),
        );
    }

    pub(super) fn round_to_f16(self, input: &[[u8; 4]], out: &mut [f16]) {
        assert_eq!(input.len(), out.len());
        with_isa!(self, |isa| isa.round_to_f16(input, out));
    }

    pub(super) fn round_to_bf16(self, input: &[[u8; 4]], out: &mut [bf16]) {
        assert_eq!(input.len(), out.len());
        self.vectorized(
            #[inline(always)]
            || portable::round_all(input, out, portable::nearest_bf16),
        );
    }
}
