//! The work on one batch: finding its records, which threads do in turn, and parsing them.

use std::sync::Arc;

use super::ahead::Work;
use super::order::{Order, Position};
use super::recycler::{self, Spares};
use super::scanner::Found;
use super::{Epoch, RecordFiles, fetch};
use crate::base::error::{Error, Result};
use crate::format::tf::example::OpenBatch;
use crate::format::tf::{Batch, ExampleParser, Record};

pub(super) struct Reading {
    pub epoch: Epoch,
    pub files: RecordFiles,
    pub parser: ExampleParser,
    pub spares: Arc<Spares>,
}

/// Where the next batch's records come from. Finding the order can take long, so a thread does it.
pub(super) enum Next {
    Start(Position),
    In(Box<dyn Order>),
    Failed,
}

#[derive(Default)]
pub(super) struct Claim {
    records: Vec<Found>,
    /// Whether they make no batch. They are still checked, since damage may be why they are so few.
    is_left_out: bool,
    after: Position,
    failure: Option<Error>,
    buffer: Vec<u8>,
}

pub(super) struct Outcome {
    pub batch: Option<Batch>,
    pub skipped: Vec<Error>,
    pub after: Position,
}

impl Reading {
    fn take(&self, next: &mut Next, claim: &mut Claim) -> Result<()> {
        if let Next::Start(start) = *next {
            let (order, left_out) = self.epoch.order(&self.files, start)?;
            *next = Next::In(order);
            if start == Position::default() && !left_out.is_empty() {
                (claim.records, claim.is_left_out, claim.after) = (left_out, true, start);
                return Ok(());
            }
        }
        if let Next::In(order) = next {
            order.take(self.epoch.batch_size, &mut claim.records)?;
            let is_short = (claim.records.len() as u64) < self.epoch.batch_size;
            (claim.is_left_out, claim.after) =
                (is_short && self.epoch.drops_remainder, order.position());
        }
        Ok(())
    }

    fn parse(
        &self,
        Claim { records, is_left_out, after, buffer, .. }: &mut Claim,
    ) -> Result<Outcome> {
        let (mut skipped, Self { epoch, files, parser, spares }) = (Vec::new(), self);
        let mut batch =
            OpenBatch::new(parser, records.len(), fetch::bytes_of(records), files.limits, |at| {
                recycler::take(spares, at)
            });
        let add = |record: Record<'_>| if *is_left_out { Ok(()) } else { batch.add(record) };
        fetch::for_each(files, records, buffer, epoch.skips_damaged.then_some(&mut skipped), add)?;
        let batch = batch.finish()?;
        let is_wanted = !*is_left_out && (batch.len > 0 || epoch.has_equal_batches);
        Ok(Outcome { batch: is_wanted.then_some(batch), skipped, after: *after })
    }
}

impl Work for Arc<Reading> {
    type Source = Next;
    type Own = Claim;
    type Output = Result<Outcome>;

    fn claim(&self, next: &mut Next, claim: &mut Claim) -> Option<u64> {
        claim.failure = self.take(next, claim).err();
        if claim.failure.is_some() {
            *next = Next::Failed;
        }
        let has_work = claim.failure.is_some() || !claim.records.is_empty();
        has_work.then(|| fetch::bytes_of(&claim.records) as u64)
    }

    fn finish(&self, claim: &mut Claim) -> (Self::Output, u64) {
        let outcome = claim.failure.take().map_or_else(|| self.parse(claim), Err);
        claim.records.clear();
        let bytes = outcome.iter().flat_map(|it| &it.batch).map(Batch::bytes).sum();
        (outcome, bytes)
    }
}
