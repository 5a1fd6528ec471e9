//! The progress of a job, as a bar.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tensorwire::Progress;

/// A bar on standard error. It shows only on a terminal, and only for long work.
pub struct Bar {
    bar: ProgressBar,
    /// The number of a signal that has arrived, or 0.
    signal: Arc<AtomicUsize>,
}

impl Bar {
    pub fn new() -> Self {
        Self::cancelled_by(Arc::default())
    }

    pub fn cancelled_by(signal: Arc<AtomicUsize>) -> Self {
        let template = "{msg} {wide_bar} {binary_bytes}/{binary_total_bytes}, {eta} left";
        let look = ProgressStyle::with_template(template).expect("the template is valid");
        Self { bar: ProgressBar::hidden().with_style(look), signal }
    }
}

impl Progress for Bar {
    fn begin(&self, activity: &'static str, bytes: u64) {
        if bytes >= 128 << 20 {
            self.bar.reset();
            self.bar.set_length(bytes);
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.set_message(activity);
        }
    }

    fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn pause(&self, deliver: &mut dyn FnMut()) {
        self.bar.suspend(deliver);
    }

    fn end(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    fn is_cancelled(&self) -> bool {
        self.signal.load(Ordering::Relaxed) != 0
    }
}
