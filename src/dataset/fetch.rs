//! Reads, checks and parses records that have been found.

use std::sync::Arc;

use super::recycler::{self, Spares};
use super::scanner::{Bytes, Found};
use super::{Parsed, RecordFiles};
use crate::base::error::Result;
use crate::format::tf::example::OpenBatch;
use crate::format::tf::{ExampleParser, Record};
use crate::io::{no_memory, read_exact};

/// `buffer` takes one record at a time, which so is still in the cache when it is parsed.
pub(super) fn parse(
    files: &RecordFiles,
    parser: &ExampleParser,
    records: &[Found],
    skips_damaged: bool,
    spares: &Spares,
    buffer: &mut Vec<u8>,
) -> Result<Parsed> {
    announce(records);
    let bytes = records.iter().map(Found::len).sum::<u64>().try_into().unwrap_or(usize::MAX);
    let (mut batch, mut skipped) = (
        OpenBatch::new(parser, records.len(), bytes, files.limits, |at| recycler::take(spares, at)),
        vec![],
    );
    for found in records {
        let added = read(files, found, buffer).and_then(|record| batch.add(record));
        match added.map_err(|error| error.in_file(files.name(found.file))) {
            Err(error) if skips_damaged && error.is_damage() => skipped.push(error),
            added => added?,
        }
    }
    Ok(Parsed { batch: batch.finish()?, skipped })
}

#[inline]
pub(super) fn read<'a>(
    files: &RecordFiles,
    &Found { number, offset, ref bytes, .. }: &'a Found,
    buffer: &'a mut Vec<u8>,
) -> Result<Record<'a>> {
    let framed = match bytes {
        Bytes::Held(block, range) => &block[range.clone()],
        Bytes::InFile(source, len) => {
            let len = usize::try_from(*len).map_err(|_| no_memory(*len))?;
            if let Some(lacking) = len.checked_sub(buffer.len()) {
                buffer.try_reserve(lacking).map_err(|_| no_memory(len as u64))?;
                buffer.resize(len, 0);
            }
            read_exact(source, &mut buffer[..len], offset).map_err(|e| e.in_record(number))?;
            &buffer[..len]
        }
        Bytes::Damaged(error) => return Err(error.clone()),
    };
    Record::unframe(framed, number, offset, files.checksums)
}

/// Lets each source that waits for a network fetch its records side by side.
pub(super) fn announce(records: &[Found]) {
    let distant = records.iter().filter_map(|found| match &found.bytes {
        Bytes::InFile(source, len) if source.concurrency().is_some() => {
            Some((source, found.offset..found.offset + len))
        }
        _ => None,
    });
    let mut distant = Vec::from_iter(distant);
    distant.sort_by_key(|(source, _)| Arc::as_ptr(source).addr());
    for of_one in distant.chunk_by(|one, other| Arc::ptr_eq(one.0, other.0)) {
        of_one[0].0.will_read(&Vec::from_iter(of_one.iter().map(|(_, range)| range.clone())));
    }
}
