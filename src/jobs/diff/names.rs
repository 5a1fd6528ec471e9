//! Pairs the tensors that have one name.

use super::scopes::{Scope, Scopes};
use crate::Selection;

pub(super) struct Namesakes<'m> {
    /// In the order of the first model.
    pub pairs: Vec<(Selection<'m>, Selection<'m>)>,
    pub rest: [Vec<Selection<'m>>; 2],
}

/// Pairs equal names: within one scope first, and repeats in the order of the files.
pub(super) fn pair<'m>(items: [Vec<Selection<'m>>; 2], scopes: &Scopes) -> Namesakes<'m> {
    let mut partners = vec![None; items[0].len()];
    let mut free = items.each_ref().map(|items| Vec::from_iter(0..items.len()));
    let [same, alike, any]: [fn(Scope) -> u32; 3] = [|it| it.id, |it| it.family, |_| 0];
    // Text and numbers mostly share a name by chance, so they pair last, and never across scopes.
    for (place, by_kind) in
        [(same, true), (alike, true), (any, true), (same, false), (alike, false)]
    {
        let key = |side: usize, at: usize| {
            let item = &items[side][at];
            let is_text = by_kind && item.dtype().size().is_none();
            (item.name_bytes(), place(scopes.of(side, item)), is_text)
        };
        pair_by_key(&mut free, key, |a, b| partners[a] = Some(b));
    }
    let pairs =
        items[0].iter().zip(partners).filter_map(|(a, b)| Some((a.clone(), items[1][b?].clone())));
    let rest = [0, 1].map(|side| {
        free[side].sort_unstable();
        free[side].iter().map(|&at| items[side][at].clone()).collect()
    });
    Namesakes { pairs: pairs.collect(), rest }
}

/// Takes the positions with equal keys out of `free`, two at a time and the lowest first.
fn pair_by_key<K: Ord>(
    free: &mut [Vec<usize>; 2],
    key: impl Fn(usize, usize) -> K,
    mut found: impl FnMut(usize, usize),
) {
    for (side, free) in free.iter_mut().enumerate() {
        free.sort_by_cached_key(|&at| (key(side, at), at));
    }
    let [a, b] = free;
    let mut others = std::mem::take(b).into_iter().peekable();
    a.retain(|&at| {
        let wanted = key(0, at);
        b.extend(std::iter::from_fn(|| others.next_if(|&other| key(1, other) < wanted)));
        others.next_if(|&other| key(1, other) == wanted).map(|other| found(at, other)).is_none()
    });
    b.extend(others);
}

#[test]
fn repeated_keys_pair_in_order() {
    let items = [vec![10, 20, 11, 12], vec![15, 30, 16, 5]];
    let (mut free, mut pairs) = ([vec![0, 1, 2, 3], vec![0, 1, 2, 3]], Vec::new());
    pair_by_key(&mut free, |side, at| items[side][at] / 10, |a, b| pairs.push((a, b)));
    assert_eq!(pairs, [(0, 0), (2, 2)]);
    assert_eq!(free, [[3, 1], [3, 1]]);
}
