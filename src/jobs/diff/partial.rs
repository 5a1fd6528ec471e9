//! Compares variables whose slices cover only part of them, as an optimizer's slots may.

use std::ops::Range;

use super::distance::{Distance, Meter, Tolerance};
use super::streams::{self, Until, open_box};
use crate::jobs::values::{self, Axis, Grid};
use crate::{Result, Selection};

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
    for part in parts {
        let streams = [open_box(a, &part)?, open_box(b, &part)?];
        streams::measure(&streams, None, &part, &mut meter, Until::End)?;
    }
    Ok(Some(meter.finish()))
}

/// `None` if there are no gaps, or the parts are too few or too many to compare.
fn stored_parts<'a>(item: &'a Selection<'_>) -> Result<Option<Vec<Grid<'a>>>> {
    let Some(covered) = item.layout()?.coverage() else { return Ok(None) };
    let mut parts = values::stored_parts(item)?;
    parts.sort_by_cached_key(|part| Vec::from_iter(part.iter().map(|range| range.start)));
    let axis = |it: &Range<u64>| Axis { first: it.start, step: 1, count: it.end - it.start };
    let grid = |part: &Vec<_>| Grid { shape: item.shape(), axes: part.iter().map(axis).collect() };
    let parts = Vec::from_iter(parts.iter().map(grid));
    // A slice that is a fill of zeros takes no bytes, and so has no range.
    let are_all = parts.iter().map(Grid::count).sum::<u64>() == covered;
    Ok((are_all && (1..=MOST_SLICES).contains(&parts.len())).then_some(parts))
}
