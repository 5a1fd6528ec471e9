//! Measures the link, so that the cache knows whether a gap is quicker to read or to skip.
//!
//! No fixed width will do: on a slow link it would download a whole model to list it, or on a fast
//! one wait for each tensor's header in turn.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::runtime::lock;

/// Bytes a second within the store's own cloud, assumed until enough bytes have been timed.
const ASSUMED_RATE: f64 = 400e6;
/// A smaller transfer is not timed, since it consists mostly of waiting.
const LARGE: u64 = 1 << 20;

#[derive(Default)]
pub struct Speed {
    quickest_answer: Option<Duration>,
    /// The number of timed transfers under way, and since when there has been at least one.
    running: Option<(usize, Instant)>,
    busy: Duration,
    bytes: u64,
}

/// Times the transfer of so many bytes, until it is dropped.
pub struct Transfer<'s>(&'s Mutex<Speed>, u64);

impl Speed {
    pub fn answered_in(&mut self, time: Duration) {
        self.quickest_answer = Some(self.quickest_answer.map_or(time, |least| least.min(time)));
    }

    pub fn transfer(speed: &Mutex<Self>, len: u64) -> Option<Transfer<'_>> {
        (len >= LARGE).then(|| {
            lock(speed).running.get_or_insert((0, Instant::now())).0 += 1;
            Transfer(speed, len)
        })
    }

    /// The bytes that could arrive while one request waits for its answer.
    pub fn bytes_per_round_trip(&self) -> u64 {
        let busy = self.busy + self.running.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        let rate = if self.bytes < 16 * LARGE {
            ASSUMED_RATE
        } else {
            self.bytes as f64 / busy.as_secs_f64()
        };
        (self.quickest_answer.unwrap_or_default().as_secs_f64() * rate) as u64
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        let mut speed = lock(self.0);
        speed.bytes += self.1;
        match speed.running.take() {
            Some((count @ 2.., since)) => speed.running = Some((count - 1, since)),
            last => speed.busy += last.map_or(Duration::ZERO, |(_, since)| since.elapsed()),
        }
    }
}
