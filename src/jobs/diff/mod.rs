//! Compares the tensors of two models, in any formats.
//!
//! Tensors pair by name. Those left over pair by their values, also reshaped or transposed. Time
//! is linear, and memory does not grow with the size of a tensor.
//!
//! ```
//! use tensorwire::Model;
//! use tensorwire::jobs::diff::{Diff, Options, Status, Verdict};
//!
//! let (a, b) = (Model::read("testdata/mlp")?, Model::read("testdata/mlp.onnx")?);
//! let (findings, summary) = Diff::new(&a, &b, Options::new())?.collect(&());
//! assert!(findings.iter().any(|finding| finding.status == Status::Transposed));
//! assert_eq!(summary.verdict(), Verdict::Different);
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod arrange;
mod axes;
mod budget;
mod chunks;
mod close;
mod content;
mod distance;
mod equal;
mod finding;
mod fingerprint;
mod graph;
mod in_order;
mod matching;
mod names;
mod namesakes;
mod norms;
mod options;
mod partial;
mod projection;
mod scopes;
mod sketch;
mod summary;
mod transposed;

use std::convert::Infallible;

use self::arrange::Agreement;
use self::budget::Budget;
pub use self::distance::Distance;
pub use self::finding::{Finding, Obstacle, Status};
pub use self::graph::{Aspect, GraphDifference, Graphs, NodeIdentity, NotCompared};
use self::matching::Matching;
pub use self::options::{Metric, Options};
use self::scopes::Scopes;
pub use self::summary::{Summary, Verdict};
use crate::base::error::error;
use crate::jobs::pass;
use crate::{Limit, Missing, MissingKind, Model, Pass, Progress, Result, Selection};

/// A comparison that is ready to run.
#[derive(Debug)]
pub struct Diff<'m> {
    models: [&'m Model; 2],
    items: [Vec<Selection<'m>>; 2],
    options: Options,
    missing: Vec<Missing>,
}

impl<'m> Diff<'m> {
    /// Chooses the tensors, and reads none of them.
    ///
    /// # Errors
    ///
    /// If there is nothing to compare, a model's variables are not among its tensors, a tolerance
    /// is not valid, or a model is past the work limit.
    pub fn new(a: &'m Model, b: &'m Model, options: Options) -> Result<Self> {
        let Options { filter, tolerance, .. } = &options;
        if ![tolerance.absolute, tolerance.relative].iter().all(|x| x.is_finite() && *x >= 0.0) {
            return Err(error!(Mismatch, "a tolerance must be a finite number, 0 or more"));
        }
        let lost =
            |model: &Model| model.missing_only(&[MissingKind::LostAsset, MissingKind::LostNames]);
        let missing = [lost(a)?, lost(b)?].concat();
        let items = [Vec::from_iter(filter.apply(a)?), Vec::from_iter(filter.apply(b)?)];
        // Filters that leave nothing are a mistake only if they do so on both sides.
        if items.iter().all(Vec::is_empty) {
            drop((filter.select(a)?, filter.select(b)?));
            if !options.graph {
                return Err(error!(
                    Mismatch,
                    "neither model has a tensor, so there is nothing to compare"
                ));
            }
        }
        for (model, items) in [a, b].into_iter().zip(&items) {
            pass::begin(model, items.iter(), Pass::Expanded)?;
        }
        Ok(Self { models: [a, b], items, options, missing })
    }

    /// The assets and human names that either model has lost. Assets are not compared.
    pub fn missing(&self) -> &[Missing] {
        &self.missing
    }

    /// Compares, and returns every finding.
    pub fn collect(self, progress: &dyn Progress) -> (Vec<Finding<'m>>, Summary) {
        let mut findings = Vec::new();
        let Ok(summary) = self.run(progress, |finding| {
            findings.push(finding);
            Ok::<(), Infallible>(())
        });
        (findings, summary)
    }

    /// Compares, and passes each finding to `emit` as it is made: the pairs by name, then those by
    /// content, then the tensors that have no partner.
    ///
    /// # Errors
    ///
    /// Only those of `emit`.
    pub fn run<E>(
        mut self,
        progress: &dyn Progress,
        mut emit: impl FnMut(Finding<'m>) -> Result<(), E>,
    ) -> Result<Summary, E> {
        let items = std::mem::take(&mut self.items);
        let lost_names = self.missing.iter().find(|it| it.kind() == MissingKind::LostNames);
        let mut summary = Summary::new(self.options.graph, lost_names.map(|it| it.error().clone()));
        let mut report = |finding: Finding<'m>| {
            summary.add(finding.status, self.is_difference(&finding));
            emit(finding)
        };
        let matching = match self.options.sort {
            None => self.pair(items, progress, &mut report)?,
            Some(metric) => {
                let mut findings = Vec::new();
                let Ok(matching) = self.pair(items, progress, |finding| {
                    findings.push(finding);
                    Ok::<(), Infallible>(())
                });
                metric.sort(&mut findings);
                findings.into_iter().try_for_each(&mut report)?;
                matching
            }
        };
        matching.unpaired().try_for_each(report)?;
        drop(matching);
        if progress.is_cancelled() {
            summary.add(Status::Undecided, true);
        }
        if self.options.graph || summary.verdict() == Verdict::Equal {
            summary.graphs = graph::compare(self.models);
        }
        Ok(summary)
    }

    /// Reports each pair, and each tensor that cannot be read.
    fn pair<E>(
        &self,
        items: [Vec<Selection<'m>>; 2],
        progress: &dyn Progress,
        mut report: impl FnMut(Finding<'m>) -> Result<(), E>,
    ) -> Result<Matching<'m>, E> {
        let Options { tolerance, limits, .. } = self.options;
        let mut budget = Budget::new(limits.get(Limit::Work));
        let scopes = Scopes::new(self.models);
        let named = names::pair(items, &scopes);

        let (pairs, bytes) = (named.pairs.iter(), |(a, _): &&_| Selection::bytes(a));
        let compare = |(a, b): &&_| namesakes::compare(a, b, tolerance);
        pass::run(progress, "comparing", pairs, bytes, compare, |(a, b), distance| {
            report(match distance {
                Ok(distance) => self.judge_namesakes(a, b, distance, &scopes, &mut budget),
                Err(error) => Finding::new(Status::Unreadable, Some(a), Some(b)).with(error),
            })
        })?;
        drop(named.pairs);

        let fail = |side, item: &Selection<'m>, error| {
            report(Finding::alone(Status::Unreadable, side, item).with(error))
        };
        let matching = content::pair(named.rest, tolerance, &mut budget, progress, fail)?;
        matching.pairs().try_for_each(report)?;
        Ok(matching)
    }

    /// The search for another order runs on one thread, so only one block is in memory at a time.
    fn judge_namesakes(
        &self,
        a: &Selection<'m>,
        b: &Selection<'m>,
        distance: Option<Distance>,
        scopes: &Scopes,
        budget: &mut Budget,
    ) -> Finding<'m> {
        let found = match distance {
            Some(distance @ Distance { differing: 0, .. }) => {
                Ok(Some(Agreement::new(None, distance)))
            }
            // Only an exporter transposes a square matrix and keeps its name.
            Some(_) if !self.is_across_formats() => Ok(None),
            _ => namesakes::rearrange(a, b, self.options.tolerance, budget),
        };
        let finding = |status| Finding { distance, ..Finding::new(status, Some(a), Some(b)) };
        match found {
            Ok(Some(how)) => {
                Finding::agreeing(a, b, &how, self.is_across_formats() || scopes.correspond(a, b))
            }
            Ok(None) if distance.is_some() => finding(Status::Changed),
            Ok(None) => finding(Status::Reshaped),
            Err(Obstacle::Unreadable(error)) => finding(Status::Unreadable).with(error),
            Err(obstacle) => finding(Status::Undecided).with(obstacle),
        }
    }

    fn is_across_formats(&self) -> bool {
        self.models[0].format() != self.models[1].format()
    }

    fn is_difference(&self, finding: &Finding<'_>) -> bool {
        let Some((a, b)) = finding.pair() else { return true };
        let dtype_is_fine = a.dtype() == b.dtype() || !self.options.tolerance.is_exact();
        // An exporter chooses its own names and layouts.
        let is_exported = self.is_across_formats() && !finding.is_paired_by_name();
        let is_in_place = matches!(finding.status, Status::Same | Status::Retyped);
        !(dtype_is_fine && (is_in_place || is_exported))
    }
}
