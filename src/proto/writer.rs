//! Writing fields, to a `Vec`, to an `io::Write`, or nowhere in order to measure them.

use alloc::{borrow::Cow, vec::Vec};
#[cfg(feature = "std")]
use std::io::{self, BufWriter, Write};

use super::fields::{BYTES, VARINT};
#[cfg(feature = "std")]
use crate::base::error::Result;

/// The boundary that aligned payloads start on: a cache line, and the widest vector.
pub(crate) const ALIGNMENT: usize = 64;
/// The unknown field that pads a payload. No schema will grow into the largest field number.
pub(crate) const PADDING: u32 = (1 << 29) - 1;
/// The bytes of the padding field's tag and length.
const PADDING_HEAD: usize = 6;
/// The largest message that TensorFlow, onnx and other users of protobuf's own parser read.
pub(crate) const MAX_MESSAGE: usize = i32::MAX as usize;

/// Where encoded bytes go. Running an encoder into a [`Counter`] first gives its length.
pub(crate) trait Output {
    fn put(&mut self, bytes: &[u8]);

    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.put(&[value as u8 | 0x80]);
            value >>= 7;
        }
        self.put(&[value as u8]);
    }

    /// Runs `write`, which is known to write `len` bytes. A [`Counter`] then need not run it.
    #[inline(always)]
    fn measured(&mut self, _len: usize, write: impl FnOnce(&mut Self)) {
        write(self);
    }

    /// A tag, and the value or length after it. Most such pairs are two bytes.
    #[inline(always)]
    fn tagged(&mut self, tag: u32, value: u64) {
        if tag < 0x80 && value < 0x80 {
            self.put(&[tag as u8, value as u8]);
        } else {
            self.varint(tag.into());
            self.varint(value);
        }
    }

    #[inline(always)]
    fn varint_field(&mut self, number: u32, value: u64) {
        self.tagged(number << 3 | VARINT, value);
    }

    /// The tag of a length-delimited field.
    #[inline]
    fn delimited_tag(&mut self, number: u32) {
        self.varint(u64::from(number << 3 | BYTES));
    }

    /// The tag and length of a length-delimited field.
    #[inline(always)]
    fn head(&mut self, number: u32, len: usize) {
        self.tagged(number << 3 | BYTES, len as u64);
    }

    /// A length that takes five bytes whatever its value, so that it cannot move what follows.
    fn wide_length(&mut self, len: usize) {
        let group = |i: u32| (len as u64 >> (7 * i)) as u8;
        self.put(&[group(0) | 0x80, group(1) | 0x80, group(2) | 0x80, group(3) | 0x80, group(4)]);
    }

    #[inline]
    fn bytes_field(&mut self, number: u32, bytes: &[u8]) {
        self.head(number, bytes.len());
        self.put(bytes);
    }

    /// A proto3 string, which is left out if it is empty.
    fn text_field(&mut self, number: u32, text: &str) {
        if !text.is_empty() {
            self.bytes_field(number, text.as_bytes());
        }
    }

    /// A small message, which `write` fills.
    fn message(&mut self, number: u32, write: impl FnOnce(&mut Vec<u8>)) {
        let mut fields = Vec::new();
        write(&mut fields);
        self.bytes_field(number, &fields);
    }

    /// The field that moves a payload from `offset` to the next boundary that leaves room for it.
    fn padding(&mut self, offset: usize) {
        if !offset.is_multiple_of(ALIGNMENT) {
            let filler = offset.wrapping_add(PADDING_HEAD).wrapping_neg() % ALIGNMENT;
            self.bytes_field(PADDING, &[0; ALIGNMENT][..filler]);
        }
    }

    /// Numbers of `width` bytes each, from the host's byte order to little-endian.
    #[inline]
    fn little_endian(&mut self, numbers: &[u8], width: usize) {
        if cfg!(target_endian = "little") || width == 1 {
            return self.put(numbers);
        }
        let mut buffer = [0; 1024];
        for chunk in numbers.chunks(buffer.len()) {
            let swapped = &mut buffer[..chunk.len()];
            swapped.copy_from_slice(chunk);
            swapped.chunks_exact_mut(width).for_each(<[u8]>::reverse);
            self.put(swapped);
        }
    }

    /// The low `bits` of each byte, whose others are zero, as one stream from the lowest bit up.
    fn low_bits(&mut self, bytes: &[u8], bits: usize) {
        let mut buffer = [0; 1024];
        for chunk in bytes.chunks(buffer.len()) {
            // Eight elements fill `bits` bytes. The next eight overwrite the rest of the word.
            for (i, eight) in chunk.chunks(8).enumerate() {
                let word = eight.iter().rfold(0, |word, &byte| word << bits | u64::from(byte));
                buffer[i * bits..][..8].copy_from_slice(&word.to_le_bytes());
            }
            self.put(&buffer[..(chunk.len() * bits).div_ceil(8)]);
        }
    }
}

/// An output that may keep a reference to bytes that live for `'a`, in place of a copy.
pub(crate) trait Lend<'a>: Output {
    /// As [`Output::little_endian`].
    #[inline(always)]
    fn lend(&mut self, numbers: &'a [u8], width: usize) {
        self.little_endian(numbers, width);
    }
}

impl Lend<'_> for Vec<u8> {}
impl Lend<'_> for Counter {}
#[cfg(feature = "std")]
impl<W: Write> Lend<'_> for IoOutput<W> {}

/// An output in pieces, of which the large ones are borrowed.
#[derive(Default)]
pub(crate) struct Chunks<'a>(pub Vec<Cow<'a, [u8]>>);

impl Output for Chunks<'_> {
    fn put(&mut self, bytes: &[u8]) {
        match self.0.last_mut() {
            _ if bytes.is_empty() => {}
            Some(Cow::Owned(last)) => last.put(bytes),
            _ => self.0.push(bytes.to_vec().into()),
        }
    }
}

impl<'a> Lend<'a> for Chunks<'a> {
    fn lend(&mut self, numbers: &'a [u8], width: usize) {
        /// Copying less than one of HTTP/2's usual frames is cheaper than a frame of its own.
        const LARGE: usize = 16 << 10;
        match numbers.len() >= LARGE && (cfg!(target_endian = "little") || width == 1) {
            true => self.0.push(numbers.into()),
            false => self.little_endian(numbers, width),
        }
    }
}

impl Output for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

#[cfg(feature = "std")]
impl super::Fields<'_> {
    /// The encoded message without the length-delimited fields that are cut.
    pub(crate) fn without(mut self, is_cut: impl Fn(u32, Self) -> Result<bool>) -> Result<Vec<u8>> {
        let mut kept = Vec::new();
        while let (before, Some((number, value))) = (self.rest(), self.next()?) {
            if !matches!(value, super::Value::Bytes(bytes) if is_cut(number, self.nested(bytes)?)?)
            {
                kept.put(&before[..before.len() - self.rest().len()]);
            }
        }
        Ok(kept)
    }
}

/// An output that only counts.
#[derive(Default)]
pub(crate) struct Counter(pub usize);

impl Counter {
    /// The number of bytes that `encode` writes.
    #[inline]
    pub(crate) fn measure(encode: impl FnOnce(&mut Self)) -> usize {
        let mut counter = Self(0);
        encode(&mut counter);
        counter.0
    }
}

impl Output for Counter {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.0 = self.0.saturating_add(bytes.len());
    }

    #[inline(always)]
    fn measured(&mut self, len: usize, _: impl FnOnce(&mut Self)) {
        self.0 = self.0.saturating_add(len);
    }

    #[inline]
    fn varint(&mut self, value: u64) {
        self.0 = self.0.saturating_add((value | 1).ilog2() as usize / 7 + 1);
    }

    #[inline]
    fn little_endian(&mut self, numbers: &[u8], _: usize) {
        self.put(numbers);
    }

    fn low_bits(&mut self, bytes: &[u8], bits: usize) {
        self.put(&bytes[..(bytes.len() as u64 * bits as u64).div_ceil(8) as usize]);
    }
}

/// An output that gathers small pieces, hands large ones on as they are, and stops at an error.
#[cfg(feature = "std")]
pub(crate) struct IoOutput<W: Write> {
    writer: BufWriter<W>,
    result: io::Result<()>,
}

#[cfg(feature = "std")]
impl<W: Write> IoOutput<W> {
    /// Writes all that `encode` produces. Flushing `writer` is left to its owner.
    pub(crate) fn write(writer: W, encode: impl FnOnce(&mut Self)) -> io::Result<()> {
        let mut stream = Self { writer: BufWriter::new(writer), result: Ok(()) };
        encode(&mut stream);
        // Taken apart, because dropping it would write again after a failure.
        let (mut writer, rest) = stream.writer.into_parts();
        stream.result.and_then(|()| writer.write_all(&rest.unwrap_or_default()))
    }
}

#[cfg(feature = "std")]
impl<W: Write> Output for IoOutput<W> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        if self.result.is_ok() {
            self.result = self.writer.write_all(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::varint;

    #[test]
    fn varints_are_written_and_counted_as_prost_does() {
        for value in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            ours.varint(value);
            prost::encoding::encode_varint(value, &mut theirs);
            assert_eq!(ours, theirs);
            assert_eq!(Counter::measure(|counter| counter.varint(value)), theirs.len());
        }
    }

    #[test]
    fn a_wide_length_takes_five_bytes() {
        for len in [0, 127, 128, 1 << 28, u32::MAX as usize] {
            let mut bytes = Vec::new();
            bytes.wide_length(len);
            assert_eq!(bytes.len(), 5);
            assert_eq!(varint::take_short(&mut &bytes[..]).unwrap(), len as u64);
        }
    }

    #[test]
    fn padding_is_the_shortest_field_that_reaches_a_boundary() {
        for offset in 0..200 {
            let shortest = [0].into_iter().chain(6..70).find(|len| (offset + len) % 64 == 0);
            assert_eq!(Some(Counter::measure(|counter| counter.padding(offset))), shortest);
        }
    }
}
