//! Packed varints: the algorithm, and the loop that every back end shares.
//!
//! A varint holds seven bits in each byte, lowest first, and the top bit says that another byte
//! follows. Read one at a time, each load has to wait for the length of the value before. So the
//! work is split in two passes over a batch of 2 KiB, in neither of which anything waits.
//!
//! ```text
//! bytes        05   AC 02   7F   80 80 01
//! top bits      0    1  0    0    1  1  0     survey: one mask for 64 bytes
//! starts        1    1  0    1    1  0  0     the bytes that follow a 0
//!
//! gathered     05 AC 02 7F | AC 02 7F 80 | 7F 80 80 01 | 80 80 01 ..     decode: a lane per start
//! trimmed      05 00 00 00 | 2C 02 00 00 | 7F 00 00 00 | 00 00 01 00
//! joined                 5 |         300 |         127 |       16384
//! ```
//!
//! The **survey** (`batch`) works on the masks alone. Their zeros count the values. Ten ones in a
//! row are an error, and without four in a row every varint fits a 32-bit lane.
//!
//! The **decode** is the back end's. To trim a lane `v`, take `v | 7F7F..` and add one: the carry
//! runs through the varint and stops at its last byte, so the low seven bits of each byte are now
//! clear inside the varint and set after it. To join, close the gaps between the 7-bit groups.
//!
//! Values of one or two bytes go the other way round, which fills the vectors better: compute at
//! *every* byte the value that would start there, and then pack those at the true starts.
//!
//! Runs in which every varint has one byte, or ten, go without a survey (`uniform`).
//!
//! The survey only learns that a batch is bad. The byte loop at the end of this file then finds
//! the place, so errors do not depend on the CPU.

use core::mem::MaybeUninit;

use super::arch::portable;
use super::batch::{BLOCK, Batch, LONGEST, Masks, WINDOW};
use super::isa::{Isa, store};
use super::{BadVarint, Progress, uniform};

/// With fewer bytes or values than this to go, the byte loop is quicker than a batch.
const FEW: usize = 12;

/// Decodes to `N`-byte values or, if `BOOL`, to bools. See [`super::decode_varints`].
pub(super) fn decode<const N: usize, const BOOL: bool>(
    isa: impl Isa,
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
) -> Result<Progress, BadVarint> {
    let max = out.len() / N;
    let mut done = Progress::default();
    if input.len().min(max) >= FEW {
        done = isa.vectorized(
            #[inline(always)]
            || decode_batches::<N, BOOL>(isa, input, out),
        );
    }
    finish(input, max, done, |i, value| store(&mut out[i * N..], output_bytes::<N, BOOL>(value)))
}

/// See [`super::skip_varints`].
pub(super) fn skip(isa: impl Isa, input: &[u8], max: usize) -> Result<Progress, BadVarint> {
    let mut done = Progress::default();
    if input.len().min(max) >= FEW {
        done = isa.vectorized(
            #[inline(always)]
            || skip_batches(isa, input, max),
        );
    }
    finish(input, max, done, |_, _| ())
}

#[inline(always)]
fn decode_batches<const N: usize, const BOOL: bool>(
    isa: impl Isa,
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
) -> Progress {
    let mut surveyor = Surveyor::new();
    let mut spare = [[MaybeUninit::uninit(); N]; 3 * BLOCK];
    let mut done = Progress::default();
    loop {
        done +=
            uniform::decode_ones::<N, BOOL>(isa, &input[done.bytes..], &mut out[done.values * N..]);
        done +=
            uniform::decode_tens::<N, BOOL>(isa, &input[done.bytes..], &mut out[done.values * N..]);

        // Back ends write whole vectors, past their last value. So the last values of all are
        // decoded to `spare`, and copied.
        let out = &mut out[done.values * N..];
        let room = out.len() / N;
        let last = room <= 2 * BLOCK;
        let max = if last { room } else { room - BLOCK };
        let Some(batch) = surveyor.next(isa, &input[done.bytes..], max) else { return done };
        let size = batch.size();

        let target = if last { spare.as_flattened_mut() } else { &mut *out };
        if BOOL {
            portable::decode::<N, BOOL>(&batch, target);
        } else {
            isa.decode::<N>(&batch, target);
        }
        if last {
            out[..size.values * N].copy_from_slice(spare[..size.values].as_flattened());
        }
        done += size;
    }
}

#[inline(always)]
fn skip_batches(isa: impl Isa, input: &[u8], max: usize) -> Progress {
    let mut surveyor = Surveyor::new();
    let mut done = Progress::default();
    while let Some(batch) = surveyor.next(isa, &input[done.bytes..], max - done.values) {
        done += batch.size();
    }
    done
}

/// The memory that a batch borrows.
struct Surveyor {
    masks: Masks,
    /// A copy of the end of the input, where a whole window cannot be read in place.
    padded: [u8; WINDOW],
}

impl Surveyor {
    #[inline(always)]
    fn new() -> Self {
        Surveyor { masks: Masks::EMPTY, padded: [0; WINDOW] }
    }

    /// A batch of up to `max` varints from the front of `input`, unless the byte loop is to go on.
    #[inline(always)]
    fn next<'a>(
        &'a mut self,
        isa: impl Isa,
        mut input: &'a [u8],
        mut max: usize,
    ) -> Option<Batch<'a>> {
        if input.len().min(max) < FEW {
            return None;
        }
        if input.len() < WINDOW {
            let len = input.len().min(BLOCK);
            self.padded = [0; WINDOW];
            self.padded[..len].copy_from_slice(&input[..len]);
            input = &self.padded;
            // Each byte of padding looks like the end of a varint.
            max = max.min(len - isa.top_bits(input.first_chunk()?).count_ones() as usize);
        }
        Batch::survey(isa, input, max, &mut self.masks)
    }
}

/// The bytes that stand for `value` in the output.
#[inline(always)]
pub(super) fn output_bytes<const N: usize, const BOOL: bool>(value: u64) -> [u8; N] {
    let value = if BOOL { u64::from(value != 0) } else { value };
    super::isa::load(&value.to_le_bytes())
}

/// Goes on from `done` a byte at a time, calling `put` with each value's index and the value.
#[inline(always)]
fn finish(
    input: &[u8],
    max: usize,
    mut done: Progress,
    mut put: impl FnMut(usize, u64),
) -> Result<Progress, BadVarint> {
    while done.values < max && done.bytes < input.len() {
        let (value, bytes) =
            first_varint(&input[done.bytes..]).ok_or(BadVarint { at: done.bytes })?;
        put(done.values, value);
        done += Progress { bytes, values: 1 };
    }
    Ok(done)
}

/// The varint at the front of `input`, and its length.
#[inline(always)]
pub(super) fn first_varint(input: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0;
    for (i, &byte) in input.iter().take(LONGEST).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * i);
        if byte < 0x80 {
            return Some((value, i + 1));
        }
    }
    None
}
