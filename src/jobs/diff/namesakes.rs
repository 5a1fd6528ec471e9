//! Compares two tensors that have one name.

use super::arrange::{Arranged, Candidates};
use super::budget::{Budget, Cost};
use super::distance::{Distance, Tolerance};
use super::fingerprint::Fingerprint;
use super::sketch::Sketch;
use super::streams::{self, Until};
use super::{axes, partial};
use crate::{Result, Selection};

/// So many orders of axes are tried sooner than both tensors are read to rule them out.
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
    if let distance @ Some(_) = partial::compare(a, b, tolerance)? {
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
) -> Arranged {
    let [from, to] = [a, b].map(|item| axes::labels(item.shape(), &[]));
    let orders = axes::orders(&from, &to).take(FEW_ORDERS + 1).count();
    let (len, is_reshaped) = (a.len(), a.shape() != b.shape());
    if len != b.len() || !is_reshaped && orders == 1 {
        return Ok(None);
    }
    let costs = [Cost::new(a)?, Cost::new(b)?];
    costs.iter().for_each(|&cost| budget.admit(cost, len));
    let one_pass = costs[0].beside(costs[1]).of(len);

    let pair = Candidates::new(a, b, tolerance, budget)?;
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
