//! What a model's tensors add up to.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{DType, Error, Selection};

/// Sums over all tensors, and over those of some kinds.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Sizes {
    /// For each dtype.
    pub dtypes: BTreeMap<DType, Totals>,
    /// For all.
    pub total: Totals,
    /// For optimizer state.
    pub optimizer: Totals,
    /// For those whose values can be borrowed from the file.
    pub zero_copy: Totals,
    /// For those that are also a plain slice once the file is mapped.
    pub aligned: Totals,
    /// For partitioned variables whose slices leave gaps.
    pub partial: Totals,
    /// The elements that those slices hold.
    pub coverage: u64,
    /// For those that cannot be read.
    pub unreadable: Totals,
}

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

impl Sizes {
    pub(super) fn of<'m>(
        items: impl Iterator<Item = Selection<'m>>,
        mut unreadable: impl FnMut(&Error),
    ) -> Self {
        let mut sizes = Self::default();
        for item in items {
            let dtype = item.dtype();
            let alignment =
                dtype.size().unwrap_or(1) as u64 / if dtype.is_complex() { 2 } else { 1 };
            let layout = item.layout().inspect_err(&mut unreadable).ok();
            let in_place = layout.filter(|it| item.is_as_stored() && it.storage().is_zero_copy());
            let aligned =
                in_place.filter(|it| it.stored_bytes() == 0 || it.offset() % alignment == 0);
            let coverage = layout.and_then(|layout| layout.coverage());
            sizes.coverage = sizes.coverage.saturating_add(coverage.unwrap_or(0));
            let sums = [
                (sizes.dtypes.entry(dtype).or_default(), true),
                (&mut sizes.total, true),
                (&mut sizes.optimizer, item.entry().is_optimizer_state()),
                (&mut sizes.zero_copy, in_place.is_some()),
                (&mut sizes.aligned, aligned.is_some()),
                (&mut sizes.partial, coverage.is_some()),
                (&mut sizes.unreadable, layout.is_none()),
            ];
            sums.into_iter().filter(|&(_, counts)| counts).for_each(|(sum, _)| sum.add(&item));
        }
        sizes
    }
}
