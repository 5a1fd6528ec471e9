//! Pairs tensors whose values are equal. A fingerprint only proposes; each pair is then compared.

use std::collections::BTreeSet;

use super::arrange::{Attempt, Pair};
use super::budget::Budget;
use super::distance::Tolerance;
use super::fingerprint::{Fingerprint, hash};
use super::matching::Matching;
use crate::Selection;

#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Identical,
    Reshaped,
    Transposed,
    /// Floats of any two widths, in row-major order.
    Retyped,
    RetypedAndTransposed,
}

impl Likeness {
    /// What two tensors that are alike in this way have in common.
    fn key(self, item: &Selection<'_>, print: &Fingerprint) -> Option<u64> {
        let dtype = item.dtype().unquantized();
        match self {
            Self::Identical => Some(hash((dtype, item.shape(), print.in_order))),
            Self::Reshaped => Some(hash((dtype, item.len(), print.in_order))),
            Self::Transposed => Some(hash((dtype, print.transposed(item)?))),
            Self::Retyped => dtype.is_float().then(|| hash((item.len(), print.in_order))),
            Self::RetypedAndTransposed => print.transposed(item).filter(|_| dtype.is_float()),
        }
    }

    fn confirm(self, [a, b]: [(&Selection<'_>, &Fingerprint); 2], budget: &mut Budget) -> Attempt {
        let pair = Pair::new(a.0, b.0, Tolerance::default(), budget)?;
        match self {
            _ if a.0.len() != b.0.len() => Ok(None),
            Self::Identical | Self::Reshaped | Self::Retyped => pair.in_order(budget),
            Self::Transposed | Self::RetypedAndTransposed => {
                pair.transposed([&a.1.labels(a.0), &b.1.labels(b.0)], budget)
            }
        }
    }
}

/// `prints` has a fingerprint for each tensor of `matching`.
pub(super) fn pair(
    matching: &mut Matching<'_>,
    prints: [Vec<Fingerprint>; 2],
    budget: &mut Budget,
) {
    use Likeness::*;

    // The closest first.
    for likeness in [Identical, Reshaped, Transposed, Retyped, RetypedAndTransposed] {
        let keyed = |b: usize| Some((likeness.key(&matching.b[b], &prints[1][b])?, b));
        let mut waiting: BTreeSet<_> = matching.free_b().filter_map(keyed).collect();
        for (a, print) in prints[0].iter().enumerate() {
            let item = &matching.a[a].clone();
            if waiting.is_empty() || !matching.is_searching(a) {
                continue;
            }
            let Some(key) = likeness.key(item, print) else { continue };
            let found = waiting.range((key, 0)..=(key, usize::MAX)).find_map(|&(_, b)| {
                let pair = [(item, print), (&matching.b[b], &prints[1][b])];
                Some((b, budget.attempt(|budget| likeness.confirm(pair, budget)).transpose()?))
            });
            match found {
                Some((b, Ok(agreement))) => {
                    waiting.remove(&(key, b));
                    matching.join(a, b, agreement);
                }
                Some((_, Err(error))) => matching.stop(item, error),
                None => {}
            }
        }
    }
}
