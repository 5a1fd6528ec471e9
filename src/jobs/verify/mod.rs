//! Reads every stored value, checks every checksum, and names each damaged tensor.
//!
//! ```
//! use tensorwire::{Error, jobs::Filter, jobs::verify};
//!
//! let model = tensorwire::Model::read("testdata/mlp")?;
//! let mut problems = Vec::new();
//! let summary = verify::check(&model, Filter::new().select(&model)?, &(), |problem| {
//!     problems.push(problem);
//!     Ok::<(), Error>(())
//! })?;
//! assert_eq!(summary.verdict(true), verify::Verdict::Sound);
//! # Ok::<(), Error>(())
//! ```

mod files;
mod problem;
mod records;
mod run;
mod summary;

pub use self::files::FileProblem;
pub(crate) use self::files::check_declared_checksums;
pub use self::problem::{Problem, Status};
pub use self::records::{RecordProblem, check_records};
pub use self::run::{Checkpoint, checkpoints};
pub use self::summary::{Summary, Verdict};
use crate::base::progress;
use crate::jobs::{Totals, pass};
use crate::{Error, ErrorKind, MissingKind, Model, Pass, Progress, Selection};

/// A file of records whose index would take more is [streamed](super::Contents::open).
pub const RECORD_INDEX: u64 = 16 << 20;

/// Checks `items`, which belong to `model`, and hands each problem to `report`, in order.
///
/// # Errors
///
/// If `report` fails, the work is past its limit, or the graph cannot be read. Other damage is no
/// error.
pub fn check<'m, E: From<Error>>(
    model: &'m Model,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    progress: &dyn Progress,
    mut report: impl FnMut(Problem<'m>) -> Result<(), E>,
) -> Result<Summary, E> {
    pass::begin(model, items.clone(), Pass::Stored)?;
    // Where tensors have checksums of their own, those can say which of them is damaged.
    let has_sums = items.clone().any(|item| item.layout().is_ok_and(|it| it.has_checksum()));
    (!has_sums).then(|| model.verify_files()).transpose()?;
    let missing = model.missing()?;
    let mut summary = Summary { missing, ..Summary::default() };
    files::check(model, items.clone(), progress, &mut summary)?;
    let (total, threads) = (Totals::from_iter(items.clone()).bytes.max(1), pass::threads());
    let examine = |item: &Selection<'m>| {
        // A tensor that is more than one thread's share of the work gets as many as it is worth.
        let share = (u128::from(item.bytes()) * threads as u128).div_ceil(total.into()) as usize;
        let counts = match share {
            2.. if item.is_as_stored() => item.entry().verify_on(share),
            _ => item.verify(),
        };
        let layout = item.layout().ok();
        (layout, Problem::find(item, layout, counts).map(Box::new))
    };
    pass::run(progress, "verifying", items, Selection::bytes, examine, |_, (layout, problem)| {
        summary.add(layout, problem.as_deref());
        problem.map_or(Ok(()), |problem| report(*problem))
    })?;
    // An object graph that is among the problems is not told twice.
    let is_told = summary.damaged + summary.unchecked > 0;
    summary.missing.retain(|it| {
        !is_told || it.kind() != MissingKind::LostNames || it.error().kind() != ErrorKind::Io
    });
    // Damage between the tensors shows only in the checksum of a whole file.
    (summary.damaged == 0).then(|| model.verify_files()).transpose()?;
    if progress.is_cancelled() { Err(progress::cancelled().into()) } else { Ok(summary) }
}
