//! gzip and zlib, with which TensorFlow compresses whole TFRecord files.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::flush::Probe;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    Gzip,
    Zlib,
}

/// What came of decompressing a stream.
pub enum Outcome {
    Whole(Vec<u8>),
    /// It has no end, but stops exactly where its writer flushed it.
    Unclosed(Vec<u8>),
    TooLarge,
    /// With the bytes that came out first.
    Failed(io::Error, Vec<u8>),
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

    /// Decompresses the first `len` bytes of `stored` into at most `allowed` bytes.
    pub fn decompress(self, mut stored: impl BufRead + Seek, len: u64, allowed: u64) -> Outcome {
        let mut bytes = Vec::new();
        let read = read_up_to(self.decoder((&mut stored).take(len)), allowed, &mut bytes);
        bytes.shrink_to_fit();
        match read {
            Ok(()) if bytes.len() as u64 > allowed => Outcome::TooLarge,
            Ok(()) => Outcome::Whole(bytes),
            Err(error)
                if error.kind() == io::ErrorKind::UnexpectedEof
                    && self.ends_in_flush(stored, len, bytes.len()).unwrap_or(false) =>
            {
                Outcome::Unclosed(bytes)
            }
            Err(error) => Outcome::Failed(error, bytes),
        }
    }

    /// Decompresses once more, with a probe after the stream, which gave `produced` bytes.
    fn ends_in_flush(
        self,
        mut stored: impl BufRead + Seek,
        len: u64,
        produced: usize,
    ) -> io::Result<bool> {
        let mut tail = [0; 4];
        let short = 4_usize.saturating_sub(len.try_into().unwrap_or(4));
        stored.seek(SeekFrom::Start(len.saturating_sub(4)))?;
        stored.read_exact(&mut tail[short..])?;
        let Some(probe) = Probe::after(tail) else { return Ok(false) };
        stored.rewind()?;
        let mut decoder = self.decoder(stored.take(len).chain(probe.bytes()));
        io::copy(&mut decoder.by_ref().take(produced as u64), &mut io::sink())?;
        Probe::comes_out_of(decoder)
    }

    fn decoder<'a>(self, stored: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(stored)),
            Self::Zlib => Box::new(ZlibDecoder::new(stored)),
        }
    }
}

/// Appends all that `reader` has, but stops one byte past `allowed`.
fn read_up_to(mut reader: impl Read, allowed: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    while bytes.len() as u64 <= allowed {
        // A `Vec` left to itself would double, far past the limit.
        let room = (allowed - bytes.len() as u64).saturating_add(1);
        let step = room.min((bytes.len() as u64 / 8).max(1 << 16));
        bytes.try_reserve_exact(step as usize)?;
        if reader.by_ref().take(step).read_to_end(bytes)? < step as usize {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use flate2::{Compress, FlushCompress};

    use super::*;

    fn unzlib(stream: &[u8], allowed: u64) -> Outcome {
        Compression::Zlib.decompress(io::Cursor::new(stream), stream.len() as u64, allowed)
    }

    fn zlib(plain: &[u8], level: u32, flush: FlushCompress) -> Vec<u8> {
        let mut stream = Vec::with_capacity(2 * plain.len() + 100);
        let mut compress = Compress::new(flate2::Compression::new(level), true);
        compress.compress_vec(plain, &mut stream, flush).unwrap();
        stream
    }

    #[test]
    fn the_limit_is_exact() {
        for len in [1, 1 << 16, 200_000] {
            let (plain, len) = (vec![7; len], len as u64);
            let stream = zlib(&plain, 6, FlushCompress::Finish);
            assert!(matches!(unzlib(&stream, len), Outcome::Whole(bytes) if bytes == plain));
            assert!(matches!(unzlib(&stream, len - 1), Outcome::TooLarge));
        }
    }

    #[test]
    fn a_flush_is_told_from_a_cut() {
        // Many lengths, so that the flush ends on each bit of a byte.
        for len in (0..40).chain([3000, 100_000]) {
            let plain: Vec<u8> = (0..len).map(|i: u64| (i * i % 251 % 170) as u8).collect();
            for level in [0, 1, 6] {
                for flush in [FlushCompress::Partial, FlushCompress::Sync, FlushCompress::Full] {
                    let outcome = unzlib(&zlib(&plain, level, flush), u64::MAX);
                    let is_read = matches!(outcome, Outcome::Unclosed(bytes) if bytes == plain);
                    assert!(is_read, "{len} bytes, level {level}, {flush:?}");
                }
                let whole = zlib(&plain, level, FlushCompress::Finish);
                for cut in 1..whole.len().min(if len > 3000 { 20 } else { 200 }) - 2 {
                    let outcome = unzlib(&whole[..whole.len() - cut], u64::MAX);
                    assert!(matches!(outcome, Outcome::Failed(..)), "{len}, {level}, {cut}");
                }
            }
        }
    }
}
