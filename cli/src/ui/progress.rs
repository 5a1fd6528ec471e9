//! The progress of the tools, as a bar.

use std::sync::RwLock;

use indicatif::ProgressBar;
use tensorwire_tools::Progress;

use super::terminal;

/// A bar on standard error. It shows only on a terminal, and only for long work.
#[derive(Default)]
pub struct Bar(RwLock<Option<ProgressBar>>);

impl Bar {
    fn shown(&self) -> Option<ProgressBar> {
        self.0.read().ok()?.clone()
    }

    fn show(&self, bar: Option<ProgressBar>) {
        if let Ok(mut shown) = self.0.write() {
            *shown = bar;
        }
    }
}

impl Progress for Bar {
    fn begin(&self, activity: &'static str, bytes: u64) {
        self.show(Some(terminal::progress(activity, bytes)).filter(|bar| !bar.is_hidden()));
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
}
