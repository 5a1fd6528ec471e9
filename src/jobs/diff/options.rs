use super::distance::Tolerance;
use super::report::Finding;
use crate::jobs::Filter;

/// How to compare. By default, all tensors are compared exactly.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(super) filter: Filter,
    pub(super) tolerance: Tolerance,
    pub(super) sort: Option<Metric>,
    pub(super) graph: Option<bool>,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the tensors, in both models.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// As in NumPy, `a` agrees with `b` if `|a - b| <= absolute + relative * |b|`. Both must be
    /// finite and not negative. With either, another dtype is no difference in itself.
    pub fn tolerance(self, absolute: f64, relative: f64) -> Self {
        Self { tolerance: Tolerance { absolute, relative }, ..self }
    }

    /// Whether the graphs, and a SavedModel's assets, count towards the verdict. By default they do
    /// if both models are of one format that has a graph, and there is no filter.
    ///
    /// Graphs that do not count are compared only when the tensors are equal.
    pub fn graph(self, graph: impl Into<Option<bool>>) -> Self {
        Self { graph: graph.into(), ..self }
    }

    /// Gives the pairs that are furthest apart first, where the default is the first model's order.
    pub fn sort(self, sort: Option<Metric>) -> Self {
        Self { sort, ..self }
    }
}

/// A figure of a [`Finding`] to sort by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The relative L2 error, the highest first.
    RelativeL2,
    /// The cosine similarity, the lowest first.
    Cosine,
    /// The largest absolute difference, the highest first.
    MaxAbsolute,
}

impl Metric {
    /// Sorts the worst first. A figure that is NaN is the worst, and what has none comes last.
    pub(super) fn sort(self, findings: &mut [Finding<'_>]) {
        findings.sort_by_cached_key(|finding| {
            let badness = match self {
                Self::RelativeL2 => finding.rel_l2_error,
                Self::Cosine => finding.cosine.map(|cosine| -cosine),
                Self::MaxAbsolute => finding.max_abs_error,
            };
            let rank = super::sketch::rank(badness.unwrap_or(f64::NAN));
            let rank = finding.max_abs_index.is_some().then_some(rank);
            std::cmp::Reverse((finding.differing.is_some(), rank))
        });
    }
}
