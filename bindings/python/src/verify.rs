//! Verification, as the fields of `tensorwire.Verification`.

use pyo3::prelude::*;
use serde::Serialize;
use tensorwire::jobs::Contents;
use tensorwire::jobs::verify::{self as job, Problem, Report, Summary};
use tensorwire::{Error, Model, Selection};

use crate::error::{Result, message};
use crate::interrupt::{Meter, hand_over, run};
use crate::target::{Chosen, Target};

/// A report with its counts at the top level, and with all problems in one list.
#[derive(Serialize)]
struct Verification<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    summary: &'a Summary,
    records: u64,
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
        gather(|emit| {
            let contents = Contents::open(&target.input, &target.options, job::RECORD_INDEX)?;
            job::check_contents(contents, &chosen.filter(), finite, meter, emit)
        })
    })
}

pub fn of_model<'m>(
    model: &'m Model,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    finite: bool,
    meter: &Meter,
) -> Result<Py<PyAny>> {
    gather(|emit| job::check(model, items, finite, meter, emit))
}

type Emit<'a> = &'a mut dyn FnMut(Problem) -> tensorwire::Result<()>;

fn gather(check: impl FnOnce(Emit<'_>) -> tensorwire::Result<Report>) -> Result<Py<PyAny>> {
    let mut problems = Vec::new();
    let report = check(&mut |problem| {
        problems.push(problem);
        Ok(())
    });
    let report = &report.or_else(|e: Error| if e.is_damage() { Ok(e.into()) } else { Err(e) })?;
    problems.extend(report.file_problems.iter().chain(&report.missing).cloned());
    problems.iter_mut().flat_map(|it| &mut it.error).for_each(|it| it.text = message(&it.error));
    let records = report.summary.records.map_or(0, |records| records.count);
    hand_over(&Verification { report, summary: &report.summary, records, problems })
}
