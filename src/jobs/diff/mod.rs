//! Compares the tensors of two models, in any formats.
//!
//! Tensors pair by name. Those left over pair by their values, also reshaped or transposed. Time
//! is linear, and memory does not grow with the size of a tensor. Two whole models of one format
//! must have the same [graph](Options::graph) too.
//!
//! ```
//! use tensorwire::Model;
//! use tensorwire::jobs::diff::{Diff, Options, Status, Verdict};
//!
//! let (a, b) = (Model::open("testdata/mlp")?, Model::open("testdata/mlp.onnx")?);
//! let (findings, report) = Diff::new(&a, &b, Options::new())?.collect(&());
//! assert!(findings.iter().any(|finding| finding.status == Status::Transposed));
//! assert_eq!(report.verdict, Verdict::Different);
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod arrange;
mod axes;
mod budget;
mod close;
mod content;
mod distance;
mod equal;
mod finding;
mod fingerprint;
mod graph;
mod matching;
mod names;
mod namesakes;
mod norms;
mod options;
mod partial;
mod projection;
mod report;
mod scopes;
mod sketch;
mod streams;
mod transposed;

use std::collections::BTreeMap;
use std::convert::Infallible;

use self::arrange::Agreement;
use self::budget::Budget;
use self::distance::Distance;
pub use self::finding::{Finding, Status};
pub use self::graph::{Aspect, GraphDifference, Graphs, NodeIdentity};
use self::matching::Matching;
pub use self::options::{Metric, Options};
pub use self::report::{Report, Verdict};
use self::scopes::Scopes;
use crate::base::error::error;
use crate::jobs::pass;
use crate::{ErrorKind, Limit, Missing, MissingKind, Model, Pass, Progress, Result, Selection};

/// A comparison that is ready to run. The models' [`Limit::Work`] bounds its search for partners.
#[derive(Debug)]
pub struct Diff<'m> {
    models: [&'m Model; 2],
    items: [Vec<Selection<'m>>; 2],
    options: Options,
    missing: Vec<Missing>,
    graph_counts: bool,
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
        let are_whole = filter.takes_all() && a.format() == b.format();
        let graph_counts = options.graph.unwrap_or_else(|| are_whole && graph::has_graph(a));
        // Filters that leave nothing are a mistake only if they do so on both sides.
        if items.iter().all(Vec::is_empty) {
            drop((filter.select(a)?, filter.select(b)?));
            if !graph_counts {
                return Err(error!(Mismatch, "the models have no tensors, so nothing to compare"));
            }
        }
        for (model, items) in [a, b].into_iter().zip(&items) {
            pass::begin(model, items.iter(), Pass::Expanded)?;
        }
        Ok(Self { models: [a, b], items, options, missing, graph_counts })
    }

    /// Compares, and returns every finding.
    pub fn collect(self, progress: &dyn Progress) -> (Vec<Finding<'m>>, Report) {
        let mut findings = Vec::new();
        let Ok(report) = self.run(progress, |finding| {
            findings.push(finding);
            Ok::<(), Infallible>(())
        });
        (findings, report)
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
    ) -> Result<Report, E> {
        use Status::*;

        let items = std::mem::take(&mut self.items);
        let of_pairs = [Same, Changed, Retyped, Reshaped, Transposed, Renamed];
        let all = of_pairs.into_iter().chain([Removed, Added, Unreadable, Undecided]);
        let mut summary = BTreeMap::from_iter(all.map(|status| (status, 0)));
        let has_names = self.missing.iter().all(|lost| lost.kind() != MissingKind::LostNames);
        let mut verdict = if has_names { Verdict::Equal } else { Verdict::Incomplete };
        let mut report = |finding: Finding<'m>| {
            *summary.entry(finding.status).or_default() += 1;
            verdict = verdict.max(self.judge(&finding));
            emit(finding)
        };
        let mut held = Vec::new();
        let matching = self.pair(items, progress, |finding| {
            if self.options.sort.is_none() {
                return report(finding);
            }
            held.push(finding);
            Ok(())
        })?;
        self.options.sort.inspect(|metric| metric.sort(&mut held));
        held.into_iter().chain(matching.unpaired()).try_for_each(report)?;
        drop(matching);

        let verdict = if progress.is_cancelled() { Verdict::Incomplete } else { verdict };
        let graph = match self.graph_counts || verdict == Verdict::Equal {
            true => graph::compare(self.models),
            false => Err(error!(Mismatch, "the tensors are not equal")),
        };
        let graph = graph.unwrap_or_else(|error| Graphs::NotCompared { reason: error.into() });
        let verdict = verdict.max(match graph {
            Graphs::Different(_) if self.graph_counts => Verdict::Different,
            Graphs::NotCompared { .. } if self.graph_counts => Verdict::Incomplete,
            _ => Verdict::Equal,
        });
        let [format_a, format_b] = self.models.map(Model::format);
        let Self { missing, graph_counts, .. } = self;
        let missing = missing.into_iter().map(Into::into).collect();
        Ok(Report { format_a, format_b, verdict, summary, graph, graph_counts, missing })
    }

    /// Reports each pair, and each tensor that cannot be read.
    fn pair<E>(
        &self,
        items: [Vec<Selection<'m>>; 2],
        progress: &dyn Progress,
        mut report: impl FnMut(Finding<'m>) -> Result<(), E>,
    ) -> Result<Matching<'m>, E> {
        let [a, b] = self.models.map(|model| model.limits().get(Limit::Work));
        let (mut budget, scopes) = (Budget::new(a.min(b)), Scopes::new(self.models));
        let tolerance = self.options.tolerance;
        let named = names::pair(items, &scopes);

        let (pairs, bytes) = (named.pairs.iter(), |(a, _): &&_| Selection::bytes(a));
        let compare = |(a, b): &&_| namesakes::compare(a, b, tolerance);
        pass::run(progress, "comparing", pairs, bytes, compare, |(a, b), distance| {
            report(match distance {
                Ok(distance) => self.judge_namesakes([a, b], distance, &scopes, &mut budget),
                Err(error) => Finding::new(Status::Unreadable, [a, b].map(Some), None).with(error),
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
        [a, b]: [&Selection<'m>; 2],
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
        let finding = |status| Finding::new(status, [a, b].map(Some), distance);
        let is_in_place = self.is_across_formats() || scopes.correspond(a, b);
        match found {
            Ok(Some(how)) => Finding::agreeing([a, b], &how, is_in_place),
            Ok(None) if distance.is_some() => finding(Status::Changed),
            Ok(None) => finding(Status::Reshaped),
            Err(error) => match error.kind() {
                ErrorKind::Limit(Limit::Work) | ErrorKind::Ambiguous => finding(Status::Undecided),
                _ => finding(Status::Unreadable),
            }
            .with(error),
        }
    }

    fn is_across_formats(&self) -> bool {
        self.models[0].format() != self.models[1].format()
    }

    /// The best verdict that a finding leaves possible.
    fn judge(&self, finding: &Finding<'_>) -> Verdict {
        let (a, b) = match (&finding.a, &finding.b) {
            _ if finding.error.is_some() => return Verdict::Incomplete,
            (Some(a), Some(b)) => (a, b),
            _ => return Verdict::Different,
        };
        let dtype_is_fine = a.dtype() == b.dtype() || !self.options.tolerance.is_exact();
        // An exporter chooses its own names and layouts.
        let is_exported = self.is_across_formats() && a.name_bytes() != b.name_bytes();
        let is_in_place = matches!(finding.status, Status::Same | Status::Retyped);
        if dtype_is_fine && (is_in_place || is_exported) {
            Verdict::Equal
        } else {
            Verdict::Different
        }
    }
}
