//! An audit, as the fields of `tensorwire.Audit`.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use serde::Serialize;
use tensorwire::jobs::audit::{self as tool, Finding, Kind, Note};

use crate::error::{Result, message, parse};
use crate::interrupt::{hand_over, run};
use crate::target::Target;

#[derive(Serialize)]
struct Audit {
    ok: bool,
    format: &'static str,
    findings: Vec<Finding>,
    allowed: Vec<Finding>,
    counts: BTreeMap<Kind, u64>,
    notes: Vec<Note>,
    errors: Vec<String>,
    ops: BTreeMap<String, u64>,
}

#[pyfunction]
pub fn audit(py: Python<'_>, target: Target, allow: Vec<String>) -> Result<Py<PyAny>> {
    let allow: Vec<Kind> = allow.iter().map(|kind| parse(kind)).collect::<PyResult<_>>()?;
    run(py, None, move |_| {
        let model = target.open()?;
        let (report, format) = (tool::audit(&model), model.format().name());
        let (ok, errors) = (report.is_ok(&allow), report.errors.iter().map(message).collect());
        let tool::Report { findings, counts, notes, ops, .. } = report;
        let (allowed, findings) = findings.into_iter().partition(|it| allow.contains(&it.kind));
        hand_over(&Audit { ok, format, findings, allowed, counts, notes, errors, ops })
    })
}
