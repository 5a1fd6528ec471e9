//! Tells from its first bytes whether a file has records, and how they are compressed.

use std::io::Read;

use super::framing::{HEADER_LEN, has_header};
use crate::base::limits::Limits;
use crate::io::compression::{Compression, Decompressor};

/// How a file of records starts.
#[derive(Clone, Copy)]
pub(crate) struct FileStart {
    pub compression: Option<Compression>,
    pub is_like_tensor: bool,
}

impl FileStart {
    /// So many bytes, compressed or not, hold the start of the first record.
    pub(crate) const LEN: u64 = 4 << 10;

    /// How `head` starts, if it is with a record, plain or compressed.
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        const DTYPE_TAG: u8 = 0x08;
        [None, Compression::suggested_by(head)].into_iter().find_map(|compression| {
            let (decompressor, mut plain) =
                (Decompressor::new(compression, head, Limits::new()), Vec::new());
            // What came out before a failure still counts.
            _ = decompressor.take(HEADER_LEN as u64 + 1).read_to_end(&mut plain);
            let is_like_tensor = plain.get(HEADER_LEN) == Some(&DTYPE_TAG);
            has_header(&plain).then_some(Self { compression, is_like_tensor })
        })
    }
}
