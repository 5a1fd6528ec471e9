use serde::Serialize;

use crate::Selection;

/// Sums over items. They stop at `u64::MAX`, which a few fills can reach.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The number of items.
    pub tensors: u64,
    /// The sum of [`Selection::len`].
    pub elements: u64,
    /// The sum of [`Selection::bytes`].
    pub bytes: u64,
}

impl Totals {
    /// Counts one more.
    pub fn add(&mut self, item: &Selection<'_>) {
        self.tensors += 1;
        self.elements = self.elements.saturating_add(item.len());
        self.bytes = self.bytes.saturating_add(item.bytes());
    }
}

impl<'m> FromIterator<Selection<'m>> for Totals {
    fn from_iter<I: IntoIterator<Item = Selection<'m>>>(items: I) -> Self {
        let mut totals = Self::default();
        items.into_iter().for_each(|item| totals.add(&item));
        totals
    }
}
