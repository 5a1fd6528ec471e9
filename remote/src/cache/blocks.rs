//! Ranges of objects that do not overlap, each with a value.

use std::collections::BTreeMap;
use std::ops::Range;

/// The number of an object, and an offset in it.
pub type Place = (usize, u64);

/// By where each starts, with where it ends.
pub struct Blocks<T>(pub BTreeMap<Place, (u64, T)>);

impl<T> Default for Blocks<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Blocks<T> {
    /// The block that holds `place`.
    pub fn at(&self, place: Place) -> Option<Range<u64>> {
        let (&(_, start), &(end, _)) = self.0.range((place.0, 0)..=place).next_back()?;
        (place.1 < end).then_some(start..end)
    }

    /// Where the first block after `place` starts, or else the greatest offset.
    pub fn next_start(&self, place: Place) -> u64 {
        self.0.range(place..=(place.0, u64::MAX)).next().map_or(u64::MAX, |(&(_, start), _)| start)
    }
}
