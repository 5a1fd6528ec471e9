//! TFRecord files. A record is its length, a checksum of that, its bytes, and a checksum of those.

mod event;
mod kind;
pub(super) mod list;
mod log;
mod reader;
mod slice;
#[cfg(feature = "archives")]
pub(crate) mod stream;
mod writer;

use std::fmt;

pub use self::kind::RecordKind;
#[cfg(feature = "jobs")]
pub(crate) use self::list::take_checked;
pub use self::reader::RecordReader;
pub use self::slice::Records;
pub use self::writer::RecordWriter;
use crate::base::error::{Error, Result, error};
use crate::io::Crc;

/// A record's length, and the checksum of that length.
pub(super) const HEADER_LEN: usize = 12;
const CHECKSUM_LEN: usize = 4;

/// One record of a TFRecord file.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    bytes: &'a [u8],
    number: u64,
    offset: u64,
}

impl<'a> Record<'a> {
    /// What it holds.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// How many records come before it.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Where its bytes start in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Places an error that arose in its bytes.
    #[cold]
    pub(super) fn locate(&self, error: Error) -> Error {
        error.within_from(self.bytes, self.offset).at_offset(self.offset).in_record(self.number)
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("number", &self.number)
            .field("offset", &self.offset)
            .field("len", &self.bytes.len())
            .finish()
    }
}

/// Whether `bytes` starts with a record's header.
pub(crate) fn has_header(bytes: &[u8]) -> bool {
    length(bytes).is_ok()
}

#[inline]
fn length(header: &[u8]) -> Result<u64> {
    let fields =
        header.split_first_chunk().and_then(|(len, rest)| Some((len, rest.first_chunk()?)));
    let Some((len, sum)) = fields else {
        return Err(error!(Malformed, "truncated: the file ends inside a record's header"));
    };
    Crc::of(len).check(u32::from_le_bytes(*sum), "a record's length")?;
    Ok(u64::from_le_bytes(*len))
}

/// Refuses a record of `len` bytes if only `left` follow its header.
#[inline]
fn check_room(len: u64, left: u64) -> Result<()> {
    if len.saturating_add(CHECKSUM_LEN as u64) > left {
        return Err(error!(
            Malformed,
            "truncated: a record needs {len} + 4 bytes, but only {left} are left"
        ));
    }
    Ok(())
}

/// Compares `crc`, that of a record's bytes, with the sum at the start of `after`.
#[inline]
fn check_sum(crc: Crc, after: &[u8]) -> Result<()> {
    crc.check(stored_sum(after), "the record")
}

#[inline]
fn stored_sum(after: &[u8]) -> u32 {
    u32::from_le_bytes(*after.first_chunk().expect("there is room for a checksum"))
}
