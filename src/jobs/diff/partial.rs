//! Compares variables whose slices cover only part of them, as an optimizer's slots may.

use super::chunks::Opened;
use super::distance::{Distance, Meter, Tolerance};
use super::in_order::{self, Until};
use crate::jobs::values::{Axis, Grid};
use crate::{Result, Selection, StoredRange};

/// Reading one slice looks at all of them. TensorFlow saves such a slot in just one.
const MOST_SLICES: usize = 256;

/// The distance between the stored parts, if two tensors of one shape have gaps in the same places.
pub(super) fn compare(
    a: &Selection<'_>,
    b: &Selection<'_>,
    tolerance: Tolerance,
) -> Result<Option<Distance>> {
    let Some(parts) = stored_parts(a)? else { return Ok(None) };
    if stored_parts(b)?.as_ref() != Some(&parts) {
        return Ok(None);
    }
    let mut meter = Meter::new(tolerance);
    for axes in parts {
        let (left, right) = (Opened::narrowed(a, &axes)?, Opened::narrowed(b, &axes)?);
        let part = Grid { shape: b.shape(), axes };
        in_order::measure(&left, &right, part.runs(), &mut meter, Until::End)?;
    }
    Ok(Some(meter.finish()))
}

/// `None` if there are no gaps, or the parts are too few or too many to compare.
fn stored_parts(item: &Selection<'_>) -> Result<Option<Vec<Vec<Axis>>>> {
    let Some(covered) = item.layout()?.coverage() else { return Ok(None) };
    let part = |range: &StoredRange<'_>| {
        let axis =
            |it: std::ops::Range<u64>| Axis { first: it.start, step: 1, count: it.end - it.start };
        Vec::from_iter(range.elements().map(axis))
    };
    let mut parts = Vec::from_iter(item.entry().ranges()?.iter().map(part));
    parts.sort_by_cached_key(|part| Vec::from_iter(part.iter().map(|axis| axis.first)));
    parts.dedup();
    // A slice that is a fill of zeros takes no bytes, and so has no range.
    let count = |part: &Vec<Axis>| part.iter().map(|axis| axis.count).product::<u64>();
    let are_all = parts.iter().map(count).sum::<u64>() == covered;
    Ok((are_all && (1..=MOST_SLICES).contains(&parts.len())).then_some(parts))
}
