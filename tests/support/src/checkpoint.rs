//! Writes checkpoint tables, valid or not.

use crate::files::Files;
use crate::wire::{Wire, message, tf};

/// The last bytes of a table.
pub const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57u64.to_le_bytes();
/// The name of the only shard of [`files`].
pub const SHARD: &str = "ckpt.data-00000-of-00001";

/// TensorFlow's masked CRC-32C, as it is stored.
pub fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    mask(crc32c::crc32c(bytes))
}

/// A CRC-32C as TensorFlow stores it.
pub fn mask(crc: u32) -> [u8; 4] {
    crc.rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// One entry of a block. Its key is `shared` bytes of the previous key, then `suffix`.
pub fn row(shared: usize, suffix: impl AsRef<[u8]>, value: &[u8]) -> Wire {
    let lengths = [shared, suffix.as_ref().len(), value.len()];
    lengths.iter().fold(message(), |wire, &len| wire.varint(len as u64)).raw(suffix).raw(value)
}

/// A block with one restart point.
pub fn block(rows: impl IntoIterator<Item = Wire>) -> Wire {
    rows.into_iter().fold(message(), Wire::raw).raw([0, 0, 0, 0, 1, 0, 0, 0])
}

/// A table of stored blocks, each with its type of compression.
pub fn table(blocks: impl IntoIterator<Item = (Wire, u8)>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut append = |(block, compression): (Wire, u8)| {
        let handle = message().varint(file.len() as u64).varint(block.len() as u64);
        let summed = block.raw([compression]);
        file.extend_from_slice(&summed);
        file.extend(masked_crc(&summed));
        handle
    };
    let index = block(blocks.into_iter().map(|stored| row(0, [0xff], &append(stored))));
    let mut handles = append((block([]), 0)).raw(append((index, 0))).0;
    handles.resize(40, 0);
    [&file[..], &handles, &MAGIC].concat()
}

/// The first row of a V2 index.
pub fn header(shards: i64) -> Wire {
    row(0, "", &message().int(1, shards))
}

/// A `BundleEntryProto` for `size` bytes at `offset` in shard 0, without a checksum.
pub fn entry(dtype: i64, dims: &[i64], offset: i64, size: i64) -> Wire {
    tf::tensor(dtype, dims).int(4, offset).int(5, size)
}

/// A `BundleEntryProto` whose values are `bytes`, at `offset`.
pub fn summed_entry(dtype: i64, dims: &[i64], offset: i64, bytes: &[u8]) -> Wire {
    entry(dtype, dims, offset, bytes.len() as i64).tag(6, 5).raw(masked_crc(bytes))
}

/// A V2 index of one shard and one plain block.
pub fn index(rows: impl IntoIterator<Item = Wire>) -> Vec<u8> {
    table([(block([header(1)].into_iter().chain(rows)), 0)])
}

/// A V2 checkpoint with the prefix `ckpt`.
pub fn files(index: Vec<u8>, data: impl Into<Vec<u8>>) -> Files {
    Files(vec![("ckpt.index".into(), index), (SHARD.into(), data.into())])
}

/// A `TensorSliceProto` of a vector.
pub fn slice(start: i64, len: i64) -> Wire {
    message().int(1, start).int(2, len).inside(&[1])
}

/// The key of that slice of the vector `name`.
pub fn slice_key(name: &str, start: i64, len: i64) -> Wire {
    let ordered = |number: i64| {
        let len = (1..).find(|len| number < 1 << (7 * len - 1)).unwrap();
        (number | ((1 << len) - 1) << (7 * len)).to_be_bytes()[8 - len..].to_vec()
    };
    message().raw([0]).raw(name).raw([0, 1, 1, 1]).raw(ordered(start)).raw(ordered(len))
}

/// A V2 index with one `uint8` vector `w`, cut into these starts and lengths, which ascend.
pub fn partitioned(len: i64, cuts: &[(i64, i64)]) -> Vec<u8> {
    let part = |&(start, len): &(i64, i64)| {
        row(0, slice_key("w", start, len), &entry(tf::DT_UINT8, &[len], start, len))
    };
    let slices = cuts.iter().map(|&(start, len)| slice(start, len));
    let whole = row(0, "w", &tf::tensor(tf::DT_UINT8, &[len]).each(7, slices));
    index(cuts.iter().map(part).chain([whole]))
}
