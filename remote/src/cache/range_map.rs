//! Ranges of objects that do not overlap, each with a value.

use std::collections::BTreeMap;
use std::ops::Range;

/// The id of an object, and an offset in it.
pub type Address = (usize, u64);

/// Maps the start of each range to its end and its value.
pub struct RangeMap<T>(pub BTreeMap<Address, (u64, T)>);

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> RangeMap<T> {
    /// The range that holds `address`, and its value.
    pub fn at(&self, address: Address) -> Option<(Range<u64>, &T)> {
        let (&(_, start), (end, value)) = self.0.range((address.0, 0)..=address).next_back()?;
        (address.1 < *end).then_some((start..*end, value))
    }

    pub fn at_mut(&mut self, address: Address) -> Option<(Range<u64>, &mut T)> {
        let (range, _) = self.at(address)?;
        self.0.get_mut(&(address.0, range.start)).map(|(_, value)| (range, value))
    }

    /// Where the object's next range starts, or else `u64::MAX`.
    pub fn next_start(&self, address: Address) -> u64 {
        let next = self.0.range(address..=(address.0, u64::MAX)).next();
        next.map_or(u64::MAX, |(&(_, start), _)| start)
    }
}
