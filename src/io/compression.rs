//! gzip and zlib, which compress whole files: TFRecords, archives, models.

use std::io::{self, Read};

use flate2::read::{MultiGzDecoder, ZlibDecoder};

use super::flush::Probe;
use crate::base::error::{Error, error};
use crate::base::limits::{Limit, Limits};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    Zlib,
}

impl Compression {
    /// What the first bytes suggest. Only decompressing can tell: a TFRecord starts with a
    /// length, which can spell either header.
    pub(crate) fn suggested_by(start: &[u8]) -> Option<Self> {
        match *start {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            // RFC 1950: deflate with a window of at most 32 KiB, no dictionary, and a check.
            [method, flags, ..]
                if method & 0x8f == 8
                    && flags & 0x20 == 0
                    && u16::from_be_bytes([method, flags]).is_multiple_of(31) =>
            {
                Some(Self::Zlib)
            }
            _ => None,
        }
    }
}

/// An error of a decoder, or of the reader under it. `action` is a verb phrase.
pub(crate) fn damage_or_failure(action: &str, cause: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match cause.kind() {
        InvalidData | InvalidInput | UnexpectedEof => error!(Malformed, "cannot {action}: {cause}"),
        _ => Error::io(action, cause),
    }
}

/// Reads what a stream decompresses to. One that was flushed but never closed ends at the flush.
pub(crate) struct Decompressor<R> {
    decoder: Decoder<Stored<R>>,
    /// [`Limit::Work`] bounds how many more bytes come out than go in.
    limits: Limits,
    produced: u64,
    is_unclosed: bool,
    /// After an error, a decoder may pretend that the stream has ended.
    failure: Option<Error>,
}

enum Decoder<R> {
    Plain(R),
    Gzip(Box<MultiGzDecoder<R>>),
    Zlib(ZlibDecoder<R>),
}

/// The compressed bytes, which a probe can be put after.
struct Stored<R> {
    reader: R,
    len: u64,
    tail: [u8; 4],
    probe: Option<io::Cursor<Vec<u8>>>,
}

impl<R: Read> Decompressor<R> {
    /// With no `compression`, it passes the bytes on as they are.
    pub(crate) fn new(compression: Option<Compression>, reader: R, limits: Limits) -> Self {
        let stored = Stored { reader, len: 0, tail: [0; 4], probe: None };
        let decoder = match compression {
            None => Decoder::Plain(stored),
            Some(Compression::Gzip) => Decoder::Gzip(Box::new(MultiGzDecoder::new(stored))),
            Some(Compression::Zlib) => Decoder::Zlib(ZlibDecoder::new(stored)),
        };
        Self { decoder, limits, produced: 0, is_unclosed: false, failure: None }
    }

    /// Whether it has ended at a flush.
    pub(crate) fn is_unclosed(&self) -> bool {
        self.is_unclosed
    }

    /// Whether the stream is damaged, or cannot be read any further.
    #[cfg(feature = "jobs")]
    pub(crate) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// How many compressed bytes have been read.
    pub(crate) fn stored_len(&mut self) -> u64 {
        self.stored().len
    }

    fn stored(&mut self) -> &mut Stored<R> {
        match &mut self.decoder {
            Decoder::Plain(stored) => stored,
            Decoder::Gzip(decoder) => decoder.get_mut(),
            Decoder::Zlib(decoder) => decoder.get_mut(),
        }
    }

    fn ends_in_flush(&mut self) -> bool {
        let stored = self.stored();
        let Some(probe) = Probe::after(stored.tail) else { return false };
        stored.probe = Some(io::Cursor::new(probe.bytes().into()));
        Probe::comes_out_of(&mut self.decoder).unwrap_or(false)
    }
}

impl<R: Read> Read for Decompressor<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let action = match (&mut self.decoder, &self.failure) {
            (Decoder::Plain(stored), _) => return stored.read(buffer),
            (_, Some(failure)) => return Err(io::Error::other(failure.clone())),
            _ if self.is_unclosed => return Ok(0),
            (Decoder::Gzip(_), None) => "decompress gzip",
            (Decoder::Zlib(_), None) => "decompress zlib",
        };
        let read = match self.decoder.read(buffer) {
            Ok(len) => {
                self.produced += len as u64;
                let gain = self.produced.saturating_sub(self.stored_len());
                self.limits.check(Limit::Work, gain, "decompressing it").map(|()| len)
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => return Err(cause),
            Err(cause) => {
                self.is_unclosed =
                    cause.kind() == io::ErrorKind::UnexpectedEof && self.ends_in_flush();
                if self.is_unclosed { Ok(0) } else { Err(damage_or_failure(action, cause)) }
            }
        };
        read.map_err(|error| io::Error::other(self.failure.insert(error).clone()))
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(stored) => stored.read(buffer),
            Self::Gzip(decoder) => decoder.read(buffer),
            Self::Zlib(decoder) => decoder.read(buffer),
        }
    }
}

impl<R: Read> Read for Stored<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(probe) = &mut self.probe {
            return probe.read(buffer);
        }
        let len = self.reader.read(buffer)?;
        let new = len.min(self.tail.len());
        self.tail.rotate_left(new);
        self.tail[4 - new..].copy_from_slice(&buffer[len - new..len]);
        self.len += len as u64;
        Ok(len)
    }
}

#[cfg(test)]
mod tests {
    use flate2::{Compress, FlushCompress};

    use super::*;

    /// What comes out, and whether the stream is unclosed.
    fn unzlib(stream: &[u8]) -> io::Result<(Vec<u8>, bool)> {
        let (mut decompressor, mut bytes) =
            (Decompressor::new(Some(Compression::Zlib), stream, Limits::new()), vec![]);
        decompressor.read_to_end(&mut bytes)?;
        Ok((bytes, decompressor.is_unclosed()))
    }

    fn zlib(plain: &[u8], level: u32, flush: FlushCompress) -> Vec<u8> {
        let mut stream = Vec::with_capacity(2 * plain.len() + 100);
        let mut compress = Compress::new(flate2::Compression::new(level), true);
        compress.compress_vec(plain, &mut stream, flush).unwrap();
        stream
    }

    #[test]
    fn a_flush_is_told_from_a_cut() {
        // Many lengths, so that the flush ends on each bit of a byte.
        for len in (0..40).chain([3000, 100_000]) {
            let plain: Vec<u8> = (0..len).map(|i: u64| (i * i % 251 % 170) as u8).collect();
            for level in [0, 1, 6] {
                for flush in [FlushCompress::Partial, FlushCompress::Sync, FlushCompress::Full] {
                    let is_read = unzlib(&zlib(&plain, level, flush))
                        .is_ok_and(|it| it == (plain.clone(), true));
                    assert!(is_read, "{len} bytes, level {level}, {flush:?}");
                }
                let whole = zlib(&plain, level, FlushCompress::Finish);
                for cut in 1..whole.len().min(if len > 3000 { 20 } else { 200 }) - 2 {
                    assert!(unzlib(&whole[..whole.len() - cut]).is_err(), "{len}, {level}, {cut}");
                }
            }
        }
    }
}
