//! The ranges that are going to be read and have not been requested yet, in the order of reading.

use std::collections::BTreeMap;
use std::ops::Range;

use super::range_map::RangeMap;

#[derive(Default)]
pub struct Plan {
    /// The turn of each range.
    pub ranges: RangeMap<u64>,
    /// By turn, the id of an object and a range of it.
    order: BTreeMap<u64, (usize, Range<u64>)>,
    turns: u64,
}

impl Plan {
    /// Keeps ranges that are announced and never read from piling up.
    pub fn forget_if_huge(&mut self) {
        if self.order.len() > 1 << 20 {
            (self.ranges, self.order) = Default::default();
        }
    }

    pub fn push(&mut self, id: usize, range: Range<u64>) {
        self.turns += 1;
        self.ranges.0.insert((id, range.start), (range.end, self.turns));
        self.order.insert(self.turns, (id, range));
    }

    pub fn remove(&mut self, turn: u64) {
        self.order.remove(&turn).map(|(id, range)| self.ranges.0.remove(&(id, range.start)));
    }

    /// The next turn and its range, if that is of the same object.
    pub fn after(&self, turn: u64, id: usize) -> Option<(u64, Range<u64>)> {
        let (&next, (owner, range)) = self.order.range(turn..).next()?;
        (*owner == id).then(|| (next, range.clone()))
    }
}
