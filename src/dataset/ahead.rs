//! Threads that take turns to claim work, do it side by side, and deliver it in the order of claims.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{mem, process};

/// Small results may be further ahead than one for each thread, so that threads seldom wait.
const SMALL_BYTES: u64 = 4 << 20;
const MOST_SMALL: usize = 64;

pub(super) trait Work: Send + Sync + 'static {
    /// What only one thread uses at a time.
    type Source: Send;
    /// What each thread has for itself. A claim is left in it.
    type Own: Default;
    type Output: Send;

    /// Claims the next piece, unless there is none, and returns about how many bytes it takes.
    fn claim(&self, source: &mut Self::Source, own: &mut Self::Own) -> Option<u64>;

    /// The result, and about how many bytes that takes.
    fn finish(&self, own: &mut Self::Own) -> (Self::Output, u64);
}

/// Dropping it stops the threads, and does not wait for them.
pub(super) struct Ahead<W: Work> {
    shared: Arc<Shared<W>>,
    threads: Vec<JoinHandle<()>>,
    process: u32,
}

struct Shared<W: Work> {
    work: W,
    source: Mutex<W::Source>,
    queue: Mutex<Queue<W::Output>>,
    has_result: Condvar,
    has_room: Condvar,
    threads: usize,
    most_bytes: u64,
}

struct Queue<T> {
    /// Each claim that has not been delivered, with its bytes.
    claims: VecDeque<(u64, Option<T>)>,
    delivered: usize,
    bytes: u64,
    /// Whether there will be no further claim.
    is_closed: bool,
    panic: Option<Box<dyn std::any::Any + Send>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<W: Work> Ahead<W> {
    /// Nothing more is claimed while `most_bytes` are waiting. With no thread, or if none can start,
    /// [`wait`](Self::wait) does the work.
    pub(super) fn start(work: W, source: W::Source, threads: usize, most_bytes: u64) -> Self {
        let queue = Queue {
            claims: VecDeque::new(),
            delivered: 0,
            bytes: 0,
            is_closed: false,
            panic: None,
        };
        let (source, queue, (has_result, has_room)) =
            (source.into(), queue.into(), Default::default());
        let shared =
            Arc::new(Shared { work, source, queue, has_result, has_room, threads, most_bytes });
        let spawn = || {
            let shared = shared.clone();
            thread::Builder::new().name("tensorwire-records".into()).spawn(move || {
                if let Err(cause) = panic::catch_unwind(AssertUnwindSafe(|| shared.run())) {
                    lock(&shared.queue).panic = Some(cause);
                    shared.close();
                }
            })
        };
        let threads = (0..threads).map_while(|_| spawn().ok()).collect();
        Self { shared, threads, process: process::id() }
    }

    /// Stops the threads, and waits for them.
    pub(super) fn join(mut self) {
        if self.is_here() {
            self.shared.close();
            mem::take(&mut self.threads).into_iter().for_each(|thread| _ = thread.join());
        }
    }

    /// Whether its threads are in this process, which after a `fork` they are not.
    pub(super) fn is_here(&self) -> bool {
        self.process == process::id()
    }

    /// Waits at most so long, and returns whether [`next`](Self::next) would return at once.
    pub(super) fn wait(&self, time: Duration) -> bool {
        if self.threads.is_empty() && lock(&self.shared.queue).is_pending() {
            (!time.is_zero()).then(|| self.shared.run_one(&mut W::Own::default()));
        }
        let waited =
            self.shared
                .has_result
                .wait_timeout_while(lock(&self.shared.queue), time, |it| it.is_pending());
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    pub(super) fn next(&self) -> Option<W::Output> {
        let waited =
            self.shared.has_result.wait_while(lock(&self.shared.queue), |it| it.is_pending());
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        if let Some(cause) = queue.panic.take() {
            panic::resume_unwind(cause);
        }
        let (bytes, output) = queue.claims.pop_front()?;
        (queue.delivered, queue.bytes) = (queue.delivered + 1, queue.bytes - bytes);
        drop(queue);
        self.shared.has_room.notify_one();
        output
    }
}

impl<T> Queue<T> {
    fn is_pending(&self) -> bool {
        self.panic.is_none() && self.claims.front().map_or(!self.is_closed, |it| it.1.is_none())
    }
}

impl<W: Work> Shared<W> {
    fn run(&self) {
        let mut own = W::Own::default();
        while self.run_one(&mut own).is_some() {}
    }

    fn run_one(&self, own: &mut W::Own) -> Option<()> {
        let number = self.claim(own)?;
        let ((output, bytes), mut queue) = (self.work.finish(own), lock(&self.queue));
        let at = number - queue.delivered;
        let claimed = mem::replace(&mut queue.claims[at], (bytes, Some(output))).0;
        queue.bytes = queue.bytes - claimed + bytes;
        drop(queue);
        if at == 0 {
            self.has_result.notify_one();
        }
        Some(())
    }

    /// Returns how many claims came before this one.
    fn claim(&self, own: &mut W::Own) -> Option<usize> {
        let mut source = lock(&self.source);
        let must_wait = |queue: &mut Queue<W::Output>| {
            let most = if queue.bytes < SMALL_BYTES { MOST_SMALL } else { 0 }.max(self.threads + 1);
            !queue.is_closed && (queue.claims.len() >= most || queue.bytes > self.most_bytes)
        };
        let waited = self.has_room.wait_while(lock(&self.queue), must_wait);
        let is_closed = waited.unwrap_or_else(PoisonError::into_inner).is_closed;
        let Some(bytes) = (!is_closed).then(|| self.work.claim(&mut source, own)).flatten() else {
            self.close();
            return None;
        };
        let mut queue = lock(&self.queue);
        queue.claims.push_back((bytes, None));
        queue.bytes += bytes;
        Some(queue.delivered + queue.claims.len() - 1)
    }

    fn close(&self) {
        lock(&self.queue).is_closed = true;
        self.has_result.notify_all();
        self.has_room.notify_all();
    }
}

impl<W: Work> Drop for Ahead<W> {
    fn drop(&mut self) {
        // After a `fork`, a thread that is gone may hold the lock, and its handle means nothing.
        if self.is_here() { self.shared.close() } else { mem::forget(mem::take(&mut self.threads)) }
    }
}
