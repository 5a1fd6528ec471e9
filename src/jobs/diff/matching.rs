//! The tensors that no name has paired, and the partners that their values give them.

use std::collections::HashMap;

use super::arrange::Agreement;
use super::finding::{Finding, Status};
use crate::{Error, Selection};

pub(super) struct Matching<'m> {
    pub a: Vec<Selection<'m>>,
    pub b: Vec<Selection<'m>>,
    /// For each of `a`, a position in `b`.
    pub partners: Vec<Option<(usize, Agreement)>>,
    /// For each of `b`, a position in `a`.
    pub owners: Vec<Option<usize>>,
    /// Why the search among the tensors with so many elements was given up.
    pub stopped: HashMap<u64, Error>,
}

impl<'m> Matching<'m> {
    pub fn new([a, b]: [Vec<Selection<'m>>; 2]) -> Self {
        let partners = a.iter().map(|_| None).collect();
        Self { partners, owners: vec![None; b.len()], a, b, stopped: HashMap::new() }
    }

    /// The positions in `a` that have no partner.
    pub fn free_a(&self) -> impl Iterator<Item = usize> {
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
