//! Compares two tensors that have one name.

use std::ops::Range;

use super::arrange::{Attempt, Pair};
use super::axes;
use super::budget::{Budget, Cost};
use super::distance::{Distance, Meter, Tolerance};
use super::fingerprint::Fingerprint;
use super::sketch::Sketch;
use super::streams::{self, Until, open_box};
use crate::jobs::values::{self, Axis, Grid};
use crate::{Result, Selection};

/// Up to this many orders of axes are simply tried. With more, fingerprints rule most out first.
const FEW_ORDERS: usize = 24;

/// Reads both tensors through. Returns their distance, if they have one shape.
pub(super) fn compare(
    a: &Selection<'_>,
    b: &Selection<'_>,
    tolerance: Tolerance,
) -> Result<Option<Distance>> {
    if a.shape() != b.shape() {
        return a.verify().and(b.verify()).map(|_| None);
    }
    if let distance @ Some(_) = compare_stored_parts(a, b, tolerance)? {
        return Ok(distance);
    }
    Ok(Some(streams::in_order([a, b], tolerance, Until::End)?.0))
}

/// Looks for a shape or an order of axes in which two tensors agree, if they do not as they are.
pub(super) fn rearrange(
    a: &Selection<'_>,
    b: &Selection<'_>,
    tolerance: Tolerance,
    budget: &mut Budget,
) -> Attempt {
    let [from, to] = [a, b].map(|item| axes::labels(item.shape(), &[]));
    let orders = axes::orders(&from, &to).take(FEW_ORDERS + 1).count();
    let (len, is_reshaped) = (a.len(), a.shape() != b.shape());
    if len != b.len() || !is_reshaped && orders == 1 {
        return Ok(None);
    }
    let costs = [Cost::new(a)?, Cost::new(b)?];
    costs.iter().for_each(|&cost| budget.admit(cost, len));
    let one_pass = costs[0].beside(costs[1]).of(len);

    let pair = Pair::new(a, b, tolerance, budget)?;
    if is_reshaped && let found @ Some(_) = pair.in_order(budget)? {
        return Ok(found);
    }
    if orders > FEW_ORDERS {
        budget.spend(one_pass)?;
        let (from, to) = (Fingerprint::new(a)?.labels(a), Fingerprint::new(b)?.labels(b));
        let found = pair.transposed([&from, &to], budget)?;
        if found.is_some() || tolerance.is_exact() {
            return Ok(found);
        }
        if a.dtype().is_float() && b.dtype().is_float() {
            budget.spend(one_pass)?;
            let [_, transposed] = Sketch::new(a)?.gaps(&Sketch::new(b)?, len, tolerance);
            if transposed.is_none() {
                return Ok(None);
            }
        }
    }
    pair.transposed([&from, &to], budget)
}

/// Reading one slice looks at all of them. TensorFlow saves such a slot in just one.
const MOST_SLICES: usize = 256;

/// The distance between the stored parts, if two tensors of one shape have gaps in the same places,
/// as an optimizer's slots may.
fn compare_stored_parts(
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
