//! Divides the records among ranks, and each rank's among its workers.
//!
//! Whole files are dealt out if there are enough, since that needs no counting. Otherwise the records
//! are taken as one row. Each rank gets a run of it, and each worker a run of the rank's batches.

use std::ops::Range;

use super::order::{Order, Permuted, Position, Segment, Streamed};
use super::permutation::Permutation;
use super::scanner::{Found, Scanner};
use super::{Epoch, RecordFiles, RecordIndex};
use crate::base::error::Result;

/// Records that no rank gets, and whose framing is damaged. Others may be lost with them.
type LeftOut = Vec<Found>;

impl Epoch {
    /// This iterator's records from `start` on, and the damage that is its to tell besides.
    pub(super) fn order(
        &self,
        files: &RecordFiles,
        start: Position,
    ) -> Result<(Box<dyn Order>, LeftOut)> {
        let mut own = files.all();
        if let Some(seed) = self.seed {
            if !files.identities()?.iter().any(|file| file.is_compressed) {
                let index = RecordIndex::scan(files.clone(), self.skips_damaged)?;
                let (order, share) =
                    (Permutation::new(index.len(), seed), self.of_all(index.len()));
                let left_out = self.left_to_tell(index.len()).map(|at| index.find(order.get(at)));
                let left_out = left_out.filter(|found| found.damage().is_some()).collect();
                return Ok((Box::new(Permuted::new(index, order, share, start)), left_out));
            }
            let order = Permutation::new(own.len() as u64, seed);
            own.iter_mut().for_each(|file| *file = order.get(*file as u64) as usize);
        }
        let deal = |files: &[usize], (number, count): (u64, u64)| {
            let dealt =
                || files[number as usize..].iter().copied().step_by(count as usize).collect();
            (count == 1 || files.len() as u64 >= count).then(dealt)
        };
        let is_alone = (self.rank.1, self.worker.1) == (1, 1);
        let of_rank: Option<Vec<_>> =
            deal(&own, self.rank).filter(|_| is_alone || !self.has_equal_batches);
        let (segments, left_out) = match of_rank.as_ref().map(|it| (it, deal(it, self.worker))) {
            Some((_, Some(of_worker))) => {
                (of_worker.into_iter().map(Segment::whole).collect(), vec![])
            }
            Some((of_rank, None)) => self.cut(files, of_rank, |len| self.of_worker(0..len))?,
            None => self.cut(files, &own, |len| self.of_all(len))?,
        };
        Ok((Box::new(Streamed::new(files, segments, self.seed, self.buffer, start)), left_out))
    }

    /// How many records of a row of `len` go to some rank.
    fn shared(&self, len: u64) -> u64 {
        if self.has_equal_batches { len - len % self.rank.1 } else { len }
    }

    /// The others, for the first worker of the first rank.
    fn left_to_tell(&self, len: u64) -> Range<u64> {
        if (self.rank.0, self.worker.0) == (0, 0) { self.shared(len)..len } else { 0..0 }
    }

    /// This iterator's run of a row of `len` records.
    fn of_all(&self, len: u64) -> Range<u64> {
        self.of_worker(part(self.shared(len), self.rank))
    }

    /// Only the last batch of a rank can be short.
    fn of_worker(&self, of_rank: Range<u64>) -> Range<u64> {
        let len = of_rank.end - of_rank.start;
        let batches = part(len.div_ceil(self.batch_size), self.worker);
        let start_of = |batch: u64| of_rank.start + batch.saturating_mul(self.batch_size).min(len);
        start_of(batches.start)..start_of(batches.end)
    }

    /// Counts the records of these files, and gives the parts of them that lie in `share` of all.
    fn cut(
        &self,
        files: &RecordFiles,
        chosen: &[usize],
        share: impl FnOnce(u64) -> Range<u64>,
    ) -> Result<(Vec<Segment>, LeftOut)> {
        let counted = files.map(chosen, |file, open| {
            let (mut scanner, mut marks) = (Scanner::new(files, file, open), vec![0]);
            scanner.begin_at(0, 0, u64::MAX)?;
            let mut damaged = Vec::new();
            while let Some(found) = scanner.next()? {
                match found.damage() {
                    Some(error) if !self.skips_damaged => return Err(error.clone()),
                    Some(_) => damaged.push(found),
                    None => {}
                }
                marks.extend(scanner.number.is_multiple_of(MARKED).then_some(scanner.offset));
            }
            Ok((scanner.number, marks, damaged))
        })?;
        let len = counted.iter().map(|&(count, ..)| count).sum();
        let (share, left_to_tell, mut before, mut left_out) =
            (share(len), self.left_to_tell(len), 0, vec![]);
        let segments = chosen.iter().zip(counted).filter_map(|(&file, (count, marks, damaged))| {
            left_out.extend(
                damaged.into_iter().filter(|it| left_to_tell.contains(&(before + it.number))),
            );
            let own = |position: u64| position.clamp(before, before + count) - before;
            let records = own(share.start)..own(share.end);
            before += count;
            let mark = |number: u64| marks.get(number as usize).copied().unwrap_or(u64::MAX);
            let bytes = mark(records.start / MARKED)..mark(records.end.div_ceil(MARKED));
            let first_at_mark = records.start / MARKED * MARKED;
            (!records.is_empty()).then_some(Segment { file, records, bytes, first_at_mark })
        });
        Ok((segments.collect(), left_out))
    }
}

/// Counting remembers where each so many records start.
const MARKED: u64 = 64;

/// Run `number` of the `count` runs of `len` items. The first ones are the longer ones.
fn part(len: u64, (number, count): (u64, u64)) -> Range<u64> {
    let start = |number: u64| len / count * number + number.min(len % count);
    start(number)..start(number + 1)
}
