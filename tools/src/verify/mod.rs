//! Reads every stored value, checks every checksum, and names each damaged tensor.
//!
//! ```
//! use tensorwire_tools::{Error, Filter, verify};
//!
//! let model = tensorwire::Model::read("../testdata/mlp")?;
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

use tensorwire::{Model, Pass};

pub use self::files::FileProblem;
pub(crate) use self::files::check_declared_checksums;
pub use self::problem::{Problem, Status};
pub use self::records::{RecordProblem, check_records};
pub use self::run::{Checkpoint, checkpoints};
pub use self::summary::{Summary, Verdict};
use crate::error::Cause;
use crate::{Error, Item, Progress, Totals, check_work, pass};

/// A file of records whose index would take more is [streamed](crate::Opener::open_or_stream).
pub const RECORD_INDEX: u64 = 16 << 20;

/// Checks `items`, which belong to `model`, and hands each problem to `report`, in order.
///
/// # Errors
///
/// If `report` fails, the work is past its limit, or the graph cannot be read. Other damage is no
/// error.
pub fn check<'m, E: From<Error>>(
    model: &'m Model,
    items: impl Iterator<Item = Item<'m>> + Clone,
    progress: &dyn Progress,
    mut report: impl FnMut(Problem<'m>) -> Result<(), E>,
) -> Result<Summary, E> {
    check_work(model, items.clone(), Pass::Stored).map_err(Error::from)?;
    let missing = model.missing().map_err(Error::from)?;
    let mut summary = Summary { missing, ..Summary::default() };
    files::check(model, items.clone(), progress, &mut summary)?;
    let (total, threads) = (Totals::from_iter(items.clone()).bytes.max(1), pass::threads());
    let examine = |item: Item<'m>| {
        // A tensor that is more than one thread's share of the work gets as many as it is worth.
        let share = (u128::from(item.bytes()) * threads as u128).div_ceil(total.into()) as usize;
        let counts = match share {
            2.. if item.is_as_stored() => item.entry().verify_on(share),
            _ => item.verify(),
        };
        let layout = item.layout().ok();
        (layout, Problem::find(model, item, layout, counts).map(Box::new))
    };
    pass::run(progress, "verifying", items, Item::bytes, examine, |_, (layout, problem)| {
        summary.add(layout, problem.as_deref());
        problem.map_or(Ok(()), |problem| report(*problem))
    })?;
    if progress.is_cancelled() { Err(Error(Cause::Cancelled).into()) } else { Ok(summary) }
}
