//! Reads and checks records that have been found.

use std::sync::Arc;

use super::RecordFiles;
use super::scanner::{Bytes, Found};
use crate::base::error::{Error, Result};
use crate::format::tf::Record;
use crate::io::{no_memory, read_exact};

pub(super) fn bytes_of(records: &[Found]) -> usize {
    records.iter().map(Found::len).sum::<u64>().try_into().unwrap_or(usize::MAX)
}

/// Calls `visit` with each record. Damage is added to `skipped`, if that is given.
///
/// `buffer` takes one record at a time, which so is still in the cache when it is parsed.
pub(super) fn for_each(
    files: &RecordFiles,
    records: &[Found],
    buffer: &mut Vec<u8>,
    mut skipped: Option<&mut Vec<Error>>,
    mut visit: impl FnMut(Record<'_>) -> Result<()>,
) -> Result<()> {
    announce(records);
    for found in records {
        files.check_wanted()?;
        let visited = read(files, found, buffer).and_then(&mut visit);
        match (visited.map_err(|error| error.in_file(files.name(found.file))), &mut skipped) {
            (Err(error), Some(skipped)) if error.is_damage() => skipped.push(error),
            (visited, _) => visited?,
        }
    }
    Ok(())
}

#[inline]
fn read<'a>(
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
fn announce(records: &[Found]) {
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
