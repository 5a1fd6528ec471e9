//! A problem, as it is printed or written as JSON.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;
use tensorwire::Missing;
use tensorwire::jobs::verify::{FileProblem, Problem, RecordProblem, Status};

use crate::error::Advised;
use crate::ui::coverage;
use crate::ui::text::{self, Name};

#[derive(Serialize)]
pub struct Record<'a> {
    name: &'a str,
    scope: &'a str,
    dtype: &'static str,
    shape: &'a [u64],
    pub human_name: Option<&'a str>,
    pub status: Status,
    file: Option<Cow<'a, str>>,
    offset: Option<u64>,
    pub nan: Option<u64>,
    pub infinite: Option<u64>,
    pub first_nan: Option<&'a [u64]>,
    coverage: Option<u64>,
    /// It names the tensor or the record, the file and the offset.
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<u64>,
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub cause: Option<&'a tensorwire::Error>,
    #[serde(skip)]
    pub gaps: Option<String>,
}

impl<'a> Record<'a> {
    pub fn new(problem: &'a Problem<'_>) -> Self {
        let item = &problem.item;
        Self {
            name: item.name(),
            scope: item.scope(),
            dtype: item.dtype().name(),
            shape: item.shape(),
            human_name: item.human_name(),
            status: problem.status,
            file: problem.file.as_deref().map(Path::to_string_lossy),
            offset: problem.offset,
            nan: problem.non_finite.map(|counts| counts.nan()),
            infinite: problem.non_finite.map(|counts| counts.infinite()),
            first_nan: problem.first_nan.as_deref(),
            coverage: problem.coverage,
            error: problem.error.as_ref().map(Advised).map(text::message),
            record: None,
            title: item.to_string(),
            cause: problem.error.as_ref(),
            gaps: problem.coverage.map(|stored| coverage::describe(item, stored).to_string()),
        }
    }

    pub fn in_stream(problem: &'a RecordProblem, file: Option<&'a Path>) -> Self {
        let file = file.map(Path::to_string_lossy);
        let place = file.as_ref().map_or(String::new(), |file| format!("{file}: "));
        Self {
            name: &problem.name,
            scope: "",
            dtype: problem.dtype.name(),
            shape: &problem.shape,
            human_name: None,
            status: problem.status,
            file,
            offset: problem.offset,
            nan: problem.non_finite.map(|counts| counts.nan()),
            infinite: problem.non_finite.map(|counts| counts.infinite()),
            first_nan: problem.first_nan.as_deref(),
            coverage: None,
            error: problem
                .error
                .as_ref()
                .map(|it| text::message(format_args!("{place}{}", Advised(it)))),
            record: Some(problem.record),
            title: Name(&problem.name).to_string(),
            cause: None,
            gaps: None,
        }
    }
}

#[derive(Serialize)]
pub struct MissingRecord<'a> {
    kind: &'static str,
    file: Option<Cow<'a, str>>,
    error: String,
}

impl<'a> MissingRecord<'a> {
    pub fn new(missing: &'a Missing) -> Self {
        let file = missing.file().map(Path::to_string_lossy);
        Self { kind: missing.kind().name(), file, error: text::message(missing) }
    }
}

#[derive(Serialize)]
pub struct FileRecord<'a> {
    status: Status,
    file: Cow<'a, str>,
    error: String,
}

impl<'a> FileRecord<'a> {
    pub fn new(problem: &'a FileProblem) -> Self {
        let file = problem.file.to_string_lossy();
        Self { status: problem.status, file, error: text::message(problem) }
    }
}
