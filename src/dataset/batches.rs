use std::iter::FusedIterator;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::ahead::{Ahead, Work};
use super::order::{Order, Position};
use super::recycler::{self, Recycler, Spares};
use super::scanner::Found;
use super::{Epoch, RecordFiles, State, fetch};
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limit;
use crate::format::tf::{Batch, ExampleParser};

/// A batch, and what was left out of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// It is empty if all its records were skipped.
    pub batch: Batch,
    /// With [`Epoch::skip_damaged`], the error of each record that is damaged.
    pub skipped: Vec<Error>,
}

/// The batches of an [`Epoch`], which threads read and parse ahead. An error is the last item.
pub struct Batches {
    reading: Arc<Reading>,
    threads: Threads,
    /// After the last batch that was handed out.
    position: Position,
    /// The state at the start, once it has been asked for.
    start: Option<State>,
}

enum Threads {
    NotStarted,
    Running(Ahead<Arc<Reading>>),
    Failed(Error),
    Stopped,
}

struct Reading {
    epoch: Epoch,
    files: RecordFiles,
    parser: ExampleParser,
    spares: Arc<Spares>,
}

impl Batches {
    pub(super) fn new(epoch: Epoch, files: RecordFiles, parser: ExampleParser) -> Self {
        let spares = recycler::spares(parser.specs().count());
        let reading = Arc::new(Reading { epoch, files, parser, spares });
        Self { reading, threads: Threads::NotStarted, position: Position::default(), start: None }
    }

    pub(super) fn resumed(mut self, saved: &State) -> Result<Self> {
        self.state()?.check(saved)?;
        Ok(Self { position: saved.position, ..self })
    }

    /// The state from which [`Epoch::resume`] gives the very next batch, or the one that failed.
    ///
    /// # Errors
    ///
    /// The first call reads both ends of each file, and fails if it cannot.
    pub fn state(&mut self) -> Result<State> {
        let Reading { epoch, files, parser, .. } = &*self.reading;
        let mut state = match &self.start {
            Some(start) => start.clone(),
            None => self.start.insert(State::new(epoch, files, parser)?).clone(),
        };
        state.position = self.position;
        Ok(state)
    }

    /// What takes back the values of batches that you are done with, to make later ones faster.
    pub fn recycler(&self) -> Recycler {
        Recycler(Arc::downgrade(&self.reading.spares))
    }

    /// Waits at most so long, and returns whether `next` would return at once.
    pub fn wait(&mut self, time: Duration) -> bool {
        self.running().is_none_or(|ahead| ahead.wait(time))
    }

    /// Stops the threads, and ends the batches. The state stays.
    pub fn stop(&mut self) {
        self.threads = Threads::Stopped;
    }

    fn running(&mut self) -> Option<&Ahead<Arc<Reading>>> {
        let Reading { epoch, files, .. } = &*self.reading;
        match &self.threads {
            Threads::NotStarted => {
                let cores = thread::available_parallelism().map_or(1, NonZero::get).min(8) as u64;
                let threads =
                    epoch.threads.map_or((cores / epoch.worker.1).max(1) as usize, NonZero::get);
                let (source, most) = (Next::Start(self.position), files.limits.get(Limit::Memory));
                self.threads = Ahead::start(self.reading.clone(), source, threads, most)
                    .map_or_else(
                        |cause| Threads::Failed(Error::io("start a thread", cause)),
                        Threads::Running,
                    );
            }
            Threads::Running(ahead) if !ahead.is_here() => {
                let why = "the reading began before a fork; begin it in each worker";
                self.threads = Threads::Failed(error!(Mismatch, "{why}"));
            }
            Threads::Running(_) | Threads::Failed(_) | Threads::Stopped => {}
        }
        if let Threads::Running(ahead) = &self.threads { Some(ahead) } else { None }
    }
}

impl Iterator for Batches {
    type Item = Result<Parsed>;

    fn next(&mut self) -> Option<Self::Item> {
        let last = match self.running().and_then(Ahead::next) {
            Some(Ok((parsed, position))) => {
                self.position = position;
                return Some(Ok(parsed));
            }
            other => other.and_then(Result::err),
        };
        match std::mem::replace(&mut self.threads, Threads::Stopped) {
            Threads::Failed(error) => Some(Err(error)),
            _ => last.map(Err),
        }
    }
}

impl FusedIterator for Batches {}

debug_as!(Batches, |it| epoch: it.reading.epoch, position: it.position);

/// Where the next batch's records come from. Finding the order can take long, so a thread does it.
enum Next {
    Start(Position),
    In(Box<dyn Order>),
    Failed,
}

#[derive(Default)]
struct Claim {
    records: Vec<Found>,
    after: Position,
    failure: Option<Error>,
    buffer: Vec<u8>,
}

impl Reading {
    fn take(&self, next: &mut Next, claim: &mut Claim) -> Result<()> {
        if let Next::Start(position) = *next {
            *next = Next::In(self.epoch.order(&self.files, position)?);
        }
        if let Next::In(order) = next {
            order.take(self.epoch.batch_size, &mut claim.records)?;
            claim.after = order.position();
        }
        Ok(())
    }

    fn is_dropped(&self, records: &[Found]) -> bool {
        self.epoch.drops_remainder && (records.len() as u64) < self.epoch.batch_size
    }
}

impl Work for Arc<Reading> {
    type Source = Next;
    type Own = Claim;
    type Output = Result<(Parsed, Position)>;

    fn claim(&self, next: &mut Next, claim: &mut Claim) -> Option<u64> {
        claim.failure = self.take(next, claim).err();
        if claim.failure.is_none() && self.is_dropped(&claim.records) {
            // Damage may have made the batch short, and must not pass in silence. But ranks that
            // have counted the records must not get one batch more for it.
            let is_told = !self.epoch.has_equal_batches;
            claim.records.retain(|found| is_told && found.damage().is_some());
        }
        if claim.failure.is_some() {
            *next = Next::Failed;
        }
        let has_work = claim.failure.is_some() || !claim.records.is_empty();
        has_work.then(|| claim.records.iter().map(Found::len).sum())
    }

    fn finish(&self, Claim { records, after, failure, buffer }: &mut Claim) -> Self::Output {
        let parse = || {
            fetch::parse(
                &self.files,
                &self.parser,
                records,
                self.epoch.skips_damaged,
                &self.spares,
                buffer,
            )
        };
        let parsed = failure.take().map_or_else(parse, Err);
        records.clear();
        parsed.map(|parsed| (parsed, *after))
    }
}
