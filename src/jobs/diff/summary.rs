//! What a comparison says about two models as a whole.

use super::finding::Status;
use super::graph::{Graphs, NotCompared};
use crate::Error;

/// The answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Everything was compared, and nothing differs.
    Equal,
    /// Everything was compared, and something differs.
    Different,
    /// Something could not be compared.
    Incomplete,
}

/// The result of a comparison, apart from its findings.
#[derive(Clone, Debug)]
pub struct Summary {
    /// In the order of [`Status::ALL`].
    counts: [u64; Status::ALL.len()],
    differs: bool,
    pub(super) graphs: Graphs,
    graphs_count: bool,
    object_graph_error: Option<crate::Error>,
}

impl Summary {
    pub(super) fn new(graphs_count: bool, object_graph_error: Option<crate::Error>) -> Self {
        let graphs = Graphs::NotCompared(NotCompared::Skipped);
        Self {
            counts: Default::default(),
            differs: false,
            graphs,
            graphs_count,
            object_graph_error,
        }
    }

    pub(super) fn add(&mut self, status: Status, is_difference: bool) {
        self.counts[status as usize] += 1;
        self.differs |= is_difference;
    }

    /// How many findings have this status.
    pub fn count(&self, status: Status) -> u64 {
        self.counts[status as usize]
    }

    /// Every status, with its count.
    pub fn counts(&self) -> impl Iterator<Item = (Status, u64)> + use<> {
        Status::ALL.into_iter().zip(self.counts)
    }

    /// Whether the graphs are the same.
    pub fn graphs(&self) -> &Graphs {
        &self.graphs
    }

    /// Why a checkpoint's object graph cannot be read, if it cannot. Human names, and so what the
    /// filters choose, are then unknown, and the comparison is incomplete.
    pub fn object_graph_error(&self) -> Option<Error> {
        self.object_graph_error.clone()
    }

    /// Whether the models are equal. Their graphs count only [if asked](super::Options::graph).
    pub fn verdict(&self) -> Verdict {
        let unanswered = self.count(Status::Unreadable) + self.count(Status::Undecided);
        if unanswered > 0 || self.object_graph_error.is_some() {
            return Verdict::Incomplete;
        }
        match self.graphs {
            Graphs::NotCompared(_) if self.graphs_count => Verdict::Incomplete,
            Graphs::Different(_) if self.graphs_count => Verdict::Different,
            Graphs::Same | Graphs::Different(_) | Graphs::NotCompared(_) => match self.differs {
                true => Verdict::Different,
                false => Verdict::Equal,
            },
        }
    }
}
