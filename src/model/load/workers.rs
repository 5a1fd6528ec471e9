//! Hands pieces to threads in the order of their files, small ones together.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};
use std::{thread, vec};

use super::OnProgress;
use super::pieces::TensorPiece;
use crate::base::error::{Error, Result};
use crate::base::progress;
use crate::catalog::{Buffers, PartialSums};
use crate::io::Extent;

/// Less than this is copied before a thread would have started.
const WORTH_A_THREAD: u64 = 1 << 20;

/// What a thread takes at a time: one piece, or small ones and the bytes that span them.
struct Task<'a> {
    pieces: Vec<TensorPiece<'a>>,
    span: Option<Extent>,
}

struct Queue<'a> {
    tasks: vec::IntoIter<Task<'a>>,
    done: u64,
    progress: Option<Box<OnProgress<'a>>>,
    failure: Option<Error>,
}

pub(super) fn run<'a>(
    pieces: Vec<TensorPiece<'a>>,
    sums: &PartialSums,
    threads: Option<NonZero<usize>>,
    progress: Option<Box<OnProgress<'a>>>,
) -> Result<()> {
    let total: u64 = pieces.iter().map(|piece| piece.bytes).sum();
    let preferred = || pieces.iter().find_map(TensorPiece::source)?.concurrency();
    let threads = threads.or_else(preferred).map_or_else(|| threads_for(total), NonZero::get);
    let tasks = tasks(pieces);
    let helpers = threads.min(tasks.len()).saturating_sub(1);
    let queue = Mutex::new(Queue { tasks: tasks.into_iter(), done: 0, progress, failure: None });
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let work = || {
        let mut next = lock().next();
        while let Some(task) = next {
            let bytes = task.pieces.iter().map(|piece| piece.bytes).sum();
            let outcome = task.run(sums);
            let mut queue = lock();
            queue.record(outcome, bytes, total);
            next = queue.next();
        }
    };
    match helpers {
        // A scope gives a C program's main thread a handle that leak checkers report.
        0 => work(),
        _ => thread::scope(|scope| {
            // If no more threads can start, those that have do the work.
            _ = (0..helpers)
                .try_for_each(|_| thread::Builder::new().spawn_scoped(scope, work).map(drop));
            work();
        }),
    }
    lock().failure.take().map_or(Ok(()), Err)
}

pub(super) fn threads_for(bytes: u64) -> usize {
    match bytes / WORTH_A_THREAD {
        0 | 1 => 1,
        most => most.min(thread::available_parallelism().map_or(1, NonZero::get) as u64) as usize,
    }
}

fn tasks(mut pieces: Vec<TensorPiece<'_>>) -> Vec<Task<'_>> {
    pieces.sort_by_cached_key(TensorPiece::place);
    let mut tasks = Vec::<Task<'_>>::new();
    for piece in pieces {
        let longest = piece.source().map_or(0, |source| source.range_size() as u64);
        // A longer run is better read straight into its buffer.
        let run = piece.whole_run().filter(|run| run.len <= longest / 4);
        if let (Some(run), Some(Task { pieces, span: Some(span) })) = (run, tasks.last_mut())
            && (pieces[0].place().0, span.file) == (piece.place().0, run.file)
            && (span.offset..=span.end() + longest / 64).contains(&run.offset)
            && run.end() - span.offset <= longest
        {
            span.len = span.len.max(run.end() - span.offset);
            pieces.push(piece);
        } else {
            tasks.push(Task { pieces: vec![piece], span: run });
        }
    }
    tasks
}

impl Task<'_> {
    fn run(self, sums: &PartialSums) -> Result<()> {
        let first = self.pieces[0].entry();
        let read = |span| Buffers::read(first.backing(), vec![span]).map_err(|e| first.locate(e));
        let buffers = self.span.filter(|_| self.pieces.len() > 1).map(read).transpose()?;
        self.pieces.into_iter().try_for_each(|piece| piece.read(buffers.as_ref(), sums))
    }
}

impl<'a> Queue<'a> {
    fn next(&mut self) -> Option<Task<'a>> {
        if self.failure.is_some() { None } else { self.tasks.next() }
    }

    fn record(&mut self, outcome: Result<()>, bytes: u64, total: u64) {
        if self.failure.is_some() {
            return;
        }
        self.done += bytes;
        let done = self.done;
        let is_cancelled = |report: &mut Box<OnProgress<'_>>| report(done, total).is_break();
        self.failure = outcome.err().or_else(|| {
            let cancelled = self.progress.as_mut().is_some_and(is_cancelled);
            cancelled.then(progress::cancelled)
        });
    }
}
