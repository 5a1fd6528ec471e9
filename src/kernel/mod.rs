//! Bulk work: long runs of varints, and widening floats.

#![allow(unsafe_code)]

#[cfg(any(test, fuzzing))]
mod check;

use core::mem::MaybeUninit;

#[cfg(fuzzing)]
pub use check::check_backends;

use crate::wire::varint;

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
    let (mut rest, mut values) = (input, 0);
    for slot in out.chunks_exact_mut(lane.size()) {
        if rest.is_empty() {
            break;
        }
        let at = input.len() - rest.len();
        let value = varint::take(&mut rest).map_err(|_| BadVarint { at })?;
        let value = if lane == Lane::Bool { u64::from(value != 0) } else { value };
        slot.copy_from_slice(&value.to_le_bytes().map(MaybeUninit::new)[..lane.size()]);
        values += 1;
    }
    Ok(Progress { bytes: input.len() - rest.len(), values })
}

/// Counts and validates up to `max` varints.
pub(crate) fn skip_varints(input: &[u8], max: usize) -> Result<Progress, BadVarint> {
    let (mut rest, mut values) = (input, 0);
    while values < max && !rest.is_empty() {
        let at = input.len() - rest.len();
        varint::take(&mut rest).map_err(|_| BadVarint { at })?;
        values += 1;
    }
    Ok(Progress { bytes: input.len() - rest.len(), values })
}

/// Skips up to `max` pairs of the one-byte `tag` and a varint, stopping before anything else.
pub(crate) fn skip_tagged(input: &[u8], tag: u8, max: usize) -> Progress {
    let mut done = Progress::default();
    while done.values < max {
        let Some(mut rest) = input[done.bytes..].strip_prefix(&[tag]) else { break };
        if varint::take(&mut rest).is_err() {
            break;
        }
        done = Progress { bytes: input.len() - rest.len(), values: done.values + 1 };
    }
    done
}

/// Widens little-endian float16 values. The lengths must be equal.
pub(crate) fn widen_f16(input: &[[u8; 2]], out: &mut [f32]) {
    assert_eq!(input.len(), out.len());
    for (out, &bytes) in out.iter_mut().zip(input) {
        *out = half::f16::from_le_bytes(bytes).to_f32_const();
    }
}

/// Widens little-endian bfloat16 values. The lengths must be equal.
pub(crate) fn widen_bf16(input: &[[u8; 2]], out: &mut [f32]) {
    assert_eq!(input.len(), out.len());
    for (out, &bytes) in out.iter_mut().zip(input) {
        *out = f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16);
    }
}

/// Runs an `#[inline(always)]` closure with the back end's instructions enabled, so that the
/// compiler can vectorise its loops with them.
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// The name of the back end in use: `"scalar"`, `"avx2"`, `"avx512"` or `"neon"`.
pub fn backend() -> &'static str {
    "scalar"
}
