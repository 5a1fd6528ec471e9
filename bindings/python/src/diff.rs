//! A comparison: its findings, and its report.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use tensorwire::Progress;
use tensorwire::jobs::diff::{self as job, Options};

use crate::error::{Result, message};
use crate::interrupt::{hand_over, run};
use crate::target::{Chosen, Target};

#[pyfunction]
#[pyo3(signature = (targets, chosen, tolerance, graph, progress))]
pub fn diff(
    py: Python<'_>,
    targets: (Target, Target),
    chosen: Chosen,
    tolerance: (f64, f64),
    graph: Option<bool>,
    progress: Option<Bound<'_, PyAny>>,
) -> Result<Py<PyAny>> {
    run(py, progress.as_ref(), move |meter| {
        let (a, b, mut tensors) = (targets.0.open()?, targets.1.open()?, Vec::new());
        let options = Options::new().filter(chosen.filter()).tolerance(tolerance.0, tolerance.1);
        let report = job::compare([&a, &b], &options.graph(graph), meter, |mut finding| {
            finding.error.iter_mut().for_each(|cause| cause.text = message(&cause.error));
            tensors.push(finding);
            if meter.is_cancelled() {
                Err(PyKeyboardInterrupt::new_err(()).into())
            } else {
                Result::Ok(())
            }
        })?;
        hand_over(&(tensors, report))
    })
}
