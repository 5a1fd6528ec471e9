//! The ranges that are going to be read and have not been requested yet, in the order of reading.

use std::collections::BTreeMap;
use std::ops::Range;

use super::range_map::{Address, RangeMap};

/// A position in a batch: a list of ranges that are read one after another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    /// Whether the cache only expects the batch to be read, and the library has not announced it.
    pub is_speculative: bool,
    pub batch: u64,
    pub position: u64,
}

#[derive(Default)]
pub struct Plan {
    pub ranges: RangeMap<Step>,
    order: BTreeMap<Step, Address>,
    batches: u64,
}

impl Plan {
    pub fn new_batch(&mut self, is_speculative: bool) -> Step {
        /// Ranges that are announced and never read must not pile up.
        const MOST_RANGES: usize = 1 << 20;
        if self.order.len() > MOST_RANGES {
            (self.ranges, self.order) = Default::default();
        }
        self.batches += 1;
        Step { is_speculative, batch: self.batches, position: 0 }
    }

    pub fn add(&mut self, object: usize, range: Range<u64>, step: Step) {
        self.ranges.0.insert((object, range.start), (range.end, step));
        self.order.insert(step, (object, range.start));
    }

    /// Takes out the range that starts at `address`, and gives its end and its step.
    pub fn take(&mut self, address: Address) -> Option<(u64, Step)> {
        self.ranges.0.remove(&address).inspect(|(_, step)| _ = self.order.remove(step))
    }

    /// Where the next range of the same batch starts.
    pub fn after(&self, step: Step) -> Option<Address> {
        self.order.range(step..).next().filter(|(next, _)| next.batch == step.batch).map(|it| *it.1)
    }

    pub fn cancel_speculation(&mut self, object: usize) {
        let speculative = self.order.range(Step { is_speculative: true, batch: 0, position: 0 }..);
        let addresses: Vec<_> =
            speculative.map(|(_, &address)| address).filter(|it| it.0 == object).collect();
        addresses.into_iter().for_each(|address| _ = self.take(address));
    }
}
