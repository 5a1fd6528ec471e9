//! The bytes of a tensor in a V2 data shard, and their checksums.

use alloc::vec::Vec;

use crate::error::{Result, error};
use crate::tensor::{ByteOrder, DType, Data, Framing, Shape};
use crate::tf::crc::Crc;
use crate::wire::varint;

const CHECKSUM_LEN: usize = 4;

/// Refuses an entry whose size cannot be right.
pub(crate) fn check_size(dtype: DType, shape: &Shape, size: u64) -> Result<()> {
    match dtype.size() {
        Some(bytes) => shape.check_size(dtype, 8 * bytes as u32, size),
        None if dtype == DType::Resource => Err(error!(Unsupported, "a resource cannot be saved")),
        None if size < shape.len() => {
            Err(error!(Malformed, "{size} bytes cannot hold {} elements", shape.len()))
        }
        None => Ok(()),
    }
}

pub(crate) fn data(bytes: &[u8], dtype: DType, big_endian: bool) -> Data<'_> {
    match dtype {
        DType::String => Data::Framed(bytes, Framing::LengthsFirst { gap: CHECKSUM_LEN }),
        DType::Variant => Data::Framed(bytes, Framing::Interleaved { gap: CHECKSUM_LEN }),
        _ if big_endian && dtype.word_size() > 1 => Data::Raw(bytes, ByteOrder::Big),
        _ => Data::Raw(bytes, ByteOrder::Little),
    }
}

/// Checks the entry's checksum, and those inside its bytes.
pub(crate) fn check(
    bytes: &[u8],
    dtype: DType,
    len: u64,
    big_endian: bool,
    stored: u32,
) -> Result<()> {
    let crc = match dtype {
        DType::String => strings_crc(bytes, len, big_endian)?,
        DType::Variant => variants_crc(bytes, len)?,
        _ => Crc::of(bytes),
    };
    check_sum(crc, stored).map_err(|e| e.at(bytes))
}

/// Checks the sum of all of an entry's bytes.
pub(crate) fn check_sum(crc: Crc, stored: u32) -> Result<()> {
    crc.check(stored, "the values")
}

/// Covers each length as a `u32` (a `u64` if need be) instead of as the varint that is stored.
fn strings_crc(mut rest: &[u8], count: u64, big_endian: bool) -> Result<Crc> {
    const BATCH: usize = 4096;
    let (mut crc, mut widened) = (Crc::default(), Vec::new());
    for _ in 0..count {
        let len = varint::take(&mut rest)?;
        let (start, width) = (widened.len(), if len > u32::MAX.into() { 8 } else { 4 });
        widened.extend_from_slice(&len.to_le_bytes()[..width]);
        if big_endian {
            widened[start..].reverse();
        }
        if widened.len() >= BATCH {
            crc.update(&widened);
            widened.clear();
        }
    }
    crc.update(&widened);
    check_inner(crc, rest, big_endian, "the string lengths")?;
    crc.update(rest);
    Ok(crc)
}

/// Covers each length as a `u64`, and each element is followed by the sum so far.
fn variants_crc(mut rest: &[u8], count: u64) -> Result<Crc> {
    let mut crc = Crc::default();
    for _ in 0..count {
        let message = varint::take_delimited(&mut rest)?;
        crc.update(&(message.len() as u64).to_le_bytes());
        crc.update(message);
        check_inner(crc, rest, false, "a variant")?;
        crc.update(&rest[..CHECKSUM_LEN]);
        rest = &rest[CHECKSUM_LEN..];
    }
    Ok(crc)
}

/// Checks `crc` against the checksum at the front of `rest`.
fn check_inner(crc: Crc, rest: &[u8], big_endian: bool, what: &str) -> Result<()> {
    let from_bytes = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    match rest.first_chunk() {
        Some(&stored) => crc.check(from_bytes(stored), what),
        None => Err(error!(Malformed, "the data ends inside the checksum of {what}")),
    }
    .map_err(|e| e.at(rest))
}
