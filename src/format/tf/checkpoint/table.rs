//! The sorted key-value table, in LevelDB's layout, that both kinds of checkpoint use.

use std::borrow::Cow;
use std::ops::Range;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result, error};
use crate::catalog::Probe;
use crate::io::{Crc, Source, read_range};
use crate::proto::varint;

pub(super) const FOOTER_LEN: u64 = 48;
/// The type of compression, and a checksum of the block and that type.
pub(super) const TRAILER_LEN: u64 = 5;
pub(super) const UNCOMPRESSED: u8 = 0;
pub(super) const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57u64.to_le_bytes();

/// Whether `file` ends as a table does.
pub(crate) fn has_footer(file: &dyn Source) -> Result<bool> {
    Ok(footer(file)?.is_some())
}

fn footer(file: &dyn Source) -> Result<Option<Cow<'_, [u8]>>> {
    let Some(start) = file.size().checked_sub(FOOTER_LEN) else { return Ok(None) };
    Ok(Some(read_range(file, start..file.size())?).filter(|footer| footer.ends_with(&MAGIC)))
}

/// One block of entries, checked and decompressed.
pub(super) struct Block<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Where it is stored in the file, with its trailer.
    pub stored: Range<u64>,
    pub is_compressed: bool,
}

impl Block<'_> {
    /// Places an error that arose in this block. In a compressed one, that is at its start.
    pub(super) fn locate(&self, error: Error) -> Error {
        let stored = if self.is_compressed { &[][..] } else { &self.bytes };
        error.within_from(stored, self.stored.start).at_offset(self.stored.start)
    }

    /// The entries, without the restart points that follow them. A linear scan needs none.
    pub(super) fn entries(&self) -> Result<&[u8]> {
        let entries = self.bytes.split_last_chunk().and_then(|(rest, count)| {
            let restarts = usize::try_from(u32::from_le_bytes(*count)).ok()?.checked_mul(4)?;
            rest.get(..rest.len().checked_sub(restarts)?)
        });
        let too_short = || error!(Malformed, "a block is too short for its restart points");
        entries.ok_or_else(|| self.locate(too_short()))
    }
}

/// Calls `visit` with each data block of `file`, in order. `reader` pays for decompressing them.
pub(super) fn for_each_block<'a, R: AsMut<Budget>>(
    file: &'a dyn Source,
    reader: &mut R,
    mut visit: impl FnMut(&mut R, Block<'a>) -> Result<()>,
) -> Result<()> {
    let handles = index_block(file, reader.as_mut())?;
    let (mut entries, mut reached) = (handles.entries()?, 0);
    while !entries.is_empty() {
        let block = take_entry(&mut entries)
            .and_then(|mut entry| read_block(file, &mut entry.value, reader.as_mut()))
            .map_err(|e| handles.locate(e))?;
        // Blocks that overlap would let a small file cost quadratic time.
        if block.stored.start < reached {
            return Err(block.locate(error!(Malformed, "the blocks are out of order")));
        }
        reached = block.stored.end;
        visit(reader, block)?;
    }
    Ok(())
}

/// Every key and its value.
pub(crate) fn read_all(file: &dyn Source, budget: &mut Budget) -> Result<Vec<[Vec<u8>; 2]>> {
    let (mut keys, mut all) = (Keys::default(), Vec::new());
    for_each_block(file, budget, |budget, block| {
        let mut entries = block.entries()?;
        while !entries.is_empty() {
            let (key, value) = keys.take(&mut entries, budget).map_err(|e| block.locate(e))?;
            // Keys share their starts, so they can take far more memory than they did in the file.
            budget.spend(key.len())?;
            budget.push(&mut all, [key.into(), value.into()])?;
        }
        Ok(())
    })
    .map(|()| all)
}

/// Where the blocks and the footer are. Nothing reads the metaindex block, which is always empty.
pub(crate) fn framing(&Probe { source: file, limits, .. }: &Probe<'_>) -> Result<Vec<Range<u64>>> {
    /// One restart point, their count, and the trailer.
    const EMPTY_BLOCK_LEN: u64 = 8 + TRAILER_LEN;
    let handles = index_block(file, &mut Budget::new(limits))?;
    let metaindex = handles.stored.start.saturating_sub(EMPTY_BLOCK_LEN);
    let mut ranges =
        Vec::from([metaindex..handles.stored.end, file.size() - FOOTER_LEN..file.size()]);
    let mut entries = handles.entries()?;
    while !entries.is_empty() {
        let block = take_entry(&mut entries).and_then(|mut entry| take_handle(&mut entry.value));
        ranges.push(block.map_err(|e| handles.locate(e))?);
    }
    Ok(ranges)
}

/// The range of the block that the handle at the front points to, with its trailer.
fn take_handle(handle: &mut &[u8]) -> Result<Range<u64>> {
    let (offset, len) = (varint::take(handle)?, varint::take(handle)?);
    Ok(offset..offset.saturating_add(len).saturating_add(TRAILER_LEN))
}

/// The first byte of the first value, which tells V1 from V2.
pub(crate) fn first_value_byte(file: &dyn Source, budget: &mut Budget) -> Result<Option<u8>> {
    let handles = index_block(file, budget)?;
    let block = take_entry(&mut handles.entries()?)
        .and_then(|mut entry| read_block(file, &mut entry.value, budget))
        .map_err(|e| handles.locate(e))?;
    let entry = take_entry(&mut block.entries()?).map_err(|e| block.locate(e))?;
    Ok(entry.value.first().copied())
}

fn index_block<'a>(file: &'a dyn Source, budget: &mut Budget) -> Result<Block<'a>> {
    let Some(footer) = footer(file)? else {
        let error = error!(Malformed, "the checkpoint table has no footer; it may be truncated");
        return Err(error.at_offset(file.size()));
    };
    let mut handles = &footer[..];
    let mut read = || {
        let _metaindex = (varint::take(&mut handles)?, varint::take(&mut handles)?);
        read_block(file, &mut handles, budget)
    };
    read().map_err(|e| e.within_from(&footer, file.size() - FOOTER_LEN))
}

/// Reads the block that the handle at the front of `handle` points to.
fn read_block<'a>(
    file: &'a dyn Source,
    handle: &mut &[u8],
    budget: &mut Budget,
) -> Result<Block<'a>> {
    let start = *handle;
    let stored = take_handle(handle)?;
    let (offset, len) = (stored.start, (stored.end - stored.start).saturating_sub(TRAILER_LEN));
    if stored.end > file.size() {
        let error = error!(Malformed, "a block of {len} bytes at {offset} is outside the file");
        return Err(error.at(start));
    }
    let (mut bytes, len) = (read_range(file, stored.clone())?, len as usize);
    let (summed, sum) = bytes.split_last_chunk().expect("the trailer was read");
    let at_block = |error: Error| error.at_offset(offset);
    Crc::of(summed).check(u32::from_le_bytes(*sum), "a table block").map_err(at_block)?;
    let compression = bytes[len];
    match (compression, &mut bytes) {
        (0, Cow::Borrowed(bytes)) => *bytes = &bytes[..len],
        (0, Cow::Owned(bytes)) => bytes.truncate(len),
        (1, bytes) => *bytes = inflate(&bytes[..len], budget).map_err(at_block)?.into(),
        _ => {
            return Err(at_block(error!(
                Unsupported,
                "a block has compression type {compression}"
            )));
        }
    }
    Ok(Block { bytes, stored, is_compressed: compression != 0 })
}

fn inflate(stored: &[u8], budget: &mut Budget) -> Result<Vec<u8>> {
    /// No Snappy element yields more than 64 bytes from 3.
    const BEST_RATIO: usize = 22;
    let damaged = |cause| error!(Malformed, "a compressed block is damaged: {cause}");
    let len = snap::raw::decompress_len(stored).map_err(damaged)?;
    if len / BEST_RATIO > stored.len() {
        return Err(error!(Malformed, "a compressed block declares an impossible {len} bytes"));
    }
    budget.inflate(len.saturating_sub(stored.len()))?;
    snap::raw::Decoder::new().decompress_vec(stored).map_err(damaged)
}

/// An entry whose key is the first `shared` bytes of the previous key, then `suffix`.
struct TableEntry<'b> {
    shared: u64,
    suffix: &'b [u8],
    value: &'b [u8],
}

#[inline(always)]
fn take_entry<'b>(input: &mut &'b [u8]) -> Result<TableEntry<'b>> {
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
    Ok(TableEntry { shared, suffix, value })
}

/// Rebuilds the keys of a table, across its blocks, and checks that they ascend.
#[derive(Default)]
pub(super) struct Keys {
    key: Vec<u8>,
    started: bool,
}

impl Keys {
    /// Takes an entry off the front of `entries`, and returns its key and value.
    #[inline(always)]
    pub(super) fn take<'b>(
        &mut self,
        entries: &mut &'b [u8],
        budget: &mut Budget,
    ) -> Result<(&[u8], &'b [u8])> {
        let start = *entries;
        let TableEntry { shared, suffix, value } = take_entry(entries)?;
        let old_suffix = usize::try_from(shared).ok().and_then(|shared| self.key.get(shared..));
        match old_suffix {
            None => return Err(error!(Malformed, "a key shares more than the last has").at(start)),
            // The first bytes nearly always decide, which spares a call to `memcmp`.
            Some(old) if self.started && suffix.first() <= old.first() && suffix <= old => {
                return Err(error!(Malformed, "the keys do not ascend").at(start));
            }
            Some(_) => self.key.truncate(shared as usize),
        }
        budget.extend(&mut self.key, suffix)?;
        self.started = true;
        Ok((&self.key, value))
    }
}
