//! The index of a V2 checkpoint, which TensorFlow calls a tensor bundle.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;

use super::entry::{self, BundleEntry, Place};
use super::table::{self, Keys};
use super::{check_version, slice, stored};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::catalog::Lister;
use crate::catalog::index::{Listing, Plan};
use crate::format::tf::schema::bundle_header::{ENDIANNESS, NUM_SHARDS, VERSION};
use crate::format::tf::schema::{self, bundle_entry, saved_slices};
use crate::io::{Extent, FileId, Source};
use crate::proto::{BYTES, Fields, Value, short_tag};
use crate::tensor::Region;

/// Lists the entries of the index `source`, whose id is `file`. Shards are named `prefix.data-…`.
pub(crate) fn index(
    lister: &mut Lister<'_>,
    source: &dyn Source,
    file: FileId,
    prefix: &OsStr,
) -> Result<()> {
    let (mut keys, mut bundle, path) = (Keys::default(), None, lister.files.path(file).clone());
    let listed = table::for_each_block(source, lister, |lister, block| {
        let locate = |error| block.locate(error).in_file(&path);
        let mut entries = block.entries()?;
        while !entries.is_empty() {
            let budget = &mut lister.index.budget;
            let (key, value) = keys.take(&mut entries, budget).map_err(locate)?;
            let value = Fields::new(value, lister.limits);
            match &mut bundle {
                None => bundle = Some(Bundle::from_header(key, value, prefix).map_err(locate)?),
                Some(bundle) if key.starts_with(&[0]) => bundle.slices.keep(key, value, budget)?,
                Some(bundle) => bundle.add(lister, key, value, &locate)?,
            }
        }
        // Later blocks are much like the first, which is full if it is not the only one.
        if block.stored.start == 0 && file == FileId::ROOT && source.size() > 4 * block.stored.end {
            lister.index.expect_growth(source.size() as f64 / block.stored.end as f64)?;
        }
        Ok(())
    });
    listed.and_then(|()| bundle.map(drop).ok_or_else(no_header)).map_err(|e| e.in_file(&path))
}

struct Bundle<'p> {
    shards: Shards<'p>,
    big_endian: bool,
    slices: SliceEntries,
}

impl<'p> Bundle<'p> {
    fn from_header(key: &[u8], mut header: Fields<'_>, prefix: &'p OsStr) -> Result<Self> {
        if !key.is_empty() || header.rest().starts_with(&[short_tag(saved_slices::META, BYTES)]) {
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
        lister: &mut Lister<'_>,
        key: &[u8],
        value: Fields<'_>,
        locate: &impl Fn(Error) -> Error,
    ) -> Result<()> {
        if let Some((description, place)) = entry::plain(value.rest(), lister.limits)
            && let Some(extent) = self.shards.extent_in_last(place)
            && let Some(size) = description.dtype.size()
            && description.len.checked_mul(size as u64) == Some(extent.len)
        {
            let (dtype, shape) = (description.dtype, &description.sizes[..description.rank]);
            let index = &mut lister.index;
            let plan = stored::plan(index, dtype, (extent, place.checksum), self.big_endian)?;
            return index.add(Listing { dtype, shape, ..Listing::unknown(&[key]) }, plan);
        }
        self.add_any(lister, key, value, locate)
    }

    #[inline(never)]
    fn add_any(
        &mut self,
        lister: &mut Lister<'_>,
        key: &[u8],
        value: Fields<'_>,
        locate: &impl Fn(Error) -> Error,
    ) -> Result<()> {
        let mut entry = BundleEntry::default();
        let planned = match entry.scan(value, lister.limits) {
            Ok(()) if entry.slices == 0 => self.plan(lister, &entry)?,
            Ok(()) => self.plan_slices(lister, key, value, &entry)?,
            Err(fault) => Err(fault),
        };
        let place = |fault: Error| locate(fault.in_message(value.rest(), "BundleEntryProto"));
        let plan = planned.or_else(|fault| lister.index.broken(place(fault)))?;
        lister.index.add(Listing::new(&[key], schema::dtype(entry.dtype), &entry.dims), plan)
    }

    /// The plan of an entry that has bytes of its own. The inner error is of that entry alone, the
    /// outer of the whole checkpoint.
    fn plan(&mut self, lister: &mut Lister<'_>, entry: &BundleEntry) -> Result<Result<Plan>> {
        let extent = match self.shards.extent(entry.place, lister)? {
            Ok(extent) => extent,
            Err(fault) => return Ok(Err(fault)),
        };
        let (dtype, shape) = (schema::dtype(entry.dtype), entry.dims.clone().into_shape()?);
        if let Err(fault) = stored::check_size(dtype, &shape, extent.len) {
            return Ok(Err(fault.at_offset(extent.offset).in_file(lister.files.path(extent.file))));
        }
        stored::plan(&mut lister.index, dtype, (extent, entry.place.checksum), self.big_endian)
            .map(Ok)
    }

    /// As [`Self::plan`], for a partitioned variable.
    fn plan_slices(
        &mut self,
        lister: &mut Lister<'_>,
        name: &[u8],
        mut value: Fields<'_>,
        whole: &BundleEntry,
    ) -> Result<Result<Plan>> {
        let (first, dtype) = (lister.index.next_part(), schema::dtype(whole.dtype));
        while let Some(slice) = value.next_message(bundle_entry::SLICES)? {
            let (part, region) = match self.slices.claim(name, slice, whole, lister.limits) {
                Ok(found) => found,
                Err(fault) => return Ok(Err(fault)),
            };
            match self.plan(lister, &part)? {
                Ok(plan) => lister.index.add_part(dtype, region.shape(), region.start(), plan)?,
                Err(fault) => return Ok(Err(fault)),
            }
        }
        // The index has a checksum and every slice that it lists, so any gap is the writer's own.
        Ok(Ok(Plan::Sliced { parts: lister.index.parts_since(first), may_have_gaps: true }))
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
    /// The bytes at `place`. The inner error is of that entry alone.
    fn extent(&mut self, place: Place, lister: &mut Lister<'_>) -> Result<Result<Extent>> {
        let Place { shard, offset, size, .. } = place;
        if !(0..self.count).contains(&shard) {
            return Ok(Err(error!(Malformed, "shard {shard} of {} does not exist", self.count)));
        }
        if (offset | size) as i64 <= -1 {
            return Ok(Err(error!(Malformed, "the offset or the size is negative")));
        }
        Ok(Ok(Extent { file: self.register(shard, lister)?, offset, len: size }))
    }

    /// The bytes at `place`, which is not negative, if it is in the same shard as the one before.
    #[inline(always)]
    fn extent_in_last(&self, Place { shard, offset, size, .. }: Place) -> Option<Extent> {
        let (_, file) = self.last.filter(|&(last, _)| last == shard)?;
        Some(Extent { file, offset, len: size })
    }

    fn register(&mut self, shard: i32, lister: &mut Lister<'_>) -> Result<FileId> {
        let file = match self.ids.get(&shard) {
            Some(&file) => file,
            None => {
                let mut name = self.prefix.to_os_string();
                name.push(format!(".data-{shard:05}-of-{:05}", self.count));
                lister.files.has_checksums = true;
                *self.ids.entry(shard).or_insert(lister.file(name.into())?)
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
    fn keep(&mut self, key: &[u8], value: Fields<'_>, budget: &mut Budget) -> Result<()> {
        let mut store = |bytes| {
            let start = self.bytes.len() as u32;
            budget.extend(&mut self.bytes, bytes).map(|()| start..self.bytes.len() as u32)
        };
        let entry = (store(key)?, Some(store(value.rest())?));
        budget.push(&mut self.entries, entry)
    }

    /// The entry and the region of one slice of the variable `name`.
    fn claim(
        &mut self,
        name: &[u8],
        slice: Fields<'_>,
        whole: &BundleEntry,
        limits: &Limits,
    ) -> Result<(BundleEntry, Region)> {
        let shape = whole.dims.as_slice();
        let intervals = slice::read(slice, shape)?;
        let (key, region) = (slice::key(name, &intervals), slice::region(&intervals, shape));
        let (start, size) = (region.start(), region.shape());
        let fault = |what| {
            error!(Malformed, "the slice at {start:?} of shape {size:?} {what}").at(slice.rest())
        };
        let bytes = |range: &Range<u32>| &self.bytes[range.start as usize..range.end as usize];
        let found = self.entries.binary_search_by(|(stored, _)| bytes(stored).cmp(&key));
        let found = found.map_err(|_| fault("has no entry"))?;
        let value = self.entries[found].1.take().ok_or_else(|| fault("is listed twice"))?;
        let mut part = BundleEntry::default();
        part.scan(Fields::new(bytes(&value), limits), limits)?;
        if part.dtype != whole.dtype || part.dims.as_slice() != size {
            return Err(fault("is stored with another dtype or shape"));
        }
        Ok((part, region))
    }
}
