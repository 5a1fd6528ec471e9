//! A packed run of varints as a `Vec`, for messages, which have no shape to give the count.

use alloc::vec::Vec;

use crate::base::error::Result;
use crate::kernel;
use crate::kernel::{BadVarint, Lane};
use crate::proto::varint;
use crate::tensor::{Element, Sink};

/// `lane` must have the size of `T`.
pub(crate) fn unpack_varints<T: Element>(run: &[u8], lane: Lane) -> Result<Vec<T>> {
    let refuse = |bad: BadVarint| varint::bad_value(&run[bad.at..]);
    let count = kernel::skip_varints(run, usize::MAX).map_err(refuse)?.values;
    let mut rest = run;
    Sink::collect(count as u64, |sink, count| {
        let done = sink.varints(lane, rest, count).expect("every varint has been checked");
        rest = &rest[done.bytes..];
        Ok(())
    })
}

/// Appends a packed run, which probably has `expected` values.
#[cfg(feature = "std")]
#[inline(always)]
pub(crate) fn append_varints(
    mut run: &[u8],
    out: &mut Vec<i64>,
    expected: Option<usize>,
) -> Result<()> {
    /// A run of fewer bytes is done before the kernel has started.
    const SHORT: usize = 24;
    if let Some(count) = expected.filter(|&count| run.len() >= count.max(SHORT)) {
        run = append_in_bulk(run, out, count)?;
    }
    if run.len() >= SHORT {
        run = append_in_bulk(run, out, super::numbers::count_varints(run)?)?;
    }
    while !run.is_empty() {
        out.push(varint::take(&mut run)? as i64);
    }
    Ok(())
}

/// Appends up to `count` values, and returns the rest of the run.
#[cfg(feature = "std")]
fn append_in_bulk<'a>(run: &'a [u8], out: &mut Vec<i64>, count: usize) -> Result<&'a [u8]> {
    let start = out.len();
    out.resize(start + count, 0);
    let mut sink = Sink::over(&mut out[start..]);
    let done =
        sink.varints(Lane::U64, run, count).map_err(|bad| varint::bad_value(&run[bad.at..]))?;
    sink.finish();
    out.truncate(start + done.values);
    Ok(&run[done.bytes..])
}
