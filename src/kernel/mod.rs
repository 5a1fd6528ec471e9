//! Bulk work: long runs of varints, casts between floats, transposing and dequantizing.
//! Knows no format.
//!
//! `varints` explains the algorithm and drives it. A back end (in `arch`) supplies the few steps
//! that need its instructions (`isa`). All back ends give the same values and the same error
//! positions, and none reads or writes outside its slices.

#![allow(unsafe_code)]

mod arch;
mod batch;
#[cfg(any(test, fuzzing))]
mod check;
#[cfg(feature = "std")]
mod dequantize;
mod dispatch;
mod isa;
mod starts;
mod tagged;
#[cfg(test)]
mod tests;
#[cfg(feature = "std")]
mod transpose;
mod uniform;
mod varints;

use core::mem::MaybeUninit;
use core::ops::AddAssign;

pub(crate) use arch::portable::{nearest_bf16, nearest_f16};
#[cfg(fuzzing)]
pub use check::check_backends;
use dispatch::Backend;
use half::{bf16, f16};
#[cfg(feature = "std")]
pub(crate) use {
    dequantize::{Sharing, dequantize, unpack_unsigned},
    transpose::{Plane, transpose},
};

/// What a varint is decoded to: its low bits or, for `Bool`, whether any of its 64 bits is set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lane {
    Bool,
    U8,
    U16,
    U32,
    U64,
}

impl Lane {
    /// The bytes in one decoded value.
    pub(crate) const fn size(self) -> usize {
        match self {
            Lane::Bool | Lane::U8 => 1,
            Lane::U16 => 2,
            Lane::U32 => 4,
            Lane::U64 => 8,
        }
    }
}

/// How far a kernel got: the input that it consumed, and the values in it.
#[derive(Clone, Copy, Debug, PartialEq, Default)]
pub(crate) struct Progress {
    pub bytes: usize,
    pub values: usize,
}

impl AddAssign for Progress {
    #[inline(always)]
    fn add_assign(&mut self, more: Progress) {
        self.bytes += more.bytes;
        self.values += more.values;
    }
}

/// The first varint, among those asked for, that is over ten bytes long or is cut short.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BadVarint {
    /// Where it starts.
    pub at: usize,
}

/// Decodes varints to little-endian values until `out` is full or `input` ends.
///
/// Initialises `out[..values * lane.size()]`. The rest of `out` may be overwritten too, but only
/// with initialised bytes and, for [`Lane::Bool`], only with 0 or 1.
pub(crate) fn decode_varints(
    lane: Lane,
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
) -> Result<Progress, BadVarint> {
    Backend::current().decode_varints(lane, input, out)
}

/// Counts and validates up to `max` varints.
pub(crate) fn skip_varints(input: &[u8], max: usize) -> Result<Progress, BadVarint> {
    Backend::current().skip_varints(input, max)
}

/// Skips up to `max` pairs of the one-byte `tag` and a varint, stopping before anything else.
pub(crate) fn skip_tagged(input: &[u8], tag: u8, max: usize) -> Progress {
    Backend::current().skip_tagged(input, tag, max)
}

/// The CRC-32C registers, from zero, of four runs of one length, if the back end has the instruction.
/// Long runs that are far apart keep the memory busier than the short ones of the `crc32c` crate.
pub(crate) fn crc32c_lanes(lanes: [&[[u8; 64]]; 4]) -> Option<[u32; 4]> {
    Backend::current().crc32c_lanes(lanes)
}

/// Widens little-endian float16 values, making NaNs quiet. The lengths must be equal.
pub(crate) fn widen_f16(input: &[[u8; 2]], out: &mut [f32]) {
    Backend::current().widen_f16(input, out);
}

/// Widens little-endian bfloat16 values, keeping every bit. The lengths must be equal.
pub(crate) fn widen_bf16(input: &[[u8; 2]], out: &mut [f32]) {
    Backend::current().widen_bf16(input, out);
}

/// [`nearest_f16`] of little-endian float32 values. The lengths must be equal.
pub(crate) fn round_to_f16(input: &[[u8; 4]], out: &mut [f16]) {
    Backend::current().round_to_f16(input, out);
}

/// [`nearest_bf16`] of little-endian float32 values. The lengths must be equal.
pub(crate) fn round_to_bf16(input: &[[u8; 4]], out: &mut [bf16]) {
    Backend::current().round_to_bf16(input, out);
}

/// Runs an `#[inline(always)]` closure with the back end's instructions enabled, so that the
/// compiler can vectorise its loops with them.
#[inline]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    Backend::current().vectorized(work)
}

/// The name of the back end in use: `"scalar"`, `"avx2"`, `"avx512"` or `"neon"`.
///
/// It is the fastest that the CPU supports, chosen on first use. The environment variable
/// `TENSORWIRE_BACKEND` picks another by name, and is ignored unless the CPU supports that one.
/// Without the `std` feature, the target features of the build decide.
///
/// ```
/// assert!(["scalar", "avx2", "avx512", "neon"].contains(&tensorwire::backend()));
/// ```
pub fn backend() -> &'static str {
    Backend::current().name()
}
