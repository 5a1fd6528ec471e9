//! Runs long work on a thread of its own, so that the caller's can see Ctrl-C and tell progress.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tensorwire::Progress;

use crate::error::Result;

const POLL: Duration = Duration::from_millis(50);
/// Cancelled work has this long to remove its files. What waits for a server is then left behind.
const GRACE: Duration = Duration::from_secs(1);
/// That of a main thread, for which the limit on depth is made.
const STACK: usize = 8 << 20;

#[derive(Default)]
pub struct Meter {
    done: AtomicU64,
    total: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Progress for Meter {
    fn begin(&self, _: &'static str, bytes: u64) {
        self.total.fetch_add(bytes, Relaxed);
    }

    fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

/// Calls `progress(done, total)` now and then, and at the end. If that raises, the work stops too.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    progress: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Meter) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (meter, (sender, mut receiver)) = (Arc::<Meter>::default(), mpsc::channel());
    let own = meter.clone();
    let worker =
        thread::Builder::new().stack_size(STACK).spawn(move || _ = sender.send(work(&own)));
    let worker = worker.map_err(PyErr::from)?;
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    let tell = |done: u64| {
        let total = meter.total.load(Relaxed);
        progress.map_or(Ok(()), |it| it.call1((done.min(total), total)).map(drop))
    };
    loop {
        match wait(POLL) {
            Ok(result) => return result.and_then(|it| Ok(tell(u64::MAX).map(|()| it)?)),
            Err(RecvTimeoutError::Disconnected) => {
                panic::resume_unwind(worker.join().expect_err("it has sent nothing"))
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(raised) = py.check_signals().and_then(|()| tell(meter.done.load(Relaxed))) {
            meter.is_cancelled.store(true, Relaxed);
            _ = wait(GRACE);
            return Err(raised.into());
        }
    }
}

/// As [`run`], but work that `is_short` does not pay for a thread.
pub fn run_unless<T: Send + 'static>(
    py: Python<'_>,
    is_short: bool,
    work: impl FnOnce(&Meter) -> Result<T> + Send + 'static,
) -> Result<T> {
    if is_short { py.detach(|| work(&Meter::default())) } else { run(py, None, work) }
}

/// Makes Python's objects on the work's own thread, where what they are made from still lives.
pub fn attach<T>(make: impl FnOnce(Python<'_>) -> Result<T>) -> Result<T> {
    Python::try_attach(make).ok_or_else(|| PyRuntimeError::new_err("Python is shutting down"))?
}

/// `value` as plain dicts and lists.
pub fn hand_over(value: &impl serde::Serialize) -> Result<Py<PyAny>> {
    attach(|py| Ok(pythonize::pythonize(py, value).map_err(PyErr::from)?.unbind()))
}
