//! gzip and zlib, with which TensorFlow compresses whole TFRecord files.

use std::io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
use std::io::{self, BufRead, Read};
use std::path::Path;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use crate::error::{Error, Result};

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
            // One for each level of compression.
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Some(Self::Zlib),
            _ => None,
        }
    }

    /// Decompresses `stored_len` bytes into at most `expansion` bytes more.
    pub fn decompress(
        self,
        path: &Path,
        stored: impl BufRead,
        stored_len: u64,
        expansion: u64,
    ) -> Result<Vec<u8>> {
        let allowed = stored_len.saturating_add(expansion);
        let (name, bytes) = match self {
            Self::Gzip => ("gzip", read_up_to(MultiGzDecoder::new(stored), allowed)),
            Self::Zlib => ("zlib", read_up_to(ZlibDecoder::new(stored), allowed)),
        };
        let failure = |error: io::Error| {
            let message = format!("{}: cannot decompress {name}: {error}", path.display());
            match error.kind() {
                InvalidInput | InvalidData | UnexpectedEof => Error::Damaged(message),
                _ => Error::Message(message),
            }
        };
        bytes
            .map_err(failure)?
            .ok_or_else(|| Error::file(path, Error::expansion("decompressing it", expansion)))
    }
}

/// All that `reader` has, or `None` if that is more than `allowed` bytes.
fn read_up_to(mut reader: impl Read, allowed: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while bytes.len() as u64 <= allowed {
        // A `Vec` left to itself would double, far past the limit.
        let room = (allowed - bytes.len() as u64).saturating_add(1);
        let step = room.min((bytes.len() as u64 / 8).max(1 << 16));
        bytes.try_reserve_exact(step as usize)?;
        if reader.by_ref().take(step).read_to_end(&mut bytes)? < step as usize {
            bytes.shrink_to_fit();
            return Ok(Some(bytes));
        }
    }
    Ok(None)
}

#[test]
fn the_limit_is_exact() {
    let read = |len, allowed| read_up_to(io::repeat(7).take(len), allowed).unwrap();
    for len in [1, 1 << 16, 200_000] {
        assert_eq!(read(len, len), Some(vec![7; len as usize]));
        assert_eq!(read(len, len - 1), None);
    }
    assert_eq!(read(0, 0), Some(vec![]));
}
