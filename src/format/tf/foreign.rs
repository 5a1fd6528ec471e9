//! TensorFlow's files that are not read, told from their two ends.

use super::record;
use crate::proto::varint;

/// What a file of `len` bytes is, if its first or last bytes tell.
pub(crate) fn identify(head: &[u8], tail: &[u8], len: u64) -> Option<&'static str> {
    if is_memmapped_package(tail, len) {
        Some("a memory-mapped TensorFlow graph (.pbmm); use the .pb that it was converted from")
    } else if snappy_start(head, len).is_some_and(|start| record::has_header(&start)) {
        Some("a tf.data snapshot compressed with Snappy; write it with GZIP or no compression")
    } else {
        None
    }
}

/// Such a file ends with a directory of its regions, and then the offset of that directory.
fn is_memmapped_package(tail: &[u8], len: u64) -> bool {
    let Some((before, offset)) = tail.split_last_chunk() else { return false };
    let directory_len = len.saturating_sub(8).saturating_sub(u64::from_le_bytes(*offset));
    let directory = &before[(before.len() as u64).saturating_sub(directory_len) as usize..];
    memchr::memmem::find(directory, b"memmapped_package://").is_some()
}

/// The first bytes of a stream of Snappy blocks, each of which follows its big-endian length.
/// Snappy's own decoder would need the whole block.
fn snappy_start(head: &[u8], len: u64) -> Option<Vec<u8>> {
    const RECORD_HEADER_LEN: usize = 12;
    let (block_len, mut rest) = head.split_first_chunk()?;
    (u64::from(u32::from_be_bytes(*block_len)) < len).then(|| varint::take(&mut rest).ok())??;
    let mut start = Vec::new();
    while start.len() < RECORD_HEADER_LEN {
        let tag = usize::from(*rest.split_off_first()?);
        let mut number = |len| {
            let bytes: &[u8] = rest.split_off(..len)?;
            Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
        };
        let (distance, count) = match (tag & 3, tag >> 2) {
            (0, short @ ..60) => (None, short + 1),
            (0, long) => (None, number(long - 59)?.saturating_add(1)),
            (1, bits) => (Some(bits >> 3 << 8 | number(1)?), 4 + (bits & 7)),
            (2, bits) => (Some(number(2)?), bits + 1),
            _ => return None,
        };
        for _ in 0..count.min(RECORD_HEADER_LEN - start.len()) {
            start.push(match distance {
                Some(distance) => *start.get(start.len().checked_sub(distance)?)?,
                None => *rest.split_off_first()?,
            });
        }
    }
    Some(start)
}
