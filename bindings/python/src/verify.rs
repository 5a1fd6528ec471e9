//! Verification, as the fields of `tensorwire.Verification`.

use std::path::Path;

use pyo3::prelude::*;
use serde::Serialize;
use tensorwire::jobs::verify::{self as tool, Status, Summary, Verdict};
use tensorwire::jobs::{Contents, Filter, RecordPass};
use tensorwire::{Error, Format, Model, NonFinite, Selection};

use crate::error::{Failure, Result, message};
use crate::interrupt::{Meter, hand_over, run};
use crate::target::{Chosen, Target};

#[derive(Serialize)]
struct Problem {
    status: Status,
    name: Option<String>,
    error: Option<String>,
    file: Option<String>,
    offset: Option<u64>,
    record: Option<u64>,
    nan: Option<u64>,
    infinite: Option<u64>,
    first_nan: Option<Vec<u64>>,
}

impl Problem {
    fn new(status: Status, file: Option<&Path>, error: Option<String>) -> Self {
        let (name, offset, record, nan, infinite, first_nan) = Default::default();
        let file = file.map(|file| file.to_string_lossy().into());
        Self { status, name, error, file, offset, record, nan, infinite, first_nan }
    }

    fn counting(self, counts: Option<NonFinite>, first_nan: Option<Vec<u64>>) -> Self {
        Self {
            nan: counts.map(|it| it.nan()),
            infinite: counts.map(|it| it.infinite()),
            first_nan,
            ..self
        }
    }
}

#[derive(Serialize)]
struct Verification {
    verdict: &'static str,
    format: Option<&'static str>,
    tensors: u64,
    records: u64,
    stored_bytes: u64,
    with_checksum: u64,
    problems: Vec<Problem>,
}

#[pyfunction]
#[pyo3(signature = (target, chosen, finite, progress))]
pub fn verify(
    py: Python<'_>,
    target: Target,
    chosen: Chosen,
    finite: bool,
    progress: Option<Bound<'_, PyAny>>,
) -> Result<Py<PyAny>> {
    run(py, progress.as_ref(), move |meter| {
        let check = || match Contents::open(&target.input, &target.options, tool::RECORD_INDEX)? {
            Contents::Model(it) => of_model(&it, chosen.filter().select(&it)?, finite, meter),
            Contents::Records(stream) => of_records(*stream, &chosen.filter(), finite, meter),
        };
        // Damage that keeps a model from opening answers the question too.
        check().or_else(|failure| match failure {
            Failure::Library(error) if error.is_damage() => {
                let problem = Problem::new(Status::Damaged, error.file(), Some(message(&error)));
                let problem = Problem { offset: error.offset(), ..problem };
                conclude(Verdict::Failed, None, &Summary::default(), vec![problem])
            }
            other => Err(other),
        })
    })
}

pub fn of_model<'m>(
    model: &'m Model,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    finite: bool,
    meter: &Meter,
) -> Result<Py<PyAny>> {
    let mut problems = Vec::new();
    let summary = tool::check(model, items, meter, |it| {
        let problem = Problem::new(it.status, it.file.as_deref(), it.error.map(words));
        let (name, offset) = (Some(it.item.name().into()), it.offset);
        problems.push(Problem { name, offset, ..problem.counting(it.non_finite, it.first_nan) });
        Ok::<_, Error>(())
    })?;
    let files = summary.file_problems.iter();
    problems.extend(files.map(|it| Problem::new(it.status, Some(&it.file), Some(it.to_string()))));
    problems.extend(summary.missing.iter().filter_map(|missing| {
        let status = match Verdict::despite(missing) {
            Verdict::Sound => return None,
            Verdict::Incomplete => Status::Unchecked,
            Verdict::Failed => Status::Damaged,
        };
        Some(Problem::new(status, missing.file(), Some(missing.to_string())))
    }));
    conclude(summary.verdict(finite), Some(model.format()), &summary, problems)
}

fn of_records(
    stream: RecordPass,
    filter: &Filter,
    finite: bool,
    meter: &Meter,
) -> Result<Py<PyAny>> {
    let (file, mut problems) = (stream.name().to_owned(), Vec::new());
    let summary = tool::check_records(stream, filter, meter, |it| {
        let problem = Problem::new(it.status, Some(&file), it.error.map(words));
        let (name, offset, record) = (Some(it.name), it.offset, Some(it.record));
        problems.push(Problem {
            name,
            offset,
            record,
            ..problem.counting(it.non_finite, it.first_nan)
        });
        Ok::<_, Error>(())
    })?;
    conclude(summary.verdict(finite), Some(Format::TfRecord), &summary, problems)
}

fn words(error: tensorwire::Error) -> String {
    message(&error)
}

fn conclude(
    verdict: Verdict,
    format: Option<Format>,
    summary: &Summary,
    problems: Vec<Problem>,
) -> Result<Py<PyAny>> {
    let verdict = match verdict {
        Verdict::Sound => "sound",
        Verdict::Incomplete => "incomplete",
        Verdict::Failed => "failed",
    };
    let &Summary { tensors, stored_bytes, with_checksum, .. } = summary;
    let (format, records) = (format.map(Format::name), summary.records.map_or(0, |it| it.count));
    hand_over(&Verification {
        verdict,
        format,
        tensors,
        records,
        stored_bytes,
        with_checksum,
        problems,
    })
}
