//! Decides which tensor of one model goes with which of the other.

use std::collections::{BTreeSet, HashMap};
use std::{hash::Hash, mem};

use tensorwire_tools::Item;

use super::fingerprint::{Fingerprint, Key, ROUNDS};
use super::rearrange::{Rearranged, Search};
use crate::ui::terminal::{self, Repeated};

pub struct Pairing<P, T> {
    pub pairs: Vec<P>,
    pub only_a: Vec<T>,
    pub only_b: Vec<T>,
}

/// Pairs equal names: within equal scopes first, and repeats in the order of the files.
pub fn by_name<'m>(a: Vec<Item<'m>>, b: Vec<Item<'m>>) -> Pairing<(Item<'m>, Item<'m>), Item<'m>> {
    let mut pairs = Vec::new();
    let (a, b) = by_key(a, b, |entry| (entry.name(), entry.scope()), &mut pairs);
    let (only_a, only_b) = by_key(a, b, |entry| entry.name(), &mut pairs);
    Pairing { pairs, only_a, only_b }
}

/// Moves the items with equal keys to `pairs`, and returns the rest.
fn by_key<T: Copy, K: Eq + Hash>(
    mut a: Vec<T>,
    b: Vec<T>,
    key: impl Fn(T) -> K,
    pairs: &mut Vec<(T, T)>,
) -> (Vec<T>, Vec<T>) {
    // The items of `b` with one key form a list: where it starts, and what follows each.
    let mut first = HashMap::with_capacity(b.len());
    let mut next = vec![None; b.len()];
    for (at, &item) in b.iter().enumerate().rev() {
        next[at] = first.insert(key(item), Some(at)).flatten();
    }
    let mut b: Vec<_> = b.into_iter().map(Some).collect();
    a.retain(|&item| {
        let at = first.get_mut(&key(item)).and_then(|first| mem::replace(first, next[(*first)?]));
        let partner = at.and_then(|at| b[at].take());
        pairs.extend(partner.map(|partner| (item, partner)));
        partner.is_none()
    });
    (a, b.into_iter().flatten().collect())
}

/// How many tensors on each side of a key are tried, which keeps pairing near linear.
const NEIGHBOURS: usize = 4;

/// Pairs tensors whose values agree. A fingerprint only proposes; each pair is then compared.
pub fn by_content<'m>(
    a: Vec<(Item<'m>, Fingerprint)>,
    b: Vec<(Item<'m>, Fingerprint)>,
    search: Search,
) -> Pairing<(Item<'m>, Item<'m>, Rearranged), Item<'m>> {
    let mut notes = Repeated::new(terminal::note, "tensors were not tried transposed");
    let mut partners: Vec<Option<(Item<'m>, Rearranged)>> = a.iter().map(|_| None).collect();
    let mut b: Vec<_> = b.into_iter().map(Some).collect();
    for round in 0..ROUNDS {
        let keyed = b.iter().enumerate().filter_map(|(at, b)| Some((b.as_ref()?.1[round]?, at)));
        let mut waiting: BTreeSet<(Key, usize)> = keyed.collect();
        for ((entry, keys), partner) in a.iter().zip(&mut partners) {
            let (Some(key), None) = (keys[round], &partner) else { continue };
            for candidate @ (_, at) in nearest(&waiting, key) {
                let Some((other, _)) = b[at] else { continue };
                let found = (|| search.find(&entry.entry().tensor()?, &other.entry().tensor()?))();
                match found {
                    Ok(None) => continue,
                    Ok(Some(how)) => {
                        waiting.remove(&candidate);
                        (*partner, b[at]) = (Some((other, how)), None);
                    }
                    Err(error) => notes.push(format_args!("{}: {error}", entry.identity())),
                }
                break;
            }
        }
    }
    notes.finish();

    let only_b = b.into_iter().flatten().map(|(entry, _)| entry).collect();
    let mut pairing = Pairing { pairs: Vec::new(), only_a: Vec::new(), only_b };
    for ((entry, _), partner) in a.into_iter().zip(partners) {
        match partner {
            Some((other, how)) => pairing.pairs.push((entry, other, how)),
            None => pairing.only_a.push(entry),
        }
    }
    pairing
}

/// The members of the key's group that are closest to it, the closest first.
fn nearest(waiting: &BTreeSet<(Key, usize)>, key: Key) -> Vec<(Key, usize)> {
    let above = waiting.range((key, 0)..).take(NEIGHBOURS);
    let below = waiting.range(..(key, 0)).rev().take(NEIGHBOURS);
    let mut near: Vec<_> = above.chain(below).copied().collect();
    near.retain(|(other, _)| other.group == key.group);
    near.sort_by_key(|(other, _)| other.rank.abs_diff(key.rank));
    near
}

#[test]
fn repeated_keys_pair_in_order() {
    let mut pairs = Vec::new();
    let rest = by_key(vec![10, 20, 11, 12], vec![15, 30, 16], |item| item / 10, &mut pairs);
    assert_eq!(pairs, [(10, 15), (11, 16)]);
    assert_eq!(rest, (vec![20, 12], vec![30]));
}
