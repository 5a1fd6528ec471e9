//! An audit, as the fields of `tensorwire.Audit`.

use pyo3::prelude::*;
use tensorwire::jobs::audit::{self as job, Kind};

use crate::error::{Result, message, parse};
use crate::interrupt::{hand_over, run};
use crate::target::Target;

#[pyfunction]
pub fn audit(py: Python<'_>, target: Target, allow: Vec<String>) -> Result<Py<PyAny>> {
    let allow: Vec<Kind> = allow.iter().map(|kind| parse(kind)).collect::<PyResult<_>>()?;
    run(py, None, move |_| {
        let mut report = job::audit(&target.open()?).allow(&allow);
        report.errors.iter_mut().for_each(|cause| cause.text = message(&cause.error));
        hand_over(&report)
    })
}
