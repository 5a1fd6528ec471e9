use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::jobs::values;
use crate::{Error, Layout, NonFinite, Selection};

/// What is wrong with a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A wrong checksum, a broken rule of the format, or a missing or short file.
    Damaged,
    /// It may be sound, but a limit, a permission or a gap in this reader is in the way.
    Unchecked,
    /// It is sound, and has NaN or infinity.
    NonFinite,
    /// It is a partitioned variable whose slices are sound, but leave gaps. That is no failure.
    Partial,
}

/// A tensor that did not simply pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem<'m> {
    /// The tensor.
    pub item: Selection<'m>,
    /// What is wrong with it.
    pub status: Status,
    /// The file that holds the fault, or else the values.
    pub file: Option<PathBuf>,
    /// Where in that file.
    pub offset: Option<u64>,
    /// With [`Status::NonFinite`], how many values are not finite.
    pub non_finite: Option<NonFinite>,
    /// The index, on each axis, of the first NaN in row-major order.
    pub first_nan: Option<Vec<u64>>,
    /// As [`Layout::coverage`].
    pub coverage: Option<u64>,
    /// If it is damaged or unchecked, the cause.
    pub error: Option<Error>,
}

impl<'m> Problem<'m> {
    pub(super) fn find(
        item: &Selection<'m>,
        layout: Option<Layout<'m>>,
        counts: Result<NonFinite, Error>,
    ) -> Option<Self> {
        let coverage = layout.and_then(|layout| layout.coverage());
        let (status, non_finite, error) = match counts {
            Ok(counts) if counts.nan() == 0 && counts.infinite() == 0 => {
                coverage.map(|_| (Status::Partial, None, None))?
            }
            Ok(counts) => (Status::NonFinite, Some(counts), None),
            Err(error) if error.is_damage() => (Status::Damaged, None, Some(error)),
            Err(error) => (Status::Unchecked, None, Some(error)),
        };
        // The counts hold even if a limit, as on sorting sparse indices, stops this search.
        let has_nan = non_finite.is_some_and(|counts| counts.nan() > 0);
        let first_nan = has_nan.then(|| values::first_nan(item).ok().flatten()).flatten();
        let file = error.as_ref().and_then(Error::file).or_else(|| layout?.file());
        let offset = error.as_ref().and_then(Error::offset).or_else(|| Some(layout?.offset()));
        let file = file.map(Path::to_path_buf);
        Some(Self {
            item: item.clone(),
            status,
            file,
            offset,
            non_finite,
            first_nan,
            coverage,
            error,
        })
    }
}
