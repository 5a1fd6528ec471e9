//! Times the requests, so that the cache knows whether a gap is quicker to read or to skip. With a
//! fixed width, listing a model is several times slower on either a fast link or a slow one.

use std::time::Duration;

/// Bytes a second within the store's own cloud, assumed until a transfer has been timed.
const ASSUMED_RATE: f64 = 400e6;

#[derive(Default)]
pub struct Link {
    quickest_request: Option<Duration>,
    best_rate: Option<f64>,
}

impl Link {
    /// Notes a request for `len` bytes, which was one of `running` at a time.
    pub fn note(&mut self, len: usize, time: Duration, running: usize) {
        self.quickest_request = Some(self.quickest_request.unwrap_or(time).min(time));
        // A small request consists mostly of waiting.
        if len >= 1 << 20 {
            let rate = len as f64 * running as f64 / time.as_secs_f64();
            self.best_rate = Some(rate.max(self.best_rate.unwrap_or(0.0)));
        }
    }

    pub fn bytes_per_round_trip(&self) -> u64 {
        let time = self.quickest_request.unwrap_or_default();
        (time.as_secs_f64() * self.best_rate.unwrap_or(ASSUMED_RATE)) as u64
    }
}
