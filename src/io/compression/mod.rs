//! gzip and zlib, which compress whole files: TFRecords, archives, models.

mod flush;

use std::io::{self, BufRead, BufReader, Read};

use flate2::{Decompress, FlushDecompress, Status};

use crate::base::error::{Error, Result, error};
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

    fn begin(self) -> Decompress {
        match self {
            Self::Gzip => Decompress::new_gzip(15),
            Self::Zlib => Decompress::new(true),
        }
    }

    fn damage(self, cause: &str) -> Error {
        let name = if self == Self::Gzip { "gzip" } else { "zlib" };
        error!(Malformed, "cannot decompress {name}: {cause}")
    }
}

/// Reads what a file decompresses to. As for gzip itself, it may hold several streams, and zeros
/// after each. One that was flushed but never closed ends at the flush.
pub(crate) struct Decompressor<R> {
    stored: BufReader<R>,
    compression: Option<Compression>,
    /// `None` once a stream has been closed, until the next begins.
    stream: Option<Decompress>,
    /// The last bytes that the stream has taken.
    tail: [u8; 4],
    /// How many compressed bytes have been read.
    pub stored_len: u64,
    produced: u64,
    /// [`Limit::Work`] bounds how many more bytes come out than go in.
    limits: Limits,
    /// Whether the stream has ended at a flush.
    pub is_unclosed: bool,
    /// Why no more can be read. It is reported after the bytes before it, and by every later read.
    pub failure: Option<Error>,
}

impl<R: Read> Decompressor<R> {
    /// With no `compression`, it passes the bytes on as they are.
    pub(crate) fn new(compression: Option<Compression>, reader: R, limits: Limits) -> Self {
        Self {
            stored: BufReader::with_capacity(compression.map_or(0, |_| 32 << 10), reader),
            compression,
            stream: compression.map(Compression::begin),
            tail: [0; 4],
            stored_len: 0,
            produced: 0,
            limits,
            is_unclosed: false,
            failure: None,
        }
    }

    /// Decompresses some input into `out`, and returns whether more may follow.
    fn step(&mut self, compression: Compression, out: &mut [u8]) -> Result<bool> {
        let input = match self.stored.fill_buf() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => return Ok(true),
            input => input.map_err(|cause| Error::io("read the file", cause))?,
        };
        let Some(stream) = &mut self.stream else {
            let (len, zeros) = (input.len(), input.iter().take_while(|&&byte| byte == 0).count());
            self.stream = (zeros < len).then(|| compression.begin());
            self.consume(zeros);
            return Ok(len > 0);
        };
        let (taken, given) = (stream.total_in(), stream.total_out());
        let status = stream.decompress(input, out, FlushDecompress::None);
        let (taken, given) = (stream.total_in() - taken, stream.total_out() - given);
        self.produced += given;
        match status.map_err(|it| compression.damage(it.message().unwrap_or("it is damaged")))? {
            Status::StreamEnd => self.stream = None,
            _ if taken + given > 0 => {}
            _ if flush::ends_in_flush(stream, self.tail) => self.is_unclosed = true,
            _ => return Err(compression.damage("the stream is cut short")),
        }
        self.consume(taken as usize);
        let gain = self.produced.saturating_sub(self.stored_len);
        self.limits.check(Limit::Work, gain, "decompressing it").map(|()| true)
    }

    fn consume(&mut self, len: usize) {
        let new = len.min(self.tail.len());
        self.tail.rotate_left(new);
        self.tail[4 - new..].copy_from_slice(&self.stored.buffer()[len - new..len]);
        self.stored.consume(len);
        self.stored_len += len as u64;
    }
}

impl<R: Read> Read for Decompressor<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Some(compression) = self.compression else {
            return self.stored.read(out).inspect(|&len| self.stored_len += len as u64);
        };
        let before = self.produced;
        while self.produced == before && !self.is_unclosed && !out.is_empty() {
            if let Some(failure) = &self.failure {
                return Err(io::Error::other(failure.clone()));
            }
            match self.step(compression, out) {
                Ok(true) => {}
                Ok(false) => break,
                Err(failure) => self.failure = Some(failure),
            }
        }
        Ok((self.produced - before) as usize)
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
        Ok((bytes, decompressor.is_unclosed))
    }

    fn zlib(plain: &[u8], level: u32, flush: FlushCompress) -> Vec<u8> {
        let mut stream = Vec::with_capacity(2 * plain.len() + 100);
        let mut compress = Compress::new(flate2::Compression::new(level), true);
        compress.compress_vec(plain, &mut stream, flush).unwrap();
        stream
    }

    #[test]
    fn streams_may_follow_each_other_and_have_zeros_after_them() {
        let [a, b] = [b"ab", b"cd"].map(|plain| zlib(plain, 6, FlushCompress::Finish));
        for zeros in [0, 1, 100_000].map(|len| vec![0; len]) {
            let joined = [&a[..], &zeros, &b, &zeros].concat();
            assert_eq!(unzlib(&joined).unwrap(), (b"abcd".into(), false));
            assert!(unzlib(&[&joined[..], b"other bytes"].concat()).is_err());
        }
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
