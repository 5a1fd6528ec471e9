//! Checks the reply to a request for a range, and reads its bytes.

use std::ops::Range;

use reqwest::Response;

use crate::client::{header, read_body};
use crate::fault::{Fault, Result};
use crate::object::Version;

/// The object's version, and its bytes from the start of `asked` on. They may end before `asked`
/// does: a server may send a shorter range, as long as it says so.
pub async fn read_range(
    response: Response,
    asked: Range<u64>,
    known: Option<&Version>,
) -> Result<(Version, Vec<u8>)> {
    let (sent, size) = match (response.status().as_u16(), response.content_length()) {
        // An empty object has no range.
        (416, _) | (200, Some(0))
            if known.is_none() && stated_size(&response).unwrap_or(0) == 0 =>
        {
            return Ok(Default::default());
        }
        (412 | 416, _) => return Err(Fault::changed()),
        (206, _) => stated_range(&response).unwrap_or_default(),
        // Some servers that do know ranges say 200 when the range covers the whole object.
        (200, Some(size))
            if (asked.start == 0 && size <= asked.end)
                && header(&response, "accept-ranges").is_some_and(|it| it == "bytes") =>
        {
            (0..size, size)
        }
        (200, _) => {
            let why = "the server ignores Range, so download the file first (HTTP 200)";
            return Err(Fault::other(why));
        }
        _ => return Err(Fault::of_status(&response)),
    };
    if sent.is_empty() || sent.start != asked.start || sent.end > asked.end {
        return Err(Fault::other("the server answers with another range, or with no size"));
    }
    let time = || format!("W/{}", header(&response, "last-modified").unwrap_or_default());
    let version = Version::new(size, &header(&response, "etag").unwrap_or_else(time));
    // Not every server heeds `If-Match`.
    if known.is_some_and(|known| *known != version) {
        return Err(Fault::changed());
    }
    let len = (sent.end - sent.start) as usize;
    let amount = match read_body(response, len).await? {
        Some(bytes) if bytes.len() == len => return Ok((version, bytes)),
        Some(bytes) => format!("{} of", bytes.len()),
        None => "more than".into(),
    };
    let why = format!("the server sends {amount} the {len} bytes that it states");
    Err(Fault::other(why).transient())
}

/// The size in `Content-Range: bytes FIRST-LAST/SIZE`, or in `bytes */SIZE`.
pub fn stated_size(response: &Response) -> Option<u64> {
    header(response, "content-range")?.rsplit_once('/')?.1.trim().parse().ok()
}

/// The range and the size in `Content-Range`. Some servers repeat a `LAST` that is past the end.
fn stated_range(response: &Response) -> Option<(Range<u64>, u64)> {
    let (text, size) = (header(response, "content-range")?.to_lowercase(), stated_size(response)?);
    let range = text.strip_prefix("bytes")?.trim_start_matches([' ', '=']).split_once('/')?.0;
    let (first, last) = range.split_once('-')?;
    Some((first.parse().ok()?..size.min(last.parse::<u64>().ok()?.checked_add(1)?), size))
}
