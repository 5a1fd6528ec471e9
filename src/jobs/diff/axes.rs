//! The orders in which the axes of one tensor could be those of another.

/// An axis that is longer than 1. The others move no element.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Label {
    pub len: u64,
    /// Tells axes of one length apart, where their values are known.
    pub signature: u64,
}

/// The lengths of the axes that are not 1.
pub(super) fn squeezed(shape: &[u64]) -> Vec<u64> {
    shape.iter().copied().filter(|&len| len != 1).collect()
}

/// A label for each axis of the squeezed shape. `signatures` may be empty.
pub(super) fn labels(shape: &[u64], signatures: &[u64]) -> Vec<Label> {
    let signatures = signatures.iter().copied().chain(std::iter::repeat(0));
    let lens = squeezed(shape).into_iter();
    lens.zip(signatures).map(|(len, signature)| Label { len, signature }).collect()
}

/// Every `order` for which `from[order[i]] == to[i]`. There may be too many to try.
pub(super) fn orders(from: &[Label], to: &[Label]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let by_label = |labels: &[Label]| {
        let mut axes: Vec<_> = labels.iter().copied().zip(0_usize..).collect();
        axes.sort_unstable();
        axes
    };
    let (sources, targets) = (by_label(from), by_label(to));
    let fits = sources.iter().map(|axis| axis.0).eq(targets.iter().map(|axis| axis.0));
    // Like an odometer, whose wheels are the permutations among axes with one label.
    let turn = |sources: &Vec<(Label, usize)>| {
        let mut next = sources.clone();
        next.chunk_by_mut(|a, b| a.0 == b.0).any(next_permutation).then_some(next)
    };
    std::iter::successors(fits.then_some(sources), turn).map(move |sources| {
        let mut order = vec![0; sources.len()];
        sources.iter().zip(&targets).for_each(|(source, target)| order[target.1] = source.1);
        order
    })
}

/// Steps to the next order, lexically. After the last, goes back to the first and returns false.
fn next_permutation<T: Ord>(items: &mut [T]) -> bool {
    let Some(pivot) = items.windows(2).rposition(|pair| pair[0] < pair[1]) else {
        items.reverse();
        return false;
    };
    items[pivot + 1..].reverse();
    let larger = pivot + 1 + items[pivot + 1..].partition_point(|item| *item < items[pivot]);
    items.swap(pivot, larger);
    true
}

/// An order of squeezed axes as one of all axes. Those of length 1 go where `to` has them, as far
/// as possible.
pub(super) fn with_unit_axes(order: &[usize], from: &[u64], to: &[u64]) -> Box<[usize]> {
    let (units, long): (Vec<_>, Vec<_>) = (0..from.len()).partition(|&axis| from[axis] == 1);
    let (mut units, mut order) = (units.into_iter(), order.iter().map(|&axis| long[axis]));
    let next = |&len: &u64| if len == 1 { units.next() } else { order.next() };
    let mut axes: Vec<_> = to.iter().filter_map(next).collect();
    axes.extend(units);
    axes.into()
}

#[test]
fn orders_fit_the_shapes() {
    let all = |from: &[u64], to: &[u64]| orders(&labels(from, &[]), &labels(to, &[]));
    assert!(all(&[3, 3, 1, 8], &[8, 1, 3, 3]).eq([[2, 0, 1], [2, 1, 0]]));
    assert_eq!(*with_unit_axes(&[2, 0, 1], &[3, 3, 1, 8], &[8, 1, 3, 3]), [3, 2, 0, 1]);
    assert_eq!(all(&[2, 6], &[3, 4]).count(), 0);
    let distinct: std::collections::HashSet<_> =
        all(&[2, 3, 2, 3, 2, 2], &[3, 3, 2, 2, 2, 2]).collect();
    assert_eq!(distinct.len(), 2 * 24);
    assert!(orders(&labels(&[2; 3], &[7, 8, 9]), &labels(&[2; 3], &[9, 7, 8])).eq([[2, 0, 1]]));
}
