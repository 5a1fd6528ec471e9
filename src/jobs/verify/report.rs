//! What a check says about each tensor, record or file, and about the model as a whole.

use std::path::PathBuf;

use serde::Serialize;

use crate::jobs::{Cause, RecordTotals};
use crate::{DType, Error, ErrorKind, Format, Missing, MissingKind, NonFinite, Selection};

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
    /// The tensors that were looked at.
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

/// What is wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A wrong checksum, a broken rule of the format, or a missing or short file.
    Damaged,
    /// It may be sound, but a limit, a permission or a gap in this reader is in the way.
    Unchecked,
    /// It is sound, and has NaN or infinity.
    NonFinite,
    /// No failure: a variable whose slices leave gaps, or a graph whose variables are elsewhere.
    #[default]
    Partial,
}

/// A tensor, a record or a file that did not simply pass.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The tensor, unless it is about a file.
    #[serde(flatten)]
    pub tensor: Option<Identity>,
    /// What is wrong.
    pub status: Status,
    /// What the model lacks, if that is the problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<MissingKind>,
    /// The file that holds the fault, or else the values.
    #[serde(serialize_with = "crate::jobs::report::lossy_path")]
    pub file: Option<PathBuf>,
    /// Where in that file, once it is decompressed.
    pub offset: Option<u64>,
    /// In a stream of records, how many come before this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<u64>,
    /// With [`Status::NonFinite`], how many values are NaN.
    pub nan: Option<u64>,
    /// With [`Status::NonFinite`], how many values are infinite.
    pub infinite: Option<u64>,
    /// The index, on each axis, of the first NaN in row-major order.
    pub first_nan: Option<Vec<u64>>,
    /// As [`Layout::coverage`](crate::Layout::coverage).
    pub coverage: Option<u64>,
    /// Why it is damaged, unchecked or missing.
    pub error: Option<Cause>,
}

/// Says which tensor is meant, as a [`Selection`] does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Identity {
    /// For a record that cannot be read, its number.
    pub name: String,
    /// Empty at the top level.
    pub scope: String,
    /// [`DType::Unknown`] if it cannot be told.
    pub dtype: DType,
    /// The size of each axis.
    pub shape: Vec<u64>,
    /// The name in a TF2 object graph.
    pub human_name: Option<String>,
}

impl Identity {
    pub(super) fn new(name: &str, dtype: DType, shape: &[u64]) -> Self {
        let (name, shape) = (name.into(), shape.into());
        Self { name, scope: String::new(), dtype, shape, human_name: None }
    }

    pub(super) fn of(item: &Selection<'_>) -> Self {
        let (scope, human_name) = (item.scope().into(), item.human_name().map(Into::into));
        Self { scope, human_name, ..Self::new(item.name(), item.dtype(), item.shape()) }
    }
}

impl Problem {
    /// The problem, if any, of a tensor whose check had this outcome.
    pub(super) fn of_values(
        outcome: Result<NonFinite, Error>,
        first_nan: impl FnOnce() -> Option<Vec<u64>>,
    ) -> Option<Self> {
        let (nan, infinite) = match outcome {
            Ok(counts) => (counts.nan(), counts.infinite()),
            Err(error) => return Some(error.into()),
        };
        (nan > 0 || infinite > 0).then(|| Self {
            status: Status::NonFinite,
            nan: Some(nan),
            infinite: Some(infinite),
            first_nan: (nan > 0).then(first_nan).flatten(),
            ..Self::default()
        })
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = if error.is_damage() { Status::Damaged } else { Status::Unchecked };
        let (file, offset) = (error.file().map(Into::into), error.offset());
        Self { status, file, offset, error: Some(error.into()), ..Self::default() }
    }
}

impl From<Missing> for Problem {
    fn from(missing: Missing) -> Self {
        let problem = Self::from(missing.error().clone());
        let status = match missing.kind() {
            MissingKind::LostVariables | MissingKind::LostAsset => Status::Damaged,
            // Such a file is whole without them.
            MissingKind::SeparateVariables => Status::Partial,
            _ => problem.status,
        };
        Self { status, kind: Some(missing.kind()), ..problem }
    }
}
