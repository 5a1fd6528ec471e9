//! What is wrong with one tensor, record or file.

use std::path::PathBuf;

use serde::Serialize;

use crate::jobs::{Cause, report};
use crate::{DType, Error, Missing, MissingKind, NonFinite, Selection};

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
    #[serde(serialize_with = "report::lossy_path")]
    pub file: Option<PathBuf>,
    /// Where in that file, once it is decompressed.
    pub offset: Option<u64>,
    /// In a stream of records, how many come before this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<u64>,
    /// With [`Status::NonFinite`], how many values are NaN.
    pub nan: Option<u64>,
    /// And how many are infinite.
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
        Self {
            name: name.into(),
            scope: String::new(),
            dtype,
            shape: shape.into(),
            human_name: None,
        }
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
