//! Works through tensors on all cores, and hands the results over in order.

use std::num::NonZero;
use std::{env, thread};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::base::progress;
use crate::{Model, Pass, Progress, Selection};

/// The most results held at once.
const BATCH: usize = 4096;
/// What an item costs apart from its values, in bytes of values.
const OVERHEAD: u64 = 1 << 10;
/// Less work than this is done before threads would have started.
const WORTH_THREADS: u64 = 1 << 20;
/// More threads would only wait for memory, while their stacks and buffers filled a small heap.
const MOST_THREADS: usize = 16;

/// Begins a pass over tensors of `model`, with [`Model::check_work`] and [`Model::will_read`].
/// Damaged tensors count as no work, since reading them fails at once.
pub(crate) fn begin<'m>(
    model: &'m Model,
    items: impl Iterator<Item: Into<Selection<'m>>> + Clone,
    pass: Pass,
) -> crate::Result<()> {
    let items = items.map(Into::into);
    let is_sound = |item: &Selection<'m>| pass == Pass::Stored || item.entry().layout().is_ok();
    model.check_work(items.clone().filter(is_sound), pass)?;
    model.will_read(items.map(|item| item.entry()));
    Ok(())
}

/// Calls `work` on each item, and then `emit` with its result, until `emit` fails.
///
/// `bytes` estimates an item's work. If threads cannot start, the calling one does it all. Once
/// `progress` is cancelled it returns early, so the caller must ask that too.
pub(crate) fn run<T: Sync, R: Send, E>(
    progress: &dyn Progress,
    activity: &'static str,
    mut items: impl Iterator<Item = T> + Clone,
    bytes: impl Fn(&T) -> u64 + Sync,
    work: impl Fn(&T) -> R + Sync,
    mut emit: impl FnMut(T, R) -> Result<(), E>,
) -> Result<(), E> {
    let (count, total) = items.clone().fold((0, 0), |(count, total): (u64, u64), item| {
        (count + 1, total.saturating_add(bytes(&item)))
    });
    let is_worth_threads = count > 1 && total.saturating_add(count * OVERHEAD) >= WORTH_THREADS;
    let pool = || ThreadPoolBuilder::new().num_threads(count.min(threads() as u64) as usize);
    let pool = is_worth_threads.then(|| pool().build().ok()).flatten();
    let step = |item: &T| {
        (!progress.is_cancelled()).then(|| {
            let result = work(item);
            progress.advance(bytes(item));
            result
        })
    };
    progress::during(progress, activity, total, || {
        loop {
            let batch: Vec<T> = items.by_ref().take(BATCH).collect();
            let results: Option<Vec<R>> = match &pool {
                _ if batch.is_empty() => return Ok(()),
                // Sizes differ widely, so any single item may be worth stealing.
                Some(pool) => {
                    let batch = batch.par_iter().with_max_len(1);
                    pool.install(|| batch.map(step).collect())
                }
                None => batch.iter().map(step).collect(),
            };
            let Some(results) = results else { return Ok(()) };
            let (mut results, mut emitted) = (batch.into_iter().zip(results), Ok(()));
            progress.pause(&mut || emitted = results.try_for_each(|(item, it)| emit(item, it)));
            emitted?;
        }
    })
}

pub(crate) fn threads() -> usize {
    let asked = env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse().ok());
    asked.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get).min(MOST_THREADS)
}

#[test]
fn results_arrive_in_order_across_batches() {
    let mut seen = Vec::new();
    let emit = |item, square| {
        seen.push((item, square));
        Ok::<(), ()>(())
    };
    run(&(), "squaring", 0..10_000_u64, |_| 0, |item| item * item, emit).unwrap();
    assert!(seen.into_iter().eq((0..10_000).map(|item| (item, item * item))));
}
