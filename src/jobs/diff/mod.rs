//! Compares the tensors of two models, in any formats.
//!
//! Tensors pair by name. Those left over pair by their values, also reshaped or transposed. Time
//! is linear, and memory does not grow with the size of a tensor. Two whole models of one format
//! must have the same [graph](Options::graph) too.
//!
//! ```
//! use tensorwire::jobs::diff::{self, Options, Verdict};
//! use tensorwire::{Error, Model};
//!
//! let (a, b) = (Model::open("testdata/mlp")?, Model::open("testdata/mlp.onnx")?);
//! let report = diff::compare([&a, &b], &Options::new(), &(), |finding| {
//!     Ok::<(), Error>(println!("{} {}", finding.status, finding.subject()))
//! })?;
//! assert_eq!(report.verdict, Verdict::Different);
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod arrange;
mod axes;
mod budget;
mod close;
mod distance;
mod equal;
mod fingerprint;
mod graph;
mod matching;
mod names;
mod namesakes;
mod norms;
mod options;
mod projection;
mod report;
mod sketch;
mod streams;
mod transposed;

use std::collections::BTreeMap;

use self::arrange::Agreement;
use self::budget::Budget;
use self::distance::{Distance, Tolerance};
pub use self::graph::{Aspect, GraphDifference, Graphs, NodeIdentity};
use self::matching::Matching;
use self::names::Scopes;
pub use self::options::{Metric, Options};
pub use self::report::{Finding, Report, Status, Verdict};
use crate::base::error::error;
use crate::jobs::{Filter, pass};
use crate::{
    Error, ErrorKind, Format, Limit, MissingKind, Model, Pass, Progress, Result, Selection,
};

/// Compares two models, and passes each finding to `emit` as it is made: the pairs by name, then
/// those by content, then the tensors that have no partner. The models' [`Limit::Work`] bounds the
/// search for partners.
///
/// # Errors
///
/// If `emit` fails. Before any finding, if there is nothing to compare, a model's variables are not
/// among its tensors, a tolerance is not valid, or a model is past the work limit.
pub fn compare<'m, E: From<Error>>(
    models @ [a, b]: [&'m Model; 2],
    options: &Options,
    progress: &dyn Progress,
    mut emit: impl FnMut(Finding<'m>) -> Result<(), E>,
) -> Result<Report, E> {
    use Status::*;

    let &Options { ref filter, tolerance, sort, graph } = options;
    if ![tolerance.absolute, tolerance.relative].iter().all(|x| x.is_finite() && *x >= 0.0) {
        return Err(error!(Mismatch, "a tolerance must be a finite number, 0 or more").into());
    }
    let lost = [MissingKind::LostAsset, MissingKind::LostNames];
    let missing = [a.missing_only(&lost)?, b.missing_only(&lost)?].concat();
    let [format_a, format_b] = models.map(Model::format);
    let are_whole = filter.takes_all() && format_a == format_b;
    let has_more = graph::has_graph(a) || format_a == Format::TfRecord;
    let graph_counts = graph.unwrap_or(are_whole && has_more);
    let items = choose(models, filter, graph_counts && format_a != Format::TfRecord)?;

    let of_pairs = [Same, Changed, Retyped, Reshaped, Transposed, Renamed];
    let all = of_pairs.into_iter().chain([Removed, Added, Unreadable, Undecided]);
    let mut summary = BTreeMap::from_iter(all.map(|status| (status, 0)));
    let has_names = missing.iter().all(|lost| lost.kind() != MissingKind::LostNames);
    let mut verdict = if has_names { Verdict::Equal } else { Verdict::Incomplete };
    let rules = Rules { tolerance, is_across_formats: format_a != format_b };
    let mut report = |finding: Finding<'m>| {
        *summary.entry(finding.status).or_default() += 1;
        verdict = verdict.max(rules.judge(&finding));
        emit(finding)
    };
    let mut to_sort = Vec::new();
    let matching = rules.pair(models, items, progress, |finding| {
        if sort.is_none() {
            return report(finding);
        }
        to_sort.push(finding);
        Ok(())
    })?;
    sort.inspect(|metric| metric.sort(&mut to_sort));
    to_sort.into_iter().chain(matching.unpaired()).try_for_each(report)?;
    drop(matching);

    let verdict = if progress.is_cancelled() { Verdict::Incomplete } else { verdict };
    let graph = match graph_counts || verdict == Verdict::Equal {
        true => graph::compare(models),
        false => Err(error!(Mismatch, "the tensors are not equal")),
    };
    let graph = graph.unwrap_or_else(|error| Graphs::NotCompared { reason: error.into() });
    let verdict = verdict.max(match graph {
        Graphs::Different(_) if graph_counts => Verdict::Different,
        Graphs::NotCompared { .. } if graph_counts => Verdict::Incomplete,
        _ => Verdict::Equal,
    });
    let missing = missing.into_iter().map(Into::into).collect();
    Ok(Report { format_a, format_b, verdict, summary, graph, graph_counts, missing })
}

/// The tensors of each model that pass `filter`, ready to be read.
fn choose<'m>(
    [a, b]: [&'m Model; 2],
    filter: &Filter,
    graph_counts: bool,
) -> Result<[Vec<Selection<'m>>; 2]> {
    let items = [Vec::from_iter(filter.apply(a)?), Vec::from_iter(filter.apply(b)?)];
    // Filters that leave nothing are a mistake only if they do so on both sides.
    if items.iter().all(Vec::is_empty) {
        drop((filter.select(a)?, filter.select(b)?));
        if !graph_counts {
            return Err(error!(Mismatch, "the models have no tensors, so nothing to compare"));
        }
    }
    pass::begin(a, items[0].iter(), Pass::Expanded)?;
    pass::begin(b, items[1].iter(), Pass::Expanded).map(|()| items)
}

/// What decides whether two tensors count as equal.
struct Rules {
    tolerance: Tolerance,
    is_across_formats: bool,
}

impl Rules {
    /// Reports each pair, and each tensor that cannot be read.
    fn pair<'m, E>(
        &self,
        models: [&Model; 2],
        items: [Vec<Selection<'m>>; 2],
        progress: &dyn Progress,
        mut report: impl FnMut(Finding<'m>) -> Result<(), E>,
    ) -> Result<Matching<'m>, E> {
        let [a, b] = models.map(|model| model.limits().get(Limit::Work));
        let (mut budget, scopes) = (Budget::new(a.min(b)), Scopes::new(models));
        let (pairs, unpaired) = names::pair(items, &scopes);

        let bytes = |(a, _): &&_| Selection::bytes(a);
        let compare = |(a, b): &&_| namesakes::compare(a, b, self.tolerance);
        pass::run(progress, "comparing", pairs.iter(), bytes, compare, |(a, b), distance| {
            report(match distance {
                Ok(distance) => self.judge_namesakes([a, b], distance, &scopes, &mut budget),
                Err(error) => Finding::new(Status::Unreadable, [a, b].map(Some), None).with(error),
            })
        })?;
        drop(pairs);

        let fail = |side, item: &Selection<'m>, error| {
            report(Finding::alone(Status::Unreadable, side, item).with(error))
        };
        let matching = matching::pair(unpaired, self.tolerance, &mut budget, progress, fail)?;
        matching.pairs().try_for_each(report)?;
        Ok(matching)
    }

    /// The search for another order runs on one thread, so only one block is in memory at a time.
    fn judge_namesakes<'m>(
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
            Some(_) if !self.is_across_formats => Ok(None),
            _ => namesakes::rearrange(a, b, self.tolerance, budget),
        };
        let finding = |status| Finding::new(status, [a, b].map(Some), distance);
        let is_in_place = self.is_across_formats || scopes.correspond(a, b);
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

    /// The best verdict that a finding leaves possible.
    fn judge(&self, finding: &Finding<'_>) -> Verdict {
        let (a, b) = match (&finding.a, &finding.b) {
            _ if finding.error.is_some() => return Verdict::Incomplete,
            (Some(a), Some(b)) => (a, b),
            _ => return Verdict::Different,
        };
        let dtype_is_fine = a.dtype() == b.dtype() || !self.tolerance.is_exact();
        // An exporter chooses its own names and layouts.
        let is_exported = self.is_across_formats && a.name_bytes() != b.name_bytes();
        let is_in_place = matches!(finding.status, Status::Same | Status::Retyped);
        if dtype_is_fine && (is_in_place || is_exported) {
            Verdict::Equal
        } else {
            Verdict::Different
        }
    }
}
