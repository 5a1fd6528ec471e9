//! A comparison, as the fields of `tensorwire.Comparison`.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use serde::Serialize;
use tensorwire::Progress;
use tensorwire::jobs::diff::{Diff, Finding, Graphs, Options, Verdict};

use crate::error::Result;
use crate::interrupt::{hand_over, run};
use crate::target::{Chosen, Target};

#[derive(Serialize)]
struct Comparison<'m> {
    verdict: &'static str,
    tensors: Vec<Pair<'m>>,
    graph: &'static str,
    graph_detail: Option<String>,
    error: Option<String>,
}

#[derive(Serialize)]
struct Pair<'m> {
    #[serde(flatten)]
    finding: Finding<'m>,
    error: Option<String>,
}

#[pyfunction]
#[pyo3(signature = (targets, chosen, tolerance, graph, progress))]
pub fn diff(
    py: Python<'_>,
    targets: (Target, Target),
    chosen: Chosen,
    tolerance: (f64, f64),
    graph: bool,
    progress: Option<Bound<'_, PyAny>>,
) -> Result<Py<PyAny>> {
    run(py, progress.as_ref(), move |meter| {
        let (a, b, mut tensors) = (targets.0.open()?, targets.1.open()?, Vec::new());
        let options = Options::new().filter(chosen.filter()).tolerance(tolerance.0, tolerance.1);
        let summary = Diff::new(&a, &b, options.limits(targets.0.limits).graph(graph))?.run(
            meter,
            |finding| {
                tensors.push(Pair {
                    error: finding.obstacle.as_ref().map(ToString::to_string),
                    finding,
                });
                if meter.is_cancelled() { Err(PyKeyboardInterrupt::new_err(())) } else { Ok(()) }
            },
        )?;
        let verdict = match summary.verdict() {
            Verdict::Equal => "equal",
            Verdict::Different => "different",
            Verdict::Incomplete => "incomplete",
        };
        let (graph, graph_detail) = match summary.graphs() {
            Graphs::Same => ("same", None),
            Graphs::Different(how) => ("different", Some(how.to_string())),
            Graphs::NotCompared(why) => ("not_compared", Some(why.to_string())),
        };
        let error = summary.object_graph_error().map(|it| it.to_string());
        hand_over(&Comparison { verdict, tensors, graph, graph_detail, error })
    })
}
