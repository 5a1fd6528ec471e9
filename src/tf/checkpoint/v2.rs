//! The index of a V2 checkpoint, which TensorFlow calls a tensor bundle.

use alloc::{format, vec::Vec};
use core::ops::Range;
use std::{collections::HashMap, ffi::OsStr, path::Path};

use super::entry::{self, Entry, Place, SLICES};
use super::table::{self, Keys};
use super::{check_version, slice};
use crate::error::{Error, Result, error};
use crate::index::{Builder, FileId, Form, Listing, Piece, Span};
use crate::limits::Limits;
use crate::tf::schema;
use crate::wire::{Fields, Value};

/// Lists the entries of the index `file`, which is at `path`. Shards are named `prefix.data-…`.
pub(crate) fn index(
    index: &mut Builder<'_>,
    file: &[u8],
    path: &Path,
    prefix: &OsStr,
) -> Result<()> {
    let (mut keys, mut bundle) = (Keys::default(), None);
    table::for_each_block(file, index, |index, block| {
        let locate = |error| block.locate(error, file).in_file(path);
        let mut entries = block.entries()?;
        while !entries.is_empty() {
            let (key, value) = keys.take(&mut entries, index).map_err(locate)?;
            let value = Fields::new(value, index.limits);
            match &mut bundle {
                None => bundle = Some(Bundle::from_header(key, value, prefix).map_err(locate)?),
                Some(bundle) if key.starts_with(&[0]) => bundle.slices.keep(key, value, index)?,
                Some(bundle) => bundle.add(index, key, value, &locate)?,
            }
        }
        Ok(())
    })?;
    bundle.map(drop).ok_or_else(no_header)
}

struct Bundle<'p> {
    shards: Shards<'p>,
    big_endian: bool,
    slices: SliceEntries,
}

impl<'p> Bundle<'p> {
    fn from_header(key: &[u8], mut header: Fields<'_>, prefix: &'p OsStr) -> Result<Self> {
        const NUM_SHARDS: u32 = 1;
        const ENDIANNESS: u32 = 2;
        const VERSION: u32 = 3;
        if !key.is_empty() || header.rest().starts_with(&[0x0a]) {
            return Err(no_header());
        }
        let (mut count, mut big_endian) = (0, false);
        while let Some(field) = header.next()? {
            match field {
                (NUM_SHARDS, Value::Varint(number)) => count = number as i32,
                (ENDIANNESS, Value::Varint(number)) => big_endian = number as i32 == 1,
                (VERSION, Value::Bytes(version)) => check_version(header.nested(version)?)?,
                _ => {}
            }
        }
        let shards = Shards { prefix, count, ids: HashMap::new(), last: None };
        Ok(Self { shards, big_endian, slices: SliceEntries::default() })
    }

    #[inline(always)]
    fn add(
        &mut self,
        index: &mut Builder<'_>,
        key: &[u8],
        value: Fields<'_>,
        locate: &impl Fn(Error) -> Error,
    ) -> Result<()> {
        if let Some((description, place)) = entry::plain(value.rest(), index.limits)
            && let Some(piece) = self.shards.piece_in_last(place)
        {
            let (dtype, shape) = (description.dtype, &description.sizes[..description.rank]);
            let listing = Listing { name: &[key], scope: Span::default(), dtype, shape };
            let form = Form::Bundle { sliced: false, big_endian: self.big_endian };
            return index.add(listing, form, [piece]);
        }
        self.add_any(index, key, value, locate)
    }

    #[inline(never)]
    fn add_any(
        &mut self,
        index: &mut Builder<'_>,
        key: &[u8],
        value: Fields<'_>,
        locate: &impl Fn(Error) -> Error,
    ) -> Result<()> {
        let mut entry = Entry::default();
        let scanned = entry.scan(value, index.limits);
        let name = [key];
        let listing = Listing::new(&name, schema::dtype(entry.dtype), &entry.dims);
        let form = Form::Bundle { sliced: entry.slices > 0, big_endian: self.big_endian };
        let fault = match scanned {
            Ok(()) if entry.slices == 0 => match self.shards.piece(entry.place, index)? {
                Ok(piece) => return index.add(listing, form, [piece]),
                Err(fault) => fault,
            },
            Ok(()) => match self.find_slices(index, key, value, &entry)? {
                Ok((pieces, bounds)) => return index.add_sliced(listing, form, pieces, &bounds),
                Err(fault) => fault,
            },
            Err(fault) => fault,
        };
        index.add_broken(listing, locate(fault.in_message(value.rest(), "BundleEntryProto")))
    }

    /// The pieces of a partitioned variable and their bounds. The inner error is of that variable
    /// alone, the outer of the whole checkpoint.
    fn find_slices(
        &mut self,
        index: &mut Builder<'_>,
        name: &[u8],
        mut value: Fields<'_>,
        whole: &Entry,
    ) -> Result<Result<(Vec<Piece>, Vec<u64>)>> {
        let (mut pieces, mut all_bounds) = (Vec::new(), Vec::new());
        while let Some(slice) = value.next_message(SLICES)? {
            let (part, bounds) = match self.slices.claim(name, slice, whole, index.limits) {
                Ok(found) => found,
                Err(fault) => return Ok(Err(fault)),
            };
            match self.shards.piece(part.place, index)? {
                Ok(piece) => pieces.push(piece),
                Err(fault) => return Ok(Err(fault)),
            }
            index.budget.extend(&mut all_bounds, &bounds)?;
        }
        Ok(Ok((pieces, all_bounds)))
    }
}

fn no_header() -> Error {
    error!(Malformed, "the table does not start with the header of a V2 checkpoint")
}

/// Names the data files. Only those that entries use are registered: the count is just declared.
struct Shards<'p> {
    prefix: &'p OsStr,
    count: i32,
    ids: HashMap<i32, FileId>,
    last: Option<(i32, FileId)>,
}

impl Shards<'_> {
    /// The piece at `place`. The inner error is of that entry alone.
    fn piece(&mut self, place: Place, index: &mut Builder<'_>) -> Result<Result<Piece>> {
        let Place { shard, offset, size, checksum } = place;
        if !(0..self.count).contains(&shard) {
            return Ok(Err(error!(Malformed, "shard {shard} of {} does not exist", self.count)));
        }
        if (offset | size) as i64 <= -1 {
            return Ok(Err(error!(Malformed, "the offset or the size is negative")));
        }
        Ok(Ok(Piece { file: self.register(shard, index)?, checksum, offset, len: size }))
    }

    /// The piece at `place`, which is not negative, if it is in the same shard as the one before.
    #[inline(always)]
    fn piece_in_last(&self, Place { shard, offset, size, checksum }: Place) -> Option<Piece> {
        let (_, file) = self.last.filter(|&(last, _)| last == shard)?;
        Some(Piece { file, checksum, offset, len: size })
    }

    fn register(&mut self, shard: i32, index: &mut Builder<'_>) -> Result<FileId> {
        let file = match self.ids.get(&shard) {
            Some(&file) => file,
            None => {
                let mut name = self.prefix.to_os_string();
                name.push(format!(".data-{shard:05}-of-{:05}", self.count));
                *self.ids.entry(shard).or_insert(index.file(name.into())?)
            }
        };
        self.last = Some((shard, file));
        Ok(file)
    }
}

/// The entries of slices. Their keys start with a zero byte, so they come before any variable's.
#[derive(Default)]
struct SliceEntries {
    bytes: Vec<u8>,
    /// Ranges of `bytes`, in the order of the keys: a key, and its value until that is claimed.
    entries: Vec<(Range<u32>, Option<Range<u32>>)>,
}

impl SliceEntries {
    fn keep(&mut self, key: &[u8], value: Fields<'_>, index: &mut Builder<'_>) -> Result<()> {
        let mut store = |bytes| {
            let start = self.bytes.len() as u32;
            index.budget.extend(&mut self.bytes, bytes).map(|()| start..self.bytes.len() as u32)
        };
        let entry = (store(key)?, Some(store(value.rest())?));
        index.budget.push(&mut self.entries, entry)
    }

    /// The entry and the bounds of one slice of the variable `name`.
    fn claim(
        &mut self,
        name: &[u8],
        slice: Fields<'_>,
        whole: &Entry,
        limits: &Limits,
    ) -> Result<(Entry, Vec<u64>)> {
        let shape = whole.dims.as_slice();
        let extents = slice::read(slice, shape)?;
        let (key, bounds) = (slice::key(name, &extents), slice::bounds(&extents, shape));
        let (start, size) = bounds.split_at(shape.len());
        let fault = |what| {
            error!(Malformed, "the slice at {start:?} of shape {size:?} {what}").at(slice.rest())
        };
        let bytes = |range: &Range<u32>| &self.bytes[range.start as usize..range.end as usize];
        let found = self.entries.binary_search_by(|(stored, _)| bytes(stored).cmp(&key));
        let found = found.map_err(|_| fault("has no entry"))?;
        let value = self.entries[found].1.take().ok_or_else(|| fault("is listed twice"))?;
        let mut part = Entry::default();
        part.scan(Fields::new(bytes(&value), limits), limits)?;
        if part.dtype != whole.dtype || part.dims.as_slice() != size {
            return Err(fault("is stored with another dtype or shape"));
        }
        Ok((part, bounds))
    }
}
