//! The progress of the tools, as a bar.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tensorwire::Progress;

/// A bar on standard error. It shows only on a terminal, and only for long work.
#[derive(Default)]
pub struct Bar {
    shown: RwLock<Option<ProgressBar>>,
    /// The number of a signal that has arrived, or 0.
    signal: Arc<AtomicUsize>,
}

impl Bar {
    pub fn cancelled_by(signal: Arc<AtomicUsize>) -> Self {
        Self { shown: RwLock::default(), signal }
    }

    fn shown(&self) -> Option<ProgressBar> {
        self.shown.read().ok()?.clone()
    }

    fn show(&self, bar: Option<ProgressBar>) {
        if let Ok(mut shown) = self.shown.write() {
            *shown = bar;
        }
    }
}

impl Progress for Bar {
    fn begin(&self, activity: &'static str, bytes: u64) {
        self.show(Some(bar(activity, bytes)).filter(|bar| !bar.is_hidden()));
    }

    fn advance(&self, bytes: u64) {
        self.shown().inspect(|bar| bar.inc(bytes));
    }

    fn pause(&self, deliver: &mut dyn FnMut()) {
        match self.shown() {
            Some(bar) => bar.suspend(deliver),
            None => deliver(),
        }
    }

    fn end(&self) {
        self.show(None);
    }

    fn is_cancelled(&self) -> bool {
        self.signal.load(Ordering::Relaxed) != 0
    }
}

fn bar(activity: &'static str, bytes: u64) -> ProgressBar {
    if bytes < 128 << 20 {
        return ProgressBar::hidden();
    }
    let template = "{msg} {wide_bar} {binary_bytes}/{binary_total_bytes}, {eta} left";
    let look = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(bytes).with_style(look).with_message(activity);
    bar.tick();
    bar.with_finish(ProgressFinish::AndClear)
}
