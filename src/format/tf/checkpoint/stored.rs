//! The bytes of a tensor in a V2 data shard, and their checksums.

use crate::base::error::{Result, error};
use crate::catalog::index::{Builder, Checksum, Codec, Coded, Plan, Run};
use crate::io::{Crc, Extent};
use crate::proto::varint;
use crate::tensor::{ByteOrder, DType, Data, Framing, Packing, Shape, Tensor};

const CHECKSUM_LEN: usize = 4;

const STRINGS: Codec = Codec {
    check_sum: Some(|coded, sum| check(coded, sum, false)),
    is_framed: true,
    ..Codec::of(decode)
};
const BIG_ENDIAN_STRINGS: Codec =
    Codec { check_sum: Some(|coded, sum| check(coded, sum, true)), ..STRINGS };

/// Refuses an entry whose size cannot be right.
pub(super) fn check_size(dtype: DType, shape: &Shape, size: u64) -> Result<()> {
    match dtype.size() {
        Some(bytes) => shape.check_size(dtype, 8 * bytes as u32, size),
        None if dtype == DType::Resource => Err(error!(Unsupported, "a resource cannot be saved")),
        None if size < shape.len() => {
            Err(error!(Malformed, "{size} bytes cannot hold {} elements", shape.len()))
        }
        None => Ok(()),
    }
}

/// The plan of an entry whose size is right.
#[inline(always)]
pub(super) fn plan(
    index: &mut Builder,
    dtype: DType,
    (extent, sum): (Extent, u32),
    big_endian: bool,
) -> Result<Plan> {
    if dtype.size().is_none() {
        let codec = if big_endian { &BIG_ENDIAN_STRINGS } else { &STRINGS };
        return index.coded(codec, [extent], Checksum::Own(sum));
    }
    let is_swapped = big_endian && extent.len > 0 && dtype.word_size() > 1;
    let order = if is_swapped { ByteOrder::Big } else { ByteOrder::Little };
    Ok(Plan::Run(Run::new(extent, Packing::Elements(order), Checksum::Own(sum))))
}

fn decode<'a>(coded: &Coded<'a, '_>) -> Result<Tensor<'a>> {
    let framing = match coded.dtype == DType::Variant {
        true => Framing::Interleaved { gap: CHECKSUM_LEN },
        false => Framing::LengthsFirst { gap: CHECKSUM_LEN },
    };
    let data = Data::Framed(coded.message.first(), framing);
    Ok(Tensor::new(coded.dtype, coded.shape.clone(), data, coded.origin, coded.limits))
}

/// Checks the checksum of strings or variants, and those inside their bytes.
fn check(coded: &Coded<'_, '_>, sum: u32, big_endian: bool) -> Result<()> {
    let (bytes, len) = (coded.message.first(), coded.shape.len());
    let crc = match coded.dtype == DType::Variant {
        true => variants_crc(bytes, len)?,
        false => strings_crc(bytes, len, big_endian)?,
    };
    crc.check(sum, "the values").map_err(|e| e.at(bytes))
}

/// A string's length is summed as a `u32` if it fits, and not as the varint that is stored.
pub(super) fn summed_width(len: u64) -> usize {
    if len > u32::MAX.into() { 8 } else { 4 }
}

fn strings_crc(mut rest: &[u8], count: u64, big_endian: bool) -> Result<Crc> {
    const BATCH: usize = 4096;
    let (mut crc, mut widened) = (Crc::default(), Vec::new());
    for _ in 0..count {
        let len = varint::take(&mut rest)?;
        let (start, width) = (widened.len(), summed_width(len));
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
