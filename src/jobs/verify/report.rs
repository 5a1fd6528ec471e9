//! What a check says about a model as a whole.

use serde::Serialize;

use super::{Problem, Status};
use crate::jobs::RecordTotals;
use crate::{Error, ErrorKind, Format};

/// Whether a model is sound, from the best answer to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Everything was checked, and passed.
    Sound,
    /// Nothing failed, but something could not be checked.
    #[default]
    Incomplete,
    /// Something failed.
    Failed,
}

/// The result of a check, but for the problems of tensors, which are handed over one by one.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// `None` if the model could not be opened.
    pub format: Option<Format>,
    /// The answer.
    pub verdict: Verdict,
    /// The counts.
    pub summary: Summary,
    /// Problems that are no tensor's: a wrong SHA-1, or a graph or an asset that cannot be read.
    pub file_problems: Vec<Problem>,
    /// What the model lacks, whichever tensors were chosen.
    pub missing: Vec<Problem>,
}

/// How many tensors were checked, and what came of it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All of them.
    pub tensors: u64,
    /// The bytes that they take in the files.
    pub stored_bytes: u64,
    /// Those that a checksum covers.
    pub with_checksum: u64,
    /// Those with [`Status::Damaged`].
    pub damaged: u64,
    /// Those of the damaged ones whose checksum is wrong.
    pub checksum_failures: u64,
    /// Those with [`Status::Unchecked`].
    pub unchecked: u64,
    /// Those with [`Status::NonFinite`].
    pub non_finite: u64,
    /// Those whose slices leave gaps, whatever their status.
    pub partial: u64,
    /// The files of external data whose SHA-1 was compared with the one that the model declares.
    pub file_checksums: u64,
    /// The files whose SHA-1 differs from that.
    pub file_checksum_failures: u64,
    /// The records, if they were [streamed](crate::jobs::Contents).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<RecordTotals>,
}

impl Summary {
    pub(super) fn count(&mut self, problem: &Problem) {
        *match problem.status {
            Status::Damaged => &mut self.damaged,
            Status::Unchecked => &mut self.unchecked,
            Status::NonFinite => &mut self.non_finite,
            Status::Partial => return,
        } += 1;
        let kind = problem.error.as_ref().map(|cause| cause.error.kind());
        self.checksum_failures += u64::from(kind == Some(ErrorKind::Checksum));
    }
}

impl Report {
    /// Sets the verdict. With `finite`, NaN and infinity are failures.
    pub(super) fn conclude(self, finite: bool) -> Self {
        let mut all = self.summary.clone();
        self.file_problems.iter().chain(&self.missing).for_each(|problem| all.count(problem));
        let verdict = match all.unchecked {
            _ if all.damaged > 0 || finite && all.non_finite > 0 => Verdict::Failed,
            0 => Verdict::Sound,
            _ => Verdict::Incomplete,
        };
        Self { verdict, ..self }
    }

    /// Whether so many checksums fail that an index and its shards may come from different runs.
    /// Two runs of one program share some values, such as the object graph, so most is enough.
    pub fn suggests_mixed_runs(&self) -> bool {
        matches!(self.format, Some(Format::TfCheckpoint | Format::TfSavedModel))
            && self.summary.checksum_failures > self.summary.with_checksum / 2
    }
}

/// The report on a model that could not be opened or checked. Damage answers the question too.
impl From<Error> for Report {
    fn from(error: Error) -> Self {
        Self { file_problems: vec![error.into()], ..Self::default() }.conclude(false)
    }
}
