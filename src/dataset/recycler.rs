use std::sync::{Arc, Mutex, Weak};

use crate::format::tf::BatchValues;

/// As many batches as can be under way at once, with the default threads.
const MOST: usize = 12;

/// For each column, the values of old batches.
pub(super) type Spares = [Mutex<Vec<BatchValues>>];

/// Takes back the memory of batches that have been used, for later ones. Faulting in new memory can
/// cost more than parsing into it. See [`Batches::recycler`](super::Batches::recycler).
#[derive(Clone, Debug)]
pub struct Recycler(pub(super) Weak<Spares>);

impl Recycler {
    /// Gives back the values of the column at this position. It never waits, so it is safe after a
    /// `fork` too.
    pub fn give(&self, column: usize, values: BatchValues) {
        if let Some(spares) = self.0.upgrade()
            && let Some(Ok(mut own)) = spares.get(column).map(Mutex::try_lock)
            && own.len() < MOST
        {
            own.push(values);
        }
    }
}

pub(super) fn spares(columns: usize) -> Arc<Spares> {
    (0..columns).map(|_| Mutex::default()).collect()
}

/// The values that came back last, which are the likeliest to be in the cache.
pub(super) fn take(spares: &Spares, column: usize) -> Option<BatchValues> {
    spares.get(column)?.lock().ok()?.pop()
}
