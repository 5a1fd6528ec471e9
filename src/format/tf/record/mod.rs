//! TFRecord files: read from a slice, from a reader or by range; and written.

mod event;
pub(crate) mod framing;
mod kind;
pub(crate) mod list;
mod log;
mod reader;
mod slice;
#[cfg(feature = "archives")]
pub(crate) mod start;
mod writer;

pub use self::kind::RecordKind;
pub use self::reader::RecordReader;
pub use self::slice::Records;
pub use self::writer::RecordWriter;
use crate::base::error::{Error, Result, error};

/// One record of a TFRecord file.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    bytes: &'a [u8],
    number: u64,
    offset: u64,
}

impl<'a> Record<'a> {
    /// The record that is all of `framed`, which lies at `offset`. It checks the header, and with
    /// `checksums` the bytes too.
    #[inline]
    pub(crate) fn unframe(
        framed: &'a [u8],
        number: u64,
        offset: u64,
        checksums: bool,
    ) -> Result<Self> {
        let mut all = Records { rest: framed, number, offset, count: 1, checksums };
        match (all.next(), all.rest) {
            (Some(record), []) => record,
            _ => Err(error!(Malformed, "the record's length has changed").in_record(number)),
        }
    }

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

debug_as!(Record<'_>, |it| number: it.number, offset: it.offset, len: it.bytes.len());
