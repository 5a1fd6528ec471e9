//! Pairs by their values the tensors that no name has paired.

use std::collections::HashSet;

use super::budget::{Budget, Cost};
use super::distance::Tolerance;
use super::fingerprint::Fingerprint;
use super::matching::Matching;
use super::sketch::Sketch;
use super::{close, equal};
use crate::jobs::pass;
use crate::{Progress, Selection};

/// Reads every tensor through. One that cannot be read goes to `fail`, with its side.
pub(super) fn pair<'m, E>(
    items: [Vec<Selection<'m>>; 2],
    tolerance: Tolerance,
    budget: &mut Budget,
    progress: &dyn Progress,
    mut fail: impl FnMut(usize, &Selection<'m>, crate::Error) -> Result<(), E>,
) -> Result<Matching<'m>, E> {
    let mut sound = items.each_ref().map(|items| Vec::with_capacity(items.len()));
    let mut prints = items.each_ref().map(|items| Vec::with_capacity(items.len()));
    for (side, items) in items.into_iter().enumerate() {
        let read = |item: &Selection<'m>| Ok((Cost::new(item)?, Fingerprint::new(item)?));
        pass::run(progress, "pairing", items.into_iter(), Selection::bytes, read, |item, read| {
            match read {
                Ok((cost, print)) => {
                    budget.admit(cost, item.len());
                    sound[side].push(item);
                    prints[side].push(print);
                    Ok(())
                }
                Err(error) => fail(side, &item, error),
            }
        })?;
    }

    let mut matching = Matching::new(sound);
    equal::pair(&mut matching, prints, budget);
    if !tolerance.is_exact() {
        let sketches = sketch(&mut matching, budget, progress);
        close::Search { matching: &mut matching, sketches, tolerance, budget }.run();
    }
    Ok(matching)
}

/// Sketches each free tensor of floats for which the other model has one with as many elements.
fn sketch(
    matching: &mut Matching<'_>,
    budget: &mut Budget,
    progress: &dyn Progress,
) -> [Vec<Option<Sketch>>; 2] {
    let items = [matching.a.clone(), matching.b.clone()];
    let mut free: [Vec<_>; 2] = [matching.free_a().collect(), matching.free_b().collect()];
    let lens = [0, 1].map(|side| {
        free[side].retain(|&at| items[side][at].dtype().is_float());
        HashSet::<u64>::from_iter(free[side].iter().map(|&at| items[side][at].len()))
    });
    [0, 1].map(|side| {
        let items = &items[side];
        let mut afford = |item: &Selection<'_>| budget.spend(Cost::new(item)?.of(item.len()));
        free[side].retain(|&at| {
            lens[1 - side].contains(&items[at].len())
                && afford(&items[at]).map_err(|why| matching.stop(&items[at], why)).is_ok()
        });
        let mut sketches: Vec<_> = items.iter().map(|_| None).collect();
        let (bytes, read) =
            (|&at: &usize| items[at].bytes(), |&at: &usize| Sketch::new(&items[at]));
        let keep = |at: usize, sketch: crate::Result<Sketch>| {
            sketches[at] = sketch.map_err(|error| matching.stop(&items[at], error)).ok();
            Ok::<(), std::convert::Infallible>(())
        };
        let Ok(()) = pass::run(progress, "pairing", free[side].iter().copied(), bytes, read, keep);
        sketches
    })
}
