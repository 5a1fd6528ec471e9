//! A problem, as JSON.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;
use tensorwire::Missing;
use tensorwire_tools::Identity;
use tensorwire_tools::verify::{FileProblem, Problem, Status};

use crate::error::Advised;
use crate::ui::text;

#[derive(Serialize)]
pub struct Record<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    human_name: Option<&'a str>,
    status: Status,
    file: Option<Cow<'a, str>>,
    offset: Option<u64>,
    nan: Option<u64>,
    infinite: Option<u64>,
    first_nan: Option<&'a [u64]>,
    coverage: Option<u64>,
    error: Option<String>,
}

impl<'a> Record<'a> {
    pub fn new(problem: &'a Problem<'_>) -> Self {
        Self {
            identity: problem.item.identity(),
            human_name: problem.item.human_name(),
            status: problem.status,
            file: problem.file.as_deref().map(Path::to_string_lossy),
            offset: problem.offset,
            nan: problem.non_finite.map(|counts| counts.nan()),
            infinite: problem.non_finite.map(|counts| counts.infinite()),
            first_nan: problem.first_nan.as_deref(),
            coverage: problem.coverage,
            error: problem.error.as_ref().map(Advised).map(text::message),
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
