//! The framing of a TFRecord file: a length, its checksum, the data, and its checksum.

use crate::jobs::protobuf::error::{Error, Result};
use crate::jobs::protobuf::pages::{Pages, Span};
use crate::jobs::protobuf::scan::take_span;

const LENGTH_BYTES: u64 = 8;
const CHECKSUM_BYTES: usize = 4;

/// Whether the file starts as a TFRecord file does.
pub(super) fn has_header(pages: &mut Pages) -> bool {
    take_length(pages, &mut pages.whole()).is_ok()
}

/// Takes a record off the front of `rest`, and gives its data.
pub(super) fn take(pages: &mut Pages, rest: &mut Span) -> Result<Span> {
    let len = take_length(pages, rest)?;
    take_checked(pages, rest, len, "a record")
}

fn take_length(pages: &mut Pages, rest: &mut Span) -> Result<u64> {
    let mut length = take_checked(pages, rest, LENGTH_BYTES, "a record's length")?;
    pages.take_number(&mut length, Some(LENGTH_BYTES as usize))
}

/// Takes `len` bytes, and the masked CRC-32C that follows them.
fn take_checked(pages: &mut Pages, rest: &mut Span, len: u64, what: &str) -> Result<Span> {
    if len.saturating_add(CHECKSUM_BYTES as u64) > rest.len() {
        return Err(Error::malformed(
            rest.start,
            format_args!("truncated: the file ends inside {what}"),
        ));
    }
    let (data, mut crc) = (take_span(rest, len, rest.start)?, 0);
    pages.for_each_piece(data, |piece| {
        crc = crc32c::crc32c_append(crc, piece);
        Ok(())
    })?;
    let masked = crc.rotate_right(15).wrapping_add(0xa282_ead8);
    match pages.take_number(rest, Some(CHECKSUM_BYTES))? == u64::from(masked) {
        true => Ok(data),
        false => Err(Error::malformed(data.start, format_args!("wrong checksum of {what}"))),
    }
}
