//! gzip and zlib, which compress whole files: TFRecords, archives, models.

use std::io::{self, Read};

use flate2::read::{MultiGzDecoder, ZlibDecoder};

use super::flush::Probe;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    Gzip,
    Zlib,
}

impl Compression {
    /// What the first bytes suggest. Only decompressing can tell: a TFRecord starts with a
    /// length, which can spell either header.
    pub fn suggested_by(start: &[u8]) -> Option<Self> {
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

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zlib => "zlib",
        }
    }
}

/// Reads what a stream decompresses to. One that was flushed but never closed ends at the flush.
pub struct Decompressor<R> {
    decoder: Decoder<Stored<R>>,
    is_unclosed: bool,
}

enum Decoder<R> {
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
    pub fn new(compression: Compression, reader: R) -> Self {
        let stored = Stored { reader, len: 0, tail: [0; 4], probe: None };
        let decoder = match compression {
            Compression::Gzip => Decoder::Gzip(Box::new(MultiGzDecoder::new(stored))),
            Compression::Zlib => Decoder::Zlib(ZlibDecoder::new(stored)),
        };
        Self { decoder, is_unclosed: false }
    }

    /// Whether it has ended at a flush.
    pub fn is_unclosed(&self) -> bool {
        self.is_unclosed
    }

    /// How many compressed bytes have been read.
    pub fn stored_len(&mut self) -> u64 {
        self.stored().len
    }

    fn stored(&mut self) -> &mut Stored<R> {
        match &mut self.decoder {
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
        // What is left of a probe is no data.
        if self.stored().probe.is_some() {
            return if self.is_unclosed { Ok(0) } else { Err(io::ErrorKind::UnexpectedEof.into()) };
        }
        self.decoder.read(buffer).or_else(|error| {
            self.is_unclosed = error.kind() == io::ErrorKind::UnexpectedEof && self.ends_in_flush();
            if self.is_unclosed { Ok(0) } else { Err(error) }
        })
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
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
        let (mut decompressor, mut bytes) = (Decompressor::new(Compression::Zlib, stream), vec![]);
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
