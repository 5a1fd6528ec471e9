//! A packed run of varints as a `Vec`, for messages, which have no shape to give the count.

use alloc::vec::Vec;

use crate::error::Result;
use crate::kernel::{self, BadVarint, Lane};
use crate::tensor::{Element, Sink};
use crate::wire::varint;

/// `lane` must have the size of `T`.
pub(crate) fn unpack_varints<T: Element>(run: &[u8], lane: Lane) -> Result<Vec<T>> {
    let refuse = |bad: BadVarint| varint::bad_value(&run[bad.at..]);
    let count = kernel::skip_varints(run, usize::MAX).map_err(refuse)?.values;
    Sink::collect(count as u64, |sink| {
        sink.varints(lane, run, count).map_err(refuse)?;
        sink.finish();
        Ok(())
    })
}
