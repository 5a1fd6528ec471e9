//! What a comparison says about two models as a whole.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Graphs, Status};
use crate::Format;
use crate::jobs::verify::Problem;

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
    /// That of the second.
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
