//! The order in which one iterator meets its records, and the places in it that can be returned to.

use std::ops::Range;

use super::permutation::{Permutation, mix};
use super::scanner::{Found, Scanner};
use super::{RecordFiles, RecordIndex};
use crate::base::error::Result;
use crate::base::limits::Limit;

/// A place in an [`Order`]. All zeros is its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Position {
    /// Where reading goes on. If records are shuffled in a buffer, where that was filled from.
    segment: u64,
    number: u64,
    offset: u64,
    /// How many records of the buffer, or of the permutation, have been taken.
    taken: u64,
}

pub(super) trait Order: Send {
    /// Adds the next `len` records to an empty list, or as many as are left.
    fn take(&mut self, len: u64, records: &mut Vec<Found>) -> Result<()>;

    fn position(&self) -> Position;
}

/// A run of a permutation of all records.
pub(super) struct Permuted {
    index: RecordIndex,
    order: Permutation,
    share: Range<u64>,
    taken: u64,
}

impl Permuted {
    pub(super) fn new(
        index: RecordIndex,
        order: Permutation,
        share: Range<u64>,
        start: Position,
    ) -> Self {
        Self { index, order, taken: start.taken.min(share.end - share.start), share }
    }
}

impl Order for Permuted {
    fn take(&mut self, len: u64, records: &mut Vec<Found>) -> Result<()> {
        let start = self.share.start + self.taken;
        let run = start..start.saturating_add(len).min(self.share.end);
        self.taken += run.end - start;
        records.extend(run.map(|position| self.index.find(self.order.get(position))));
        Ok(())
    }

    fn position(&self) -> Position {
        Position { taken: self.taken, ..Position::default() }
    }
}

/// Some records of one file, by their numbers.
pub(super) struct Segment {
    pub file: usize,
    pub records: Range<u64>,
    /// They lie within these bytes, which start with the record `first_at_mark`.
    pub bytes: Range<u64>,
    pub first_at_mark: u64,
}

impl Segment {
    pub(super) fn whole(file: usize) -> Self {
        Self { file, records: 0..u64::MAX, bytes: 0..u64::MAX, first_at_mark: 0 }
    }
}

/// Segments from front to back, perhaps through a buffer that shuffles them.
pub(super) struct Streamed {
    files: RecordFiles,
    segments: Vec<Segment>,
    scanner: Option<Scanner>,
    /// Of the next record in the files.
    next: Position,
    shuffling: Option<Shuffling>,
}

/// The buffer is filled, shuffled and emptied as a whole, so resuming reads only one again.
struct Shuffling {
    seed: u64,
    capacity: u64,
    /// What is left, with the next record last.
    rest: Vec<Found>,
    position: Position,
}

impl Streamed {
    pub(super) fn new(
        files: &RecordFiles,
        segments: Vec<Segment>,
        seed: Option<u64>,
        capacity: u64,
        start: Position,
    ) -> Self {
        let shuffling =
            seed.map(|seed| Shuffling { seed, capacity, rest: Vec::new(), position: start });
        let next = Position { taken: 0, ..start };
        Self { files: files.clone(), segments, scanner: None, next, shuffling }
    }

    /// Adds records until there are `len`, or until they pass the memory limit, and returns their
    /// bytes. In a batch only decompressed ones count, since plain ones take no more than their file.
    fn read(&mut self, len: u64, is_buffer: bool, records: &mut Vec<Found>) -> Result<u64> {
        let (mut held, most) = (0, self.files.limits.get(Limit::Memory));
        while (records.len() as u64) < len && held <= most {
            let segment = usize::try_from(self.next.segment).ok();
            let Some(segment) = segment.and_then(|it| self.segments.get(it)) else { break };
            let scanner = match &mut self.scanner {
                Some(scanner) => scanner,
                None => self.scanner.insert(open(&self.files, segment, self.next)?),
            };
            let found = if scanner.number < segment.records.end { scanner.next()? } else { None };
            (self.next.number, self.next.offset) = (scanner.number, scanner.offset);
            let (has_ended, is_compressed) = (scanner.has_ended, scanner.is_compressed());
            if found.is_none() || has_ended {
                self.next = Position { segment: self.next.segment + 1, ..Position::default() };
                self.scanner = None;
            }
            if let Some(found) = found.filter(|found| found.number >= segment.records.start) {
                held += if is_compressed || is_buffer { found.len() } else { 0 };
                records.push(found);
            }
        }
        Ok(held)
    }

    fn refill(&mut self, shuffling: &mut Shuffling) -> Result<()> {
        // After resuming, some of this buffer has been taken already.
        let (Position { segment, number, taken, .. }, mut records) = (shuffling.position, vec![]);
        self.read(shuffling.capacity, true, &mut records)?;
        let (len, seed) = (records.len() as u64, mix(mix(shuffling.seed) ^ segment) ^ number);
        let order = Permutation::new(len, seed);
        shuffling.rest.extend((taken..len).rev().map(|at| records[order.get(at) as usize].clone()));
        Ok(())
    }

    fn take_shuffled(
        &mut self,
        shuffling: &mut Shuffling,
        len: u64,
        records: &mut Vec<Found>,
    ) -> Result<u64> {
        let (mut held, most) = (0, self.files.limits.get(Limit::Memory));
        while (records.len() as u64) < len && held <= most {
            if shuffling.rest.is_empty() {
                self.refill(shuffling)?;
            }
            let Some(found) = shuffling.rest.pop() else { break };
            held += found.len();
            records.push(found);
            shuffling.position.taken += 1;
            if shuffling.rest.is_empty() {
                shuffling.position = self.next;
            }
        }
        Ok(held)
    }
}

fn open(files: &RecordFiles, segment: &Segment, next: Position) -> Result<Scanner> {
    let mut scanner = Scanner::new(files, segment.file, files.open(segment.file)?);
    let (number, offset) = match next.number {
        0 => (segment.first_at_mark, segment.bytes.start),
        _ => (next.number, next.offset),
    };
    scanner.begin_at(number, offset, segment.bytes.end).map(|()| scanner)
}

impl Order for Streamed {
    fn take(&mut self, len: u64, records: &mut Vec<Found>) -> Result<()> {
        let held = match self.shuffling.take() {
            None => self.read(len, false, records)?,
            Some(mut shuffling) => {
                let held = self.take_shuffled(&mut shuffling, len, records);
                self.shuffling = Some(shuffling);
                held?
            }
        };
        let checked = self.files.limits.check(Limit::Memory, held, "the batch");
        checked.map_err(|error| match records.last() {
            Some(last) => error.in_record(last.number).in_file(self.files.name(last.file)),
            None => error,
        })
    }

    fn position(&self) -> Position {
        self.shuffling.as_ref().map_or(self.next, |shuffling| shuffling.position)
    }
}
