//! Works through tensors on all cores, and hands the results over in order.

use rayon::prelude::*;

use crate::{error::Result, terminal};

/// The most results held at once.
const BATCH: usize = 4096;
/// What an item costs apart from its values, in bytes of values.
const OVERHEAD: u64 = 1 << 10;
/// Less work than this is done before threads would have started.
const WORTH_THREADS: u64 = 1 << 20;

/// Calls `work` on each item, and then `emit` with its result. `bytes` estimates an item's work.
pub fn run<T: Copy + Sync, R: Send>(
    verb: &'static str,
    mut items: impl Iterator<Item = T> + Clone,
    bytes: impl Fn(T) -> u64 + Sync,
    work: impl Fn(T) -> R + Sync,
    mut emit: impl FnMut(T, R) -> Result<()>,
) -> Result<()> {
    let (count, total) = items.clone().fold((0, 0), |(count, total): (u64, u64), item| {
        (count + 1, total.saturating_add(bytes(item)))
    });
    let in_parallel = count > 1 && total.saturating_add(count * OVERHEAD) >= WORTH_THREADS;
    let progress = terminal::progress(verb, total);
    let is_shown = !progress.is_hidden();
    let step = |&item: &T| {
        let result = work(item);
        if is_shown {
            progress.inc(bytes(item));
        }
        result
    };
    loop {
        let batch: Vec<T> = items.by_ref().take(BATCH).collect();
        let results: Vec<R> = match in_parallel {
            _ if batch.is_empty() => return Ok(()),
            // Sizes differ widely, so any single item may be worth stealing.
            true => batch.par_iter().with_max_len(1).map(step).collect(),
            false => batch.iter().map(step).collect(),
        };
        let mut results = batch.into_iter().zip(results);
        progress.suspend(|| results.try_for_each(|(item, result)| emit(item, result)))?;
    }
}

#[test]
fn results_arrive_in_order_across_batches() {
    let mut seen = Vec::new();
    let emit = |item, square| {
        seen.push((item, square));
        Ok(())
    };
    run("squaring", 0..10_000_u64, |_| 0, |item| item * item, emit).unwrap();
    assert!(seen.into_iter().eq((0..10_000).map(|item| (item, item * item))));
}
