//! What a comparison says about each tensor or pair, and about the models as a whole.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Graphs;
use super::arrange::Agreement;
use super::distance::Distance;
use crate::jobs::verify::Problem;
use crate::jobs::{Cause, values};
use crate::{Error, Format, Selection};

/// The answer, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Everything was compared, and nothing differs.
    Equal,
    /// Everything was compared, and something differs.
    Different,
    /// Something could not be compared.
    Incomplete,
}

/// The result of a comparison, apart from its findings.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The format of the first model.
    pub format_a: Format,
    /// The format of the second model.
    pub format_b: Format,
    /// The answer.
    pub verdict: Verdict,
    /// How many findings have each status, even if none has.
    pub summary: BTreeMap<Status, u64>,
    /// Whether the graphs are the same.
    pub graph: Graphs,
    /// Whether that [counts](super::Options::graph) towards the verdict.
    pub graph_counts: bool,
    /// The assets and human names that either model has lost. Without the names it is not known
    /// what a filter should choose, so the comparison is incomplete.
    pub missing: Vec<Problem>,
}

/// What became of a tensor between the first model and the second. It displays as it serializes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Name, scope, dtype and shape are equal, and the values agree.
    Same,
    /// Values differ.
    Changed,
    /// The values agree, in another dtype.
    Retyped,
    /// The shape differs. If `differing` is 0, the values agree in row-major order.
    Reshaped,
    /// The values agree once the axes are permuted.
    Transposed,
    /// The values agree, under another name or in another scope.
    Renamed,
    /// It is only in the first model.
    Removed,
    /// It is only in the second model.
    Added,
    /// It cannot be read.
    Unreadable,
    /// The search for its partner, or for an order of its axes, was stopped.
    Undecided,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What became of one tensor. A figure is `None` if the values were not compared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding<'m> {
    /// The kind of finding.
    pub status: Status,
    /// The tensor in the first model. At least one of `a` and `b` is there.
    pub a: Option<Selection<'m>>,
    /// The tensor in the second model, which is the reference.
    pub b: Option<Selection<'m>>,
    /// `name` or `content`, if it is about two tensors.
    pub paired_by: Option<&'static str>,
    /// If transposed, `b` is `a.transpose(axes)`, but for axes of length 1.
    pub axes: Option<Box<[usize]>>,
    /// How many elements do not agree.
    pub differing: Option<u64>,
    /// The largest `|a - b|`. It is infinite between strings, or from a number to NaN.
    pub max_abs_error: Option<f64>,
    /// The largest `|a - b| / |b|`.
    pub max_rel_error: Option<f64>,
    /// The index in `b` of the first of the largest differences, if there is a difference.
    pub max_abs_index: Option<Vec<u64>>,
    /// For numbers, the norm of `a - b` over that of `b`. Equal NaNs and infinities are left out.
    pub rel_l2_error: Option<f64>,
    /// For numbers, the cosine similarity: 1 for equal tensors, and NaN where there is none.
    pub cosine: Option<f64>,
    /// Why it is unreadable or undecided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Cause>,
}

impl<'m> Finding<'m> {
    pub(super) fn new(
        status: Status,
        [a, b]: [Option<&Selection<'m>>; 2],
        distance: Option<Distance>,
    ) -> Self {
        let pair = a.zip(b);
        let are_namesakes = pair.map(|(a, b)| a.name_bytes() == b.name_bytes());
        let are_numbers = pair.and_then(|(a, b)| a.dtype().size().and(b.dtype().size())).is_some();
        Self {
            status,
            a: a.cloned(),
            b: b.cloned(),
            paired_by: are_namesakes.map(|by_name| if by_name { "name" } else { "content" }),
            axes: None,
            differing: distance.map(|it| it.differing),
            max_abs_error: distance.map(|it| it.max_absolute),
            max_rel_error: distance.map(|it| it.max_relative),
            max_abs_index: distance
                .and_then(|it| Some(values::unravel(it.largest_at?, b?.shape()))),
            rel_l2_error: distance.filter(|_| are_numbers).map(|it| it.relative_l2),
            cosine: distance.filter(|_| are_numbers).map(|it| it.cosine),
            error: None,
        }
    }

    pub(super) fn alone(status: Status, side: usize, item: &Selection<'m>) -> Self {
        Self::new(status, [0, 1].map(|own| (own == side).then_some(item)), None)
    }

    /// For two tensors whose values agree. `is_in_place` if their scopes correspond.
    pub(super) fn agreeing(
        [a, b]: [&Selection<'m>; 2],
        how: &Agreement,
        is_in_place: bool,
    ) -> Self {
        let status = match how.axes {
            Some(_) => Status::Transposed,
            None if a.shape() != b.shape() => Status::Reshaped,
            None if a.name_bytes() != b.name_bytes() || !is_in_place => Status::Renamed,
            None if a.dtype() != b.dtype() => Status::Retyped,
            None => Status::Same,
        };
        Self { axes: how.axes.clone(), ..Self::new(status, [a, b].map(Some), Some(how.distance())) }
    }

    pub(super) fn with(self, error: Error) -> Self {
        Self { error: Some(error.in_tensor(self.subject().name()).into()), ..self }
    }

    /// The tensor in the first model, or else the one in the second.
    pub fn subject(&self) -> &Selection<'m> {
        self.a.as_ref().or(self.b.as_ref()).expect("a finding is about a tensor")
    }
}
