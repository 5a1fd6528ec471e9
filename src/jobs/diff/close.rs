//! Pairs floats that agree within a tolerance.
//!
//! No hash finds those. Each tensor first tries the few whose [sketches](Sketch) are nearest, which
//! nearly always succeeds if it has a partner. If not, it tries all that the sketches do not rule
//! out, so that a tensor left over has no partner.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::arrange::{Agreement, Attempt, Pair};
use super::axes;
use super::budget::Budget;
use super::distance::Tolerance;
use super::matching::Matching;
use super::sketch::{Sketch, rank, reach};
use crate::Result;

/// How many tensors on each side of a projection are tried first.
const NEIGHBOURS: usize = 2;
/// What it costs to compare two sketches, in bytes of values.
const SKETCH_COST: u64 = 16;

/// The number of elements, the [`rank`] of a number from the sketch, and the position in `b`.
type Key = (u64, i64, usize);

pub(super) struct Search<'s, 'm> {
    pub matching: &'s mut Matching<'m>,
    /// For each tensor of `matching` that takes part.
    pub sketches: [Vec<Option<Sketch>>; 2],
    pub tolerance: Tolerance,
    pub budget: &'s mut Budget,
}

impl Search<'_, '_> {
    pub fn run(mut self) {
        // First in row-major order, and then transposed.
        for layout in 0..2 {
            let mut waiting = self.free_b_by(|sketch| sketch.projections[layout]).collect();
            self.for_each_searching(|search, a| search.try_nearest(a, layout, &mut waiting));
        }

        let keys = (0..self.matching.b.len()).filter_map(|b| self.key(b, |sketch| sketch.ends[0]));
        let mut by_first: Vec<Key> = keys.collect();
        by_first.sort_unstable();
        let mut free: BTreeSet<Key> = self.free_b_by(|_| 0.0).collect();
        let mut reached = HashMap::new();
        self.for_each_searching(|search, a| {
            let len = search.matching.a[a].len();
            if free.range((len, 0, 0)..=(len, 0, usize::MAX)).next().is_some()
                && let Some(b) = search.try_all(a, &by_first, &mut reached)?
            {
                free.remove(&(len, 0, b));
                // After a failed search `reached` holds only dead ends, and is kept. Now it is stale.
                reached = HashMap::new();
            }
            Ok(())
        });
    }

    fn key(&self, b: usize, number: impl Fn(&Sketch) -> f64) -> Option<Key> {
        Some((self.matching.b[b].len(), rank(number(self.sketches[1][b].as_ref()?)), b))
    }

    fn free_b_by(&self, number: impl Fn(&Sketch) -> f64) -> impl Iterator<Item = Key> {
        self.matching.free_b().filter_map(move |b| self.key(b, &number))
    }

    fn for_each_searching(&mut self, mut search: impl FnMut(&mut Self, usize) -> Result<()>) {
        for a in 0..self.matching.a.len() {
            if self.sketches[0][a].is_some()
                && self.matching.is_searching(a)
                && let Err(error) = search(self, a)
            {
                self.matching.stop(&self.matching.a[a].clone(), error);
            }
        }
    }

    fn sketch(&self, side: usize, at: usize) -> &Sketch {
        self.sketches[side][at].as_ref().expect("only tensors with a sketch take part")
    }

    fn gaps(&self, a: usize, b: usize) -> [Option<f64>; 2] {
        self.sketch(0, a).gaps(self.sketch(1, b), self.matching.a[a].len(), self.tolerance)
    }

    fn compare(&mut self, a: usize, b: usize) -> Attempt {
        let [in_order, transposed] = self.gaps(a, b).map(|gap| gap.is_some());
        let (a, b) = (&self.matching.a[a], &self.matching.b[b]);
        self.budget.attempt(|budget| {
            let pair = Pair::new(a, b, self.tolerance, budget)?;
            match if in_order { pair.in_order(budget)? } else { None } {
                None if transposed => {
                    let [from, to] = [a, b].map(|item| axes::labels(item.shape(), &[]));
                    pair.transposed([&from, &to], budget)
                }
                found => Ok(found),
            }
        })
    }

    fn try_nearest(&mut self, a: usize, layout: usize, waiting: &mut BTreeSet<Key>) -> Result<()> {
        let len = self.matching.a[a].len();
        let own = (len, rank(self.sketch(0, a).projections[layout]), 0);
        let above = waiting.range(own..=(len, i64::MAX, usize::MAX)).take(NEIGHBOURS);
        let below = waiting.range((len, i64::MIN, 0)..own).rev().take(NEIGHBOURS);
        let with_gap = |&key: &Key| Some((self.gaps(a, key.2)[layout]?, key));
        let mut nearest: Vec<_> = above.chain(below).filter_map(with_gap).collect();
        nearest.sort_by(|x, y| x.0.total_cmp(&y.0));
        for (_, key @ (.., b)) in nearest {
            if let Some(agreement) = self.compare(a, b)? {
                waiting.remove(&key);
                self.matching.join(a, b, agreement);
                break;
            }
        }
        Ok(())
    }

    /// Finds `start` a partner, even one whose owner then has to take another: a breadth-first
    /// search for an augmenting path. Returns the one of `b` that is no longer free.
    ///
    /// `reached` says, for some of `b`, which of `a` would take it and how they agree.
    fn try_all(
        &mut self,
        start: usize,
        by_first: &[Key],
        reached: &mut HashMap<usize, (usize, Agreement)>,
    ) -> Result<Option<usize>> {
        let mut queue = VecDeque::from([start]);
        while let Some(a) = queue.pop_front() {
            for b in self.candidates(a, by_first, |b| !reached.contains_key(&b))? {
                let before = self.budget.spent;
                let Some(agreement) = self.compare(a, b)? else { continue };
                reached.insert(b, (a, agreement));
                if let Some(owner) = self.matching.owners[b] {
                    self.budget.write_off(before);
                    queue.push_back(owner);
                    continue;
                }
                let mut next = Some(b);
                while let Some((b, (a, agreement))) = next.and_then(|b| reached.remove_entry(&b)) {
                    next = self.matching.join(a, b, agreement);
                }
                return Ok(Some(b));
            }
        }
        Ok(None)
    }

    /// All of `b` that could agree with `a`: the free ones first, and then the nearest.
    fn candidates(
        &mut self,
        a: usize,
        by_first: &[Key],
        is_new: impl Fn(usize) -> bool,
    ) -> Result<Vec<usize>> {
        let (len, first) = (self.matching.a[a].len(), self.sketch(0, a).ends[0]);
        let reach = if first.is_finite() { reach(self.tolerance, 1, first.abs()) } else { 0.0 };
        let start = by_first.partition_point(|&key| key < (len, rank(first - reach), 0));
        let end = by_first.partition_point(|&key| key <= (len, rank(first + reach), usize::MAX));
        self.budget.waste(SKETCH_COST * (end - start) as u64)?;

        let with_gap = |&(.., b): &Key| {
            let gap = self.gaps(a, b).into_iter().flatten().map(rank).min()?;
            is_new(b).then(|| (self.matching.owners[b].is_some(), gap, b))
        };
        let mut candidates: Vec<_> = by_first[start..end].iter().filter_map(with_gap).collect();
        candidates.sort_unstable();
        Ok(candidates.into_iter().map(|(.., b)| b).collect())
    }
}
