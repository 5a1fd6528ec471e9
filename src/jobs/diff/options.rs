use super::distance::Tolerance;
use super::finding::Finding;
use crate::Limits;
use crate::jobs::Filter;

/// How to compare. By default, all tensors are compared exactly.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(super) filter: Filter,
    pub(super) tolerance: Tolerance,
    pub(super) limits: Limits,
    pub(super) sort: Option<Metric>,
    pub(super) graph: bool,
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

    /// [`Limit::Work`](crate::Limit::Work) bounds the search for partners.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether the graphs count towards the verdict. If not, they are compared only when the
    /// tensors are equal.
    pub fn graph(self, graph: bool) -> Self {
        Self { graph, ..self }
    }

    /// Gives the pairs that are furthest apart first, where the default is the first model's order.
    pub fn sort(self, sort: Option<Metric>) -> Self {
        Self { sort, ..self }
    }
}

/// A figure of a [`Distance`](super::Distance) to sort by.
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
            std::cmp::Reverse(finding.distance.map(|distance| {
                let badness = match self {
                    Self::RelativeL2 => distance.relative_l2,
                    Self::Cosine => -distance.cosine,
                    Self::MaxAbsolute => distance.max_absolute,
                };
                (super::sketch::rank(badness), distance.largest_at.is_some())
            }))
        });
    }
}
