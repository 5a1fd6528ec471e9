//! Where each record of some plain files starts.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::files::OpenFile;
use super::scanner::{Bytes, Found, Scanner};
use super::{RecordFiles, fetch};
use crate::base::error::{Error, Result, error};
use crate::format::tf::example::OpenBatch;
use crate::format::tf::{Batch, ExampleParser};
use crate::io::Source;

/// The records of files that are not compressed, by their positions. It takes 8 bytes for each, and
/// any thread can use it.
///
/// ```
/// use tensorwire::dataset::{RecordFiles, RecordIndex};
///
/// let index = RecordIndex::new(RecordFiles::new(["testdata/records/examples.tfrecord"])?)?;
/// let records = index.read(&[3, 0])?;
/// assert!(index.len() == 4 && tensorwire::tf::Example::decode(&records[0]).is_ok());
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub struct RecordIndex {
    files: RecordFiles,
    indexed: Vec<IndexedFile>,
    /// How many records there are up to the end of each file.
    ends: Vec<u64>,
}

struct IndexedFile {
    source: Arc<dyn Source>,
    fingerprint: [u64; 2],
    offsets: Vec<u64>,
    /// By number, the records whose framing is damaged.
    damage: BTreeMap<u64, Error>,
}

impl RecordIndex {
    /// Goes once through the headers of the records. It writes nothing.
    ///
    /// # Errors
    ///
    /// If a file is compressed or cannot be read, or a record's header is damaged.
    pub fn new(files: RecordFiles) -> Result<Self> {
        Self::scan(files, false)
    }

    pub(super) fn scan(files: RecordFiles, skips_damaged: bool) -> Result<Self> {
        let indexed = files.map(&files.all(), |file, open| {
            let mut indexed = IndexedFile::empty(&files, file, &open)?;
            let mut scanner = Scanner::new(&files, file, open);
            scanner.begin_at(0, 0, u64::MAX)?;
            while let Some(Found { number, offset, bytes, .. }) = scanner.next()? {
                match bytes {
                    Bytes::Damaged(error) if !skips_damaged => return Err(error),
                    Bytes::Damaged(error) => _ = indexed.damage.insert(number, error),
                    Bytes::Held(..) | Bytes::InFile(..) => {}
                }
                indexed.offsets.push(offset);
            }
            indexed.offsets.shrink_to_fit();
            Ok(indexed)
        })?;
        Ok(Self::of(files, indexed))
    }

    /// The index as numbers, which spare another process the pass over the headers.
    pub fn to_numbers(&self) -> Vec<u64> {
        let numbers =
            self.indexed.iter().flat_map(|IndexedFile { fingerprint, offsets, .. }| {
                fingerprint
                    .iter()
                    .copied()
                    .chain([offsets.len() as u64])
                    .chain(offsets.iter().copied())
            });
        numbers.collect()
    }

    /// The index that [`to_numbers`](Self::to_numbers) gave.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or is not the one that was indexed.
    pub fn from_numbers(files: RecordFiles, mut numbers: &[u64]) -> Result<Self> {
        let mut indexed =
            files.map(&files.all(), |file, open| IndexedFile::empty(&files, file, &open))?;
        for (file, own) in indexed.iter_mut().enumerate() {
            let offsets = match numbers.split_off(..3) {
                Some(&[size, digest, count]) if [size, digest] == own.fingerprint => {
                    let offsets = numbers.split_off(..count.try_into().unwrap_or(usize::MAX));
                    offsets.filter(|all| all.is_sorted() && all.last() < Some(&size))
                }
                _ => None,
            };
            let changed = || error!(Mismatch, "the file has changed since it was indexed");
            own.offsets = offsets.ok_or_else(|| changed().in_file(files.name(file)))?.into();
        }
        Ok(Self::of(files, indexed))
    }

    fn of(files: RecordFiles, indexed: Vec<IndexedFile>) -> Self {
        let ends = indexed.iter().scan(0, |end, file| {
            *end += file.offsets.len() as u64;
            Some(*end)
        });
        Self { files, ends: ends.collect(), indexed }
    }

    /// The number of records in all files.
    pub fn len(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of the records at these positions.
    ///
    /// # Errors
    ///
    /// If there is no such position, or a record is damaged or cannot be read.
    pub fn read(&self, positions: &[u64]) -> Result<Vec<Vec<u8>>> {
        let mut all = Vec::new();
        fetch::for_each(
            &self.files,
            &self.find_all(positions)?,
            &mut Vec::new(),
            None,
            |record| {
                all.push(record.bytes().into());
                Ok(())
            },
        )?;
        Ok(all)
    }

    /// The records at these positions, parsed on the calling thread.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read) and [`ExampleParser::parse_batch`].
    pub fn parse(&self, parser: &ExampleParser, positions: &[u64]) -> Result<Batch> {
        let records = self.find_all(positions)?;
        let (bytes, limits) = (fetch::bytes_of(&records), self.files.limits);
        let mut batch = OpenBatch::new(parser, records.len(), bytes, limits, |_| None);
        fetch::for_each(&self.files, &records, &mut Vec::new(), None, |record| batch.add(record))?;
        batch.finish()
    }

    fn find_all(&self, positions: &[u64]) -> Result<Vec<Found>> {
        let find = |&position: &u64| match position < self.len() {
            true => Ok(self.find(position)),
            false => Err(error!(NotFound, "there is no record {position} among {}", self.len())),
        };
        positions.iter().map(find).collect()
    }

    /// `position` is below the length.
    pub(super) fn find(&self, position: u64) -> Found {
        let file = self.ends.partition_point(|&end| end <= position);
        let IndexedFile { source, offsets, damage, .. } = &self.indexed[file];
        let number = position - (self.ends[file] - offsets.len() as u64);
        let offset = offsets[number as usize];
        let end = offsets.get(number as usize + 1).copied().unwrap_or_else(|| source.size());
        let bytes = match damage.get(&number) {
            Some(error) => Bytes::Damaged(error.clone()),
            None => Bytes::InFile(source.clone(), end - offset),
        };
        Found { file, number, offset, bytes }
    }
}

impl IndexedFile {
    fn empty(files: &RecordFiles, file: usize, open: &OpenFile) -> Result<Self> {
        if open.compression.is_some() {
            let why = "a compressed file can only be read from its start, so its records cannot be \
                picked by number: decompress it first, or read it in batches";
            return Err(error!(Unsupported, "{why}").in_file(files.name(file)));
        }
        let (source, fingerprint) = (open.source.clone(), open.identity.fingerprint);
        Ok(Self { source, fingerprint, offsets: Vec::new(), damage: BTreeMap::new() })
    }
}

debug_as!(RecordIndex, |it| files: it.indexed.len(), len: it.len());
