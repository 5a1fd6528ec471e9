//! Writes the [table](crate::tf::checkpoint::table) of an index, with no compression.

use crate::format::tf::checkpoint::table::{FOOTER_LEN, MAGIC, TRAILER_LEN, UNCOMPRESSED};
use crate::io::Crc;
use crate::proto::writer::Output;

/// TensorFlow closes a block at this size, and reads a whole one for each lookup.
const BLOCK_LEN: usize = 256 << 10;
/// A lookup bisects the keys that are stored whole, and scans from there.
const WHOLE_KEY_EVERY: usize = 16;

/// Writes `entries`, whose keys ascend.
pub(crate) fn write<'a>(
    entries: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    out: &mut impl Output,
) {
    let (mut entries, mut offset) = (entries.peekable(), 0);
    let (mut block, mut handles) = (BlockWriter::new(WHOLE_KEY_EVERY), BlockWriter::new(1));
    while let Some((key, value)) = entries.next() {
        block.add(key, value);
        if block.bytes.len() >= BLOCK_LEN || entries.peek().is_none() {
            let full = std::mem::replace(&mut block, BlockWriter::new(WHOLE_KEY_EVERY));
            handles.add(key, &full.finish(&mut offset, out));
        }
    }
    // The block that was begun last is empty, as the metaindex always is.
    let mut footer = block.finish(&mut offset, out);
    footer.extend(handles.finish(&mut offset, out));
    footer.resize(FOOTER_LEN as usize - MAGIC.len(), 0);
    out.put(&footer);
    out.put(&MAGIC);
}

struct BlockWriter<'a> {
    bytes: Vec<u8>,
    /// The offsets of the entries whose keys are whole.
    restarts: Vec<u32>,
    whole_key_every: usize,
    entries: usize,
    last_key: &'a [u8],
}

impl<'a> BlockWriter<'a> {
    fn new(whole_key_every: usize) -> Self {
        Self { bytes: Vec::new(), restarts: [0].into(), whole_key_every, entries: 0, last_key: &[] }
    }

    fn add(&mut self, key: &'a [u8], value: &[u8]) {
        if self.entries > 0 && self.entries.is_multiple_of(self.whole_key_every) {
            self.restarts.push(self.bytes.len() as u32);
            self.last_key = &[];
        }
        let shared = key.iter().zip(self.last_key).take_while(|(new, old)| new == old).count();
        for len in [shared, key.len() - shared, value.len()] {
            self.bytes.varint(len as u64);
        }
        self.bytes.put(&key[shared..]);
        self.bytes.put(value);
        (self.entries, self.last_key) = (self.entries + 1, key);
    }

    /// Writes the block at `offset`, which it advances, and returns its handle.
    fn finish(mut self, offset: &mut u64, out: &mut impl Output) -> Vec<u8> {
        let count = self.restarts.len() as u32;
        self.bytes.extend(self.restarts.into_iter().chain([count]).flat_map(u32::to_le_bytes));
        let (len, mut handle) = (self.bytes.len() as u64, Vec::new());
        handle.varint(*offset);
        handle.varint(len);
        self.bytes.push(UNCOMPRESSED);
        out.put(&self.bytes);
        out.put(&Crc::of(&self.bytes).masked().to_le_bytes());
        *offset += len + TRAILER_LEN;
        handle
    }
}
