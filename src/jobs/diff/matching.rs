//! Pairs by their values the tensors that no name has paired.

use std::collections::{HashMap, HashSet};

use super::arrange::Agreement;
use super::budget::{Budget, Cost};
use super::distance::Tolerance;
use super::fingerprint::Fingerprint;
use super::report::{Finding, Status};
use super::sketch::Sketch;
use super::{close, equal};
use crate::jobs::pass;
use crate::{Error, Progress, Selection};

/// The tensors of each model that no name has paired, and the partners found so far.
pub(super) struct Matching<'m> {
    pub a: Vec<Selection<'m>>,
    pub b: Vec<Selection<'m>>,
    /// For each of `a`, a position in `b`.
    partners: Vec<Option<(usize, Agreement)>>,
    /// For each of `b`, a position in `a`.
    pub owners: Vec<Option<usize>>,
    /// Why the search among the tensors with so many elements was given up.
    stopped: HashMap<u64, Error>,
}

impl<'m> Matching<'m> {
    /// The positions in `a` that have no partner.
    fn free_a(&self) -> impl Iterator<Item = usize> {
        (0..self.a.len()).filter(|&at| self.partners[at].is_none())
    }

    pub fn free_b(&self) -> impl Iterator<Item = usize> {
        (0..self.b.len()).filter(|&at| self.owners[at].is_none())
    }

    /// Whether this one of `a` has no partner, and could still get one.
    pub fn is_searching(&self, a: usize) -> bool {
        self.partners[a].is_none() && !self.stopped.contains_key(&self.a[a].len())
    }

    /// Pairs two tensors, and returns the partner that `a` had.
    pub fn join(&mut self, a: usize, b: usize, agreement: Agreement) -> Option<usize> {
        self.owners[b] = Some(a);
        self.partners[a].replace((b, agreement)).map(|(former, _)| former)
    }

    pub fn stop(&mut self, item: &Selection<'_>, error: Error) {
        self.stopped.entry(item.len()).or_insert(error);
    }

    pub fn pairs(&self) -> impl Iterator<Item = Finding<'m>> {
        self.a.iter().zip(&self.partners).filter_map(|(a, partner)| {
            partner.as_ref().map(|(b, how)| Finding::agreeing([a, &self.b[*b]], how, true))
        })
    }

    pub fn unpaired(&self) -> impl Iterator<Item = Finding<'m>> {
        let removed = self.free_a().map(|at| (Status::Removed, 0, &self.a[at]));
        let added = self.free_b().map(|at| (Status::Added, 1, &self.b[at]));
        removed.chain(added).map(|(status, side, item)| match self.stopped.get(&item.len()) {
            Some(error) => Finding::alone(Status::Undecided, side, item).with(error.clone()),
            None => Finding::alone(status, side, item),
        })
    }
}

/// Reads every tensor through. One that cannot be read goes to `fail`, with its side.
pub(super) fn pair<'m, E>(
    items: [Vec<Selection<'m>>; 2],
    tolerance: Tolerance,
    budget: &mut Budget,
    progress: &dyn Progress,
    mut fail: impl FnMut(usize, &Selection<'m>, Error) -> Result<(), E>,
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

    let [a, b] = sound;
    let (partners, owners) = (a.iter().map(|_| None).collect(), vec![None; b.len()]);
    let mut matching = Matching { a, b, partners, owners, stopped: HashMap::new() };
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
