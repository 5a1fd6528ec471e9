//! Turns an array that is compressed, in Fortran's order, or of padded strings into plain values.

use std::io::Read;

use super::header::{ItemType, NpyHeader, unreadable};
use crate::base::error::{Result, error};
use crate::catalog::index::Packed;
use crate::io::{Source, zip};
use crate::kernel::{self, Plane};
use crate::proto::writer::Output;
use crate::tensor::{DType, Storage, element_count, swap_words};

/// Whether row-major and column-major order differ for this shape.
pub(super) fn has_two_orders(shape: &[u64]) -> bool {
    !shape.contains(&0) && shape.iter().filter(|&&size| size > 1).count() > 1
}

/// The most that [`array`] gives for `len` items.
pub(super) fn most_bytes(item: ItemType, len: u64) -> u64 {
    let length = if item.dtype == DType::String { item.size.max(1).ilog2() / 7 + 1 } else { 0 };
    len.saturating_mul(item.size + u64::from(length))
}

pub(super) fn array(
    packed: &Packed,
    file: &dyn Source,
    dtype: DType,
    shape: &[u64],
) -> Result<(Vec<u8>, Result<()>)> {
    let (is_deflated, mut sum) =
        (packed.storage == Storage::Compressed, packed.sum.map(|sum| sum.begin()));
    let step = packed.extent.len.min(file.range_size() as u64).max(1) as usize;
    let mut input = zip::read(file, packed.extent.range(), is_deflated, step);
    let mut seen = |bytes: &[u8]| sum.iter_mut().for_each(|sum| sum.update(bytes));

    let header = NpyHeader::read(&mut input, &mut seen)?;
    let (item, len) = (header.item?, element_count(shape));
    if (item.dtype, &header.shape[..], most_bytes(item, len)) != (dtype, shape, packed.unpacked_len)
    {
        return Err(error!(Io, "the source has changed its contents"));
    }
    let mut values = crate::io::zeroed(len * item.size)?;
    // Each piece is summed while it is in the cache.
    for piece in values.chunks_mut(256 << 10) {
        input.read_exact(piece).map_err(unreadable)?;
        seen(piece);
    }
    if input.read(&mut [0]).map_err(unreadable)? > 0 {
        return Err(error!(Malformed, "the member decompresses to more than it declares"));
    }
    let checked = sum.map_or(Ok(()), |sum| sum.finish());

    if item.is_big_endian {
        swap_words(&mut values, if item.is_wide { 4 } else { dtype.word_size() });
    }
    let is_transposed = header.is_column_major && has_two_orders(shape);
    let sizes =
        || shape.iter().filter(|&&size| size > 1).map(|&size| size as usize).collect::<Vec<_>>();
    let plain = match dtype {
        DType::String if is_transposed && item.size > 0 => {
            strings(&values, item, column_major(&sizes()), packed.unpacked_len)
        }
        DType::String => {
            strings(&values, item, (0..len).map(|position| position as usize), packed.unpacked_len)
        }
        _ if is_transposed => row_major(&values, item.size as usize, &sizes()),
        _ => Ok(values),
    };
    // A wrong checksum explains any other fault.
    Ok((plain.or_else(|fault| checked.clone().and(Err(fault)))?, checked))
}

/// For each element in row-major order, its position in column-major order.
fn column_major(shape: &[usize]) -> impl Iterator<Item = usize> {
    let len = shape.iter().product();
    let (mut index, mut position) = (vec![0; shape.len()], 0);
    (0..len).map(move |_| {
        let (current, mut stride) = (position, len);
        for (i, &size) in index.iter_mut().zip(shape).rev() {
            stride /= size;
            (*i, position) = (*i + 1, position + stride);
            if *i < size {
                break;
            }
            (*i, position) = (0, position - stride * size);
        }
        current
    })
}

/// The first and the last axis span a matrix that is transposed, once for each index between.
fn row_major(values: &[u8], size: usize, shape: &[usize]) -> Result<Vec<u8>> {
    let [first, ref between @ .., last] = *shape else { unreachable!("one axis has one order") };
    let (mut out, len) = (crate::io::zeroed(values.len() as u64)?, values.len() / size);
    let plane =
        Plane { rows: last, columns: first, in_stride: len / last, out_stride: len / first };
    for (to, from) in column_major(between).enumerate() {
        kernel::transpose(
            size,
            plane,
            &values[from * first * size..],
            &mut out[to * last * size..],
        );
    }
    Ok(out)
}

/// Each string without its trailing zeros, in UTF-8 if it is text, after its length.
fn strings(
    values: &[u8],
    item: ItemType,
    positions: impl Iterator<Item = usize>,
    most: u64,
) -> Result<Vec<u8>> {
    let (mut out, mut text, size) = (crate::io::zeroed(most)?, String::new(), item.size as usize);
    out.clear();
    for position in positions {
        let mut string = &values[position * size..][..size];
        if item.is_wide {
            text.clear();
            for code in string.as_chunks().0.iter().map(|&code| u32::from_le_bytes(code)) {
                text.push(char::from_u32(code).ok_or_else(|| {
                    error!(Malformed, "a string has U+{code:04X}, which is no character")
                })?);
            }
            string = text.as_bytes();
        }
        let len = string.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        out.varint(len as u64);
        out.put(&string[..len]);
    }
    Ok(out)
}
