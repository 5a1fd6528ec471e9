//! The sorted key-value table, in LevelDB's layout, that both kinds of checkpoint use.

use alloc::{borrow::Cow, vec::Vec};

use crate::error::{Error, Result, error};
use crate::index::Builder;
use crate::limits::Limit;
use crate::tf::crc::Crc;
use crate::wire::varint;

pub(crate) const FOOTER_LEN: usize = 48;
const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57u64.to_le_bytes();

/// Whether `file` ends as a table does.
pub(crate) fn has_footer(file: &[u8]) -> bool {
    file.len() >= FOOTER_LEN && file.ends_with(&MAGIC)
}

/// One block of entries, checked and decompressed.
pub(crate) struct Block<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Where the stored block starts in the file.
    pub offset: u64,
    /// Where its trailer ends.
    end: u64,
}

impl Block<'_> {
    /// Places an error that arose in this block. In a decompressed one, that is at its start.
    pub(crate) fn locate(&self, error: Error, file: &[u8]) -> Error {
        error.within(file).at_offset(self.offset)
    }

    /// The entries, without the restart points that follow them. A linear scan needs none.
    pub(crate) fn entries(&self) -> Result<&[u8]> {
        let entries = self.bytes.split_last_chunk().and_then(|(rest, count)| {
            let restarts = usize::try_from(u32::from_le_bytes(*count)).ok()?.checked_mul(4)?;
            rest.get(..rest.len().checked_sub(restarts)?)
        });
        entries.ok_or_else(|| {
            error!(Malformed, "a block is too short for its restart points").at_offset(self.offset)
        })
    }
}

/// Calls `visit` with each data block of `file`, in order.
pub(crate) fn for_each_block<'a, 'i>(
    file: &'a [u8],
    index: &mut Builder<'i>,
    mut visit: impl FnMut(&mut Builder<'i>, Block<'a>) -> Result<()>,
) -> Result<()> {
    let handles = index_block(file, index)?;
    let (mut entries, mut reached) = (handles.entries()?, 0);
    while !entries.is_empty() {
        let block = take_entry(&mut entries)
            .and_then(|mut entry| read_block(file, &mut entry.value, index))
            .map_err(|e| handles.locate(e, file))?;
        // Blocks that overlap would let a small file cost quadratic time.
        if block.offset < reached {
            return Err(error!(Malformed, "the blocks are out of order").at_offset(block.offset));
        }
        reached = block.end;
        visit(index, block)?;
    }
    Ok(())
}

/// The first byte of the first value, which tells V1 from V2.
pub(crate) fn first_value_byte(file: &[u8], index: &mut Builder<'_>) -> Result<Option<u8>> {
    let handles = index_block(file, index)?;
    let block = take_entry(&mut handles.entries()?)
        .and_then(|mut entry| read_block(file, &mut entry.value, index))
        .map_err(|e| handles.locate(e, file))?;
    let entry = take_entry(&mut block.entries()?).map_err(|e| block.locate(e, file))?;
    Ok(entry.value.first().copied())
}

fn index_block<'a>(file: &'a [u8], index: &mut Builder<'_>) -> Result<Block<'a>> {
    if !has_footer(file) {
        let error = error!(Malformed, "the checkpoint table has no footer; it may be truncated");
        return Err(error.at_offset(file.len() as u64));
    }
    let mut footer = &file[file.len() - FOOTER_LEN..];
    let mut read = || {
        let _metaindex = (varint::take(&mut footer)?, varint::take(&mut footer)?);
        read_block(file, &mut footer, index)
    };
    read().map_err(|e| e.within(file))
}

/// Reads the block that the handle at the front of `handle` points to.
fn read_block<'a>(
    file: &'a [u8],
    handle: &mut &[u8],
    index: &mut Builder<'_>,
) -> Result<Block<'a>> {
    /// The type of compression, and a checksum of the block and that type.
    const TRAILER_LEN: u64 = 5;
    let start = *handle;
    let (offset, len) = (varint::take(handle)?, varint::take(handle)?);
    let end = offset.saturating_add(len).saturating_add(TRAILER_LEN);
    let stored = (end <= file.len() as u64).then(|| &file[offset as usize..end as usize]);
    let Some((summed @ [stored @ .., compression], checksum)) =
        stored.and_then(<[u8]>::split_last_chunk)
    else {
        let error = error!(Malformed, "a block of {len} bytes at {offset} is outside the file");
        return Err(error.at(start));
    };
    let bytes = Crc::of(summed)
        .check(u32::from_le_bytes(*checksum), "a table block")
        .and_then(|()| match compression {
            0 => Ok(Cow::Borrowed(stored)),
            1 => inflate(stored, index).map(Cow::Owned),
            _ => Err(error!(Unsupported, "a block has compression type {compression}")),
        })
        .map_err(|e| e.at_offset(offset))?;
    Ok(Block { bytes, offset, end })
}

fn inflate(stored: &[u8], index: &mut Builder<'_>) -> Result<Vec<u8>> {
    /// No Snappy element yields more than 64 bytes from 3.
    const BEST_RATIO: usize = 22;
    let damaged = |cause| error!(Malformed, "a compressed block is damaged: {cause}");
    let len = snap::raw::decompress_len(stored).map_err(damaged)?;
    if len / BEST_RATIO > stored.len() {
        return Err(error!(Malformed, "a compressed block declares an impossible {len} bytes"));
    }
    let gain = len.saturating_sub(stored.len());
    index.inflated += gain as u64;
    index.limits.check(Limit::Expansion, index.inflated, "decompressing the table")?;
    index.budget.spend(gain)?;
    snap::raw::Decoder::new().decompress_vec(stored).map_err(damaged)
}

/// An entry whose key is the first `shared` bytes of the previous key, then `suffix`.
struct Entry<'b> {
    shared: u64,
    suffix: &'b [u8],
    value: &'b [u8],
}

#[inline(always)]
fn take_entry<'b>(input: &mut &'b [u8]) -> Result<Entry<'b>> {
    let start = *input;
    let [shared, suffix_len, value_len] = match *start {
        [a, b, c, ref rest @ ..] if a | b | c < 0x80 => {
            *input = rest;
            [a, b, c].map(u64::from)
        }
        _ => [varint::take_short(input)?, varint::take_short(input)?, varint::take_short(input)?],
    };
    if suffix_len + value_len > input.len() as u64 {
        return Err(error!(Malformed, "a table entry runs past the end of its block").at(start));
    }
    let (suffix, rest) = input.split_at(suffix_len as usize);
    let (value, rest) = rest.split_at(value_len as usize);
    *input = rest;
    Ok(Entry { shared, suffix, value })
}

/// Rebuilds the keys of a table, across its blocks, and checks that they ascend.
#[derive(Default)]
pub(crate) struct Keys {
    key: Vec<u8>,
    started: bool,
}

impl Keys {
    /// Takes an entry off the front of `entries`, and returns its key and value.
    #[inline(always)]
    pub(crate) fn take<'b>(
        &mut self,
        entries: &mut &'b [u8],
        index: &mut Builder<'_>,
    ) -> Result<(&[u8], &'b [u8])> {
        let start = *entries;
        let Entry { shared, suffix, value } = take_entry(entries)?;
        let old_suffix = usize::try_from(shared).ok().and_then(|shared| self.key.get(shared..));
        match old_suffix {
            None => return Err(error!(Malformed, "a key shares more than the last has").at(start)),
            // The first bytes nearly always decide, which spares a call to `memcmp`.
            Some(old) if self.started && suffix.first() <= old.first() && suffix <= old => {
                return Err(error!(Malformed, "the keys do not ascend").at(start));
            }
            Some(_) => self.key.truncate(shared as usize),
        }
        index.budget.extend(&mut self.key, suffix)?;
        self.started = true;
        Ok((&self.key, value))
    }
}
