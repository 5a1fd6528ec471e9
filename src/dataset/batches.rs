use std::iter::FusedIterator;
use std::mem;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::ahead::Ahead;
use super::order::Position;
use super::reading::{Next, Outcome, Reading};
use super::recycler::{self, Recycler};
use super::{Epoch, RecordFiles, State};
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limit;
use crate::format::tf::{Batch, ExampleParser};

/// The batches of an [`Epoch`], which threads read and parse ahead. An error is the last item.
pub struct Batches {
    reading: Arc<Reading>,
    threads: Threads,
    /// The next item, once it is there, and the place after it.
    ready: Option<Result<(Batch, Position)>>,
    skipped: Vec<Error>,
    /// After the last batch that was handed out.
    position: Position,
    /// The state at the start, once it has been asked for.
    start: Option<State>,
}

enum Threads {
    NotStarted,
    Running(Ahead<Arc<Reading>>),
    Stopped,
}

impl Batches {
    pub(super) fn new(epoch: Epoch, files: RecordFiles, parser: ExampleParser) -> Self {
        let (files, spares) = (files.for_one_reading(), recycler::spares(parser.specs().count()));
        let reading = Arc::new(Reading { epoch, files, parser, spares });
        let (ready, skipped, position, start) = Default::default();
        Self { reading, threads: Threads::NotStarted, ready, skipped, position, start }
    }

    pub(super) fn resumed(mut self, saved: &State) -> Result<Self> {
        self.state()?.check(saved)?;
        self.position = saved.position;
        Ok(self)
    }

    /// The state from which [`Epoch::resume`] gives the very next batch, or the one that failed.
    ///
    /// # Errors
    ///
    /// The first call reads both ends of each file that has not been opened, and fails if it cannot.
    pub fn state(&mut self) -> Result<State> {
        let Reading { epoch, files, parser, .. } = &*self.reading;
        let mut state = match &self.start {
            Some(start) => start.clone(),
            None => self.start.insert(State::new(epoch, files, parser)?).clone(),
        };
        state.position = self.position;
        Ok(state)
    }

    /// With [`Epoch::skip_damaged`], the error of each record that has been skipped since the last
    /// call. Those of a batch are here once `next` has given it, or [`wait`](Self::wait) has it ready.
    pub fn take_skipped(&mut self) -> Vec<Error> {
        mem::take(&mut self.skipped)
    }

    /// What takes back the values of batches that you are done with, to make later ones faster.
    pub fn recycler(&self) -> Recycler {
        Recycler(Arc::downgrade(&self.reading.spares))
    }

    /// Waits about so long at most, and returns whether `next` would return at once.
    pub fn wait(&mut self, time: Duration) -> bool {
        let started = Instant::now();
        while self.ready.is_none() {
            let next = match self.running() {
                Ok(None) => break,
                Ok(Some(ahead)) if !ahead.wait(time.saturating_sub(started.elapsed())) => {
                    return false;
                }
                Ok(Some(ahead)) => ahead.next(),
                Err(error) => Some(Err(error)),
            };
            match next {
                Some(Ok(Outcome { batch, skipped, after })) => {
                    self.skipped.extend(skipped);
                    self.ready = batch.map(|batch| Ok((batch, after)));
                }
                last => {
                    self.stop();
                    self.ready = last.and_then(Result::err).map(Err);
                }
            }
        }
        true
    }

    /// Stops the threads, and ends the batches. The state stays.
    pub fn stop(&mut self) {
        self.reading.files.cancel();
        self.ready = None;
        // A thread that waits for a store may do so for long.
        if let Threads::Running(ahead) = mem::replace(&mut self.threads, Threads::Stopped)
            && !self.reading.files.are_distant()
        {
            ahead.join();
        }
    }

    fn running(&mut self) -> Result<Option<&mut Ahead<Arc<Reading>>>> {
        if let Threads::NotStarted = self.threads {
            let Reading { epoch, files, .. } = &*self.reading;
            let cores = thread::available_parallelism().map_or(1, NonZero::get).min(8) as u64;
            let threads =
                epoch.threads.map_or((cores / epoch.worker.1).max(1) as usize, NonZero::get);
            let threads = if files.need_the_callers_thread() { 0 } else { threads };
            let (source, most) = (Next::Start(self.position), files.limits.get(Limit::Memory));
            self.threads =
                Threads::Running(Ahead::start(self.reading.clone(), source, threads, most));
        }
        match &mut self.threads {
            Threads::Running(ahead) if ahead.is_here() => Ok(Some(ahead)),
            Threads::Running(_) => {
                Err(error!(Mismatch, "the reading began before a fork; begin it in each worker"))
            }
            Threads::NotStarted | Threads::Stopped => Ok(None),
        }
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.wait(Duration::from_secs(3600)) {}
        Some(self.ready.take()?.map(|(batch, after)| {
            self.position = after;
            batch
        }))
    }
}

impl FusedIterator for Batches {}

impl Drop for Batches {
    fn drop(&mut self) {
        self.stop();
    }
}

debug_as!(Batches, |it| epoch: it.reading.epoch, position: it.position);
