//! TensorFlow's files that are not read, told from their two ends.

use crate::proto::varint;

/// What a file of `len` bytes is, if its first or last bytes tell.
pub(crate) fn identify(head: &[u8], tail: &[u8], len: u64) -> Option<&'static str> {
    if is_memmapped_package(tail, len) {
        Some("a memory-mapped TensorFlow graph (.pbmm); use the .pb that it was converted from")
    } else if is_snappy_block(head, len) {
        Some("compressed with Snappy, as by tf.data's snapshots; use GZIP or no compression")
    } else if head.get(4..).is_some_and(|rest| head[0] == 0 && is_snappy_block(rest, len)) {
        Some("compressed with Hadoop's Snappy codec; decompress it first")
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

/// A block of under 16 MiB follows its big-endian length. It starts with the length that it
/// decompresses to, and then with a literal.
fn is_snappy_block(bytes: &[u8], file_len: u64) -> bool {
    let Some((stored @ [0, ..], mut rest)) = bytes.split_first_chunk::<4>() else { return false };
    let (stored, plain) =
        (u64::from(u32::from_be_bytes(*stored)), varint::take(&mut rest).unwrap_or(0));
    // Snappy's best ratio is 64 to 3, and at worst it adds a sixth.
    (3..file_len).contains(&stored)
        && (1..=22 * stored).contains(&plain)
        && stored <= 32 + plain + plain / 6
        && rest.first().is_some_and(|tag| tag & 3 == 0)
}
