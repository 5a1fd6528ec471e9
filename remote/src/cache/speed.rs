//! How long a request waits for its answer, and how fast large ones go together.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::session::lock;

/// Bytes a second, until enough have been timed: a machine in the store's own cloud.
const ASSUMED_RATE: f64 = 400e6;
/// A smaller transfer is mostly waiting.
const LARGE: u64 = 1 << 20;

#[derive(Default)]
pub struct Speed {
    quickest_answer: Option<Duration>,
    /// The large transfers that are under way, and since when there have been any.
    running: Option<(usize, Instant)>,
    busy: Duration,
    bytes: u64,
}

/// Counts as a transfer while it lives.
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

    /// The bytes that arrive while one request waits. A smaller gap is best read through.
    pub fn bytes_worth_a_request(&self) -> u64 {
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
