//! What surrounds a record's bytes, for every way of reading them.
//!
//! ```text
//! length: u64 | checksum of the length: u32 | bytes | checksum of the bytes: u32
//! ```

use std::ops::Range;

use crate::base::error::{Result, error};
use crate::io::{Crc, Window};

pub(crate) const HEADER_LEN: usize = 12;
pub(crate) const CHECKSUM_LEN: usize = 4;

/// Whether `bytes` starts with a record's header.
pub(crate) fn has_header(bytes: &[u8]) -> bool {
    length(bytes).is_ok()
}

#[inline]
pub(crate) fn length(header: &[u8]) -> Result<u64> {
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
pub(crate) fn check_room(len: u64, left: u64) -> Result<()> {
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
pub(super) fn check_sum(crc: Crc, after: &[u8]) -> Result<()> {
    crc.check(stored_sum(after), "the record")
}

#[inline]
pub(super) fn stored_sum(after: &[u8]) -> u32 {
    u32::from_le_bytes(*after.first_chunk().expect("there is room for a checksum"))
}

/// The length in `header`, if the record fits the `left` bytes that start with that header.
#[inline]
pub(super) fn fitting_length(header: &[u8], left: u64) -> Result<u64> {
    let len = length(header)?;
    check_room(len, left - HEADER_LEN as u64).map(|()| len)
}

/// Takes a record off the front of `rest`, unchecked, and tells where its bytes are.
pub(super) fn take(window: &mut Window<'_>, rest: &mut Range<u64>) -> Result<Range<u64>> {
    let len = fitting_length(window.at(rest.start, HEADER_LEN)?, rest.end - rest.start);
    let (len, start) = (len.map_err(|e| e.at_offset(rest.start))?, rest.start + HEADER_LEN as u64);
    rest.start = start + len + CHECKSUM_LEN as u64;
    Ok(start..start + len)
}

/// As [`take`], and checks the bytes, in constant memory.
pub(crate) fn take_checked(window: &mut Window<'_>, rest: &mut Range<u64>) -> Result<Range<u64>> {
    let (data, mut crc) = (take(window, rest)?, Crc::default());
    window.for_each_chunk(data.start, data.end, |bytes| crc.update(bytes))?;
    check_sum(crc, window.at(data.end, CHECKSUM_LEN)?).map_err(|e| e.at_offset(data.start))?;
    Ok(data)
}
