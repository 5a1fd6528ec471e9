use super::error::{Error, error};

/// Hears how far long work has come. `()` ignores it.
pub trait Progress: Sync {
    /// Work on about `bytes` bytes begins. `activity` is a word such as `verifying`.
    fn begin(&self, activity: &'static str, bytes: u64) {
        let _ = (activity, bytes);
    }

    /// Another `bytes` bytes are done. Any thread may call this.
    fn advance(&self, bytes: u64) {
        let _ = bytes;
    }

    /// Must call `deliver`, which hands results to the caller. A bar can step aside meanwhile.
    fn pause(&self, deliver: &mut dyn FnMut()) {
        deliver();
    }

    /// The work that began last is over, whether or not it succeeded.
    fn end(&self) {}

    /// Whether to stop. An output then stays as it was, and a check has no verdict.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Progress for () {}

/// Calls `work` between [`Progress::begin`] and [`Progress::end`].
pub(crate) fn during<T>(
    progress: &dyn Progress,
    activity: &'static str,
    bytes: u64,
    work: impl FnOnce() -> T,
) -> T {
    progress.begin(activity, bytes);
    let result = work();
    progress.end();
    result
}

/// The error of work that [was cancelled](Progress::is_cancelled).
pub(crate) fn cancelled() -> Error {
    error!(Cancelled, "the work was cancelled")
}
