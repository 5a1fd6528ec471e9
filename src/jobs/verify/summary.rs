use serde::Serialize;

use super::{FileProblem, Problem, Status};
use crate::jobs::RecordTotals;
use crate::{ErrorKind, Format, Layout, Missing, MissingKind};

/// Whether a model is sound, from the best answer to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Everything was checked, and passed.
    Sound,
    /// Nothing failed, but something could not be checked.
    Incomplete,
    /// Something failed.
    Failed,
}

impl Verdict {
    /// The best that can be said of a model that lacks this.
    pub fn despite(missing: &Missing) -> Self {
        match missing.kind() {
            MissingKind::LostVariables | MissingKind::LostAsset => Self::Failed,
            // Such a file is whole without them.
            MissingKind::SeparateVariables => Self::Sound,
            MissingKind::LostNames if missing.error().is_damage() => Self::Failed,
            _ => Self::Incomplete,
        }
    }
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
    /// The files of external data that were held against a declared SHA-1.
    pub file_checksums: u64,
    /// Those of them that have another.
    pub file_checksum_failures: u64,
    /// The records, if they were [streamed](super::check_records).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<RecordTotals>,
    /// Each file that has another, or could not be hashed.
    #[serde(skip)]
    pub file_problems: Vec<FileProblem>,
    /// What the model lacks, whichever tensors were chosen.
    #[serde(skip)]
    pub missing: Vec<Missing>,
}

impl Summary {
    pub(super) fn add(&mut self, layout: Option<Layout<'_>>, problem: Option<&Problem<'_>>) {
        self.tensors += 1;
        if let Some(layout) = layout {
            self.stored_bytes = self.stored_bytes.saturating_add(layout.stored_bytes());
            self.with_checksum += u64::from(layout.has_checksum());
            self.partial += u64::from(layout.coverage().is_some());
        }
        problem.into_iter().for_each(|problem| self.count(problem.status, problem.error.as_ref()));
    }

    pub(super) fn count(&mut self, status: Status, error: Option<&crate::Error>) {
        *match status {
            Status::Damaged => &mut self.damaged,
            Status::Unchecked => &mut self.unchecked,
            Status::NonFinite => &mut self.non_finite,
            Status::Partial => return,
        } += 1;
        let kind = error.map(crate::Error::kind);
        self.checksum_failures += u64::from(kind == Some(ErrorKind::Checksum));
    }

    pub(super) fn add_file(&mut self, problem: Option<FileProblem>) {
        let status = problem.as_ref().map(|problem| problem.status);
        self.file_checksums += u64::from(status != Some(Status::Unchecked));
        self.file_checksum_failures += u64::from(status == Some(Status::Damaged));
        self.file_problems.extend(problem);
    }

    /// The answer. With `finite`, NaN and infinity are failures.
    pub fn verdict(&self, finite: bool) -> Verdict {
        let is_damaged = self.damaged > 0 || self.file_checksum_failures > 0;
        let of_values = match self.unchecked {
            _ if is_damaged || finite && self.non_finite > 0 => Verdict::Failed,
            0 if self.file_problems.is_empty() => Verdict::Sound,
            _ => Verdict::Incomplete,
        };
        self.missing.iter().map(Verdict::despite).fold(of_values, Verdict::max)
    }

    /// Whether so many checksums fail that an index and its shards may come from different runs.
    /// Two runs of one program share some values, such as the object graph, so most is enough.
    pub fn suggests_mixed_runs(&self, format: Format) -> bool {
        matches!(format, Format::TfCheckpoint | Format::TfSavedModel)
            && self.checksum_failures > self.with_checksum / 2
    }
}
