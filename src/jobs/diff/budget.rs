//! Bounds the search for partners and for orders of axes. Work is counted in bytes of values.

use crate::base::error::error;
use crate::base::limits::exceeded;
use crate::{Limit, Result, Selection, Storage};

/// What it costs to start reading any tensor.
const OVERHEAD: u64 = 1 << 10;
/// A stream reads ahead about this far.
const READ_AHEAD: u64 = 64 << 10;
/// Pairing reads what a file stores up to this often before the work limit counts.
const FREE_PASSES: u64 = 4;
/// Attempts that fail may together cost this many passes over the tensors, and [`LEAST_WASTE`].
/// That keeps the search linear, however high the work limit is.
const WASTED_PASSES: u64 = 64;
const LEAST_WASTE: u64 = 256 << 20;

/// What it costs to read some of a tensor.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    start: u64,
    per_element: u64,
    stored: u64,
}

impl Cost {
    pub fn new(item: &Selection<'_>) -> Result<Self> {
        let layout = item.layout()?;
        let stored = layout.stored_bytes();
        let to_reach_an_element = match layout.storage() {
            Storage::Contiguous | Storage::BigEndian => stored.min(READ_AHEAD),
            Storage::Partitioned => {
                let slices = item.entry().ranges()?;
                let can_seek = slices.iter().all(|slice| slice.bits_per_element().is_some());
                let reading = if can_seek { stored.min(READ_AHEAD) } else { stored };
                reading.saturating_add(slices.len() as u64 * OVERHEAD)
            }
            // Varints, strings and sparse indices have to be gone through.
            _ => stored,
        };
        let start = OVERHEAD.saturating_add(to_reach_an_element);
        Ok(Self { start, per_element: item.dtype().size().unwrap_or(1) as u64, stored })
    }

    /// Two tensors that are read side by side. As with the work limit, each model counts alone.
    pub fn beside(self, other: Self) -> Self {
        Self {
            start: self.start.max(other.start),
            per_element: self.per_element.max(other.per_element),
            stored: self.stored.max(other.stored),
        }
    }

    pub fn of(self, elements: u64) -> u64 {
        self.start.saturating_add(elements.saturating_mul(self.per_element))
    }
}

/// The work that the search has done, and may do.
pub(super) struct Budget {
    work_limit: u64,
    pub spent: u64,
    most_spent: u64,
    wasted: u64,
    most_wasted: u64,
}

impl Budget {
    pub fn new(work_limit: u64) -> Self {
        Self { work_limit, spent: 0, most_spent: work_limit, wasted: 0, most_wasted: LEAST_WASTE }
    }

    /// Makes room for one more tensor that needs a partner.
    pub fn admit(&mut self, cost: Cost, elements: u64) {
        let free = cost.start.saturating_add(cost.stored).saturating_mul(FREE_PASSES);
        self.most_spent = self.most_spent.saturating_add(free);
        let waste = cost.of(elements).saturating_mul(WASTED_PASSES);
        self.most_wasted = self.most_wasted.saturating_add(waste);
    }

    /// Refuses `bytes` more if they would pass the work limit.
    pub fn check(&self, bytes: u64) -> Result<()> {
        match self.spent.saturating_add(bytes) <= self.most_spent {
            true => Ok(()),
            false => Err(exceeded(Limit::Work, self.work_limit, "pairing it")),
        }
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.check(bytes).map(|()| self.record(bytes))
    }

    /// Runs an attempt. If it finds nothing, what it spent was wasted.
    pub fn attempt<T>(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        if self.wasted > self.most_wasted {
            let what = "too many tensors or orders of axes nearly fit";
            return Err(error!(Ambiguous, "{what}; lower the tolerance, or filter"));
        }
        let (spent, wasted) = (self.spent, self.wasted);
        let found = attempt(self);
        if !matches!(found, Ok(Some(_))) {
            self.wasted = wasted.saturating_add(self.spent - spent);
        }
        found
    }

    /// Spends `bytes` on something that finds no partner by itself.
    pub fn waste(&mut self, bytes: u64) -> Result<()> {
        self.attempt(|budget| budget.spend(bytes).map(|()| None::<()>)).map(drop)
    }

    /// Counts as wasted all that was spent since [`Self::spent`] was `before`.
    pub fn write_off(&mut self, before: u64) {
        self.wasted = self.wasted.saturating_add(self.spent - before);
    }

    /// Counts work that is already done.
    pub fn record(&mut self, bytes: u64) {
        self.spent = self.spent.saturating_add(bytes);
    }
}
