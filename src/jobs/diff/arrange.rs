//! Finds whether one tensor holds the values of another, reshaped or with its axes permuted.

use super::axes::{self, Label};
use super::budget::{Budget, Cost};
use super::distance::{Distance, Tolerance};
use super::streams::{self, Until};
use crate::{Result, Selection};

/// How the values of two tensors agree. A million of these may be held, so it is small.
#[derive(Debug)]
pub(super) struct Agreement {
    /// `b` is `a.transpose(axes)`, but for axes of length 1. `None` if the order is unchanged.
    pub axes: Option<Box<[usize]>>,
    /// `None` if the values are equal.
    inexact: Option<Box<Distance>>,
}

impl Agreement {
    pub fn new(axes: Option<Box<[usize]>>, distance: Distance) -> Self {
        Self { axes, inexact: distance.largest_at.map(|_| Box::new(distance)) }
    }

    pub fn distance(&self) -> Distance {
        self.inexact.as_deref().copied().unwrap_or(Distance::ZERO)
    }
}

/// What came of trying one arrangement: `None` if the values do not agree in it.
pub(super) type Attempt = Result<Option<Agreement>>;

/// Two tensors that may be partners. To be compared, they must have as many elements.
pub(super) struct Pair<'m> {
    pub a: &'m Selection<'m>,
    pub b: &'m Selection<'m>,
    pub tolerance: Tolerance,
    pub cost: Cost,
}

impl<'m> Pair<'m> {
    pub fn new(
        a: &'m Selection<'m>,
        b: &'m Selection<'m>,
        tolerance: Tolerance,
        budget: &mut Budget,
    ) -> Result<Self> {
        let cost = Cost::new(a)?.beside(Cost::new(b)?);
        // Finding that out took time too.
        budget.spend(cost.of(0))?;
        Ok(Self { a, b, tolerance, cost })
    }

    pub fn in_order(&self, budget: &mut Budget) -> Attempt {
        budget.attempt(|budget| {
            // The comparison may have to go to the end, but only what it reads is counted.
            budget.check(self.cost.of(self.a.len()))?;
            let pair = [self.a, self.b];
            let (distance, read) = streams::in_order(pair, self.tolerance, Until::Difference)?;
            budget.record(self.cost.of(read));
            Ok((distance.differing == 0).then(|| Agreement::new(None, distance)))
        })
    }

    /// Tries each order that takes the labels of `a` to those of `b`, and moves an axis.
    pub fn transposed(&self, [from, to]: [&[Label]; 2], budget: &mut Budget) -> Attempt {
        for order in axes::orders(from, to).filter(|order| !order.is_sorted()) {
            if let Some(distance) = budget.attempt(|budget| self.in_axis_order(&order, budget))? {
                let axes = axes::with_unit_axes(&order, self.a.shape(), self.b.shape());
                return Ok(Some(Agreement::new(Some(axes), distance)));
            }
        }
        Ok(None)
    }
}
