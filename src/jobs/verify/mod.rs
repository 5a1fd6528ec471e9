//! Reads every stored value, checks every checksum, and names each damaged tensor.
//!
//! ```
//! use tensorwire::{Error, jobs::Filter, jobs::verify};
//!
//! let model = tensorwire::Model::open("testdata/mlp")?;
//! let report = verify::check(&model, Filter::new().select(&model)?, true, &(), |problem| {
//!     Ok::<(), Error>(println!("{problem:?}"))
//! })?;
//! assert_eq!(report.verdict, verify::Verdict::Sound);
//! # Ok::<(), Error>(())
//! ```

mod checkpoints;
mod files;
mod records;
mod report;

pub use self::checkpoints::checkpoints;
pub(crate) use self::files::check_declared_checksums;
pub use self::report::{Identity, Problem, Report, Status, Summary, Verdict};
use crate::base::progress;
use crate::jobs::{Contents, Filter, pass, values};
use crate::{Error, ErrorKind, Layout, MissingKind, Model, Pass, Progress, Selection};

/// A file of records whose index would take more is [streamed](Contents::open).
pub const RECORD_INDEX: u64 = 16 << 20;

/// As [`check`], for the tensors of a model or of records that pass `filter`.
pub fn check_contents<E: From<Error>>(
    contents: Contents,
    filter: &Filter,
    finite: bool,
    progress: &dyn Progress,
    emit: impl FnMut(Problem) -> Result<(), E>,
) -> Result<Report, E> {
    match contents {
        Contents::Model(model) => check(&model, filter.select(&model)?, finite, progress, emit),
        Contents::Records(all) => records::check(*all, filter, finite, progress, emit),
    }
}

/// Checks `items`, which belong to `model`, and hands the problem of each to `emit`, in order.
/// With `finite`, NaN and infinity are failures.
///
/// # Errors
///
/// If `emit` fails, the work is past its limit, or damage hides what the model holds.
pub fn check<'m, E: From<Error>>(
    model: &'m Model,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    finite: bool,
    progress: &dyn Progress,
    mut emit: impl FnMut(Problem) -> Result<(), E>,
) -> Result<Report, E> {
    pass::begin(model, items.clone(), Pass::Stored)?;
    // Where tensors have checksums of their own, those can say which of them is damaged.
    let has_sums = items.clone().any(|item| item.layout().is_ok_and(|it| it.has_checksum()));
    (!has_sums).then(|| model.verify_files()).transpose()?;
    let missing = model.missing()?.into_iter().map(Into::into).collect();
    let mut report = Report { format: Some(model.format()), missing, ..Report::default() };
    files::check(model, items.clone(), progress, &mut report)?;

    let total = items.clone().map(|item| u128::from(item.bytes())).sum::<u128>().max(1);
    let (threads, summary) = (pass::threads() as u128, &mut report.summary);
    // A tensor that is more than one thread's share of the work gets as many as it is worth.
    let share = |item: &Selection<'m>| (u128::from(item.bytes()) * threads).div_ceil(total);
    let work = |item: &Selection<'m>| examine(item, share(item) as usize);
    pass::run(progress, "verifying", items, Selection::bytes, work, |_, (layout, problem)| {
        summary.tensors += 1;
        if let Some(layout) = layout {
            summary.stored_bytes = summary.stored_bytes.saturating_add(layout.stored_bytes());
            summary.with_checksum += u64::from(layout.has_checksum());
            summary.partial += u64::from(layout.coverage().is_some());
        }
        problem.inspect(|problem| summary.count(problem)).map_or(Ok(()), |problem| emit(*problem))
    })?;
    // If the object graph's shard cannot be read, the problems of its tensors have said so.
    let is_told = |lost: &Problem| {
        let told = if lost.status == Status::Damaged { summary.damaged } else { summary.unchecked };
        let kinds = lost.kind.zip(lost.error.as_ref().map(|cause| cause.error.kind()));
        told > 0 && kinds == Some((MissingKind::LostNames, ErrorKind::Io))
    };
    report.missing.retain(|lost| !is_told(lost));
    // Damage between the tensors shows only in the checksum of a whole file.
    (summary.damaged == 0).then(|| model.verify_files()).transpose()?;
    if progress.is_cancelled() {
        Err(progress::cancelled().into())
    } else {
        Ok(report.conclude(finite))
    }
}

fn examine<'m>(item: &Selection<'m>, threads: usize) -> (Option<Layout<'m>>, Option<Box<Problem>>) {
    let outcome = match threads {
        2.. if item.is_as_stored() => item.entry().verify_on(threads),
        _ => item.verify(),
    };
    let layout = item.layout().ok();
    let coverage = layout.and_then(|layout| layout.coverage());
    let problem = Problem::of_values(outcome, || values::first_nan(item));
    let problem = problem.or_else(|| coverage.map(|_| Problem::default())).map(|problem| Problem {
        tensor: Some(Identity::of(item)),
        file: problem.file.or_else(|| layout?.file().map(Into::into)),
        offset: problem.offset.or_else(|| Some(layout?.offset())),
        coverage,
        ..problem
    });
    (layout, problem.map(Box::new))
}
