//! Pairs the tensors that have one name.

use std::collections::HashMap;

use tensorwire::{Format, Model};

use crate::Item;

pub(super) struct Namesakes<'m> {
    /// In the order of the first model.
    pub pairs: Vec<(Item<'m>, Item<'m>)>,
    pub rest: [Vec<Item<'m>>; 2],
}

/// Pairs equal names: within one scope first, and repeats in the order of the files.
pub(super) fn pair<'m>(items: [Vec<Item<'m>>; 2], scopes: &Scopes) -> Namesakes<'m> {
    let mut partners = vec![None; items[0].len()];
    let mut free = items.each_ref().map(|items| Vec::from_iter(0..items.len()));
    let rounds: [fn(Scope) -> usize; 3] = [|scope| scope.id, |scope| scope.family, |_| 0];
    for place in rounds {
        let key = |item: Item<'m>| (item.name_bytes(), place(scopes.of(item)));
        pair_by_key(&mut free, |side, at| key(items[side][at]), |a, b| partners[a] = Some(b));
    }
    let pairs = items[0].iter().zip(partners).filter_map(|(&a, b)| Some((a, items[1][b?])));
    let rest = [0, 1].map(|side| {
        free[side].sort_unstable();
        free[side].iter().map(|&at| items[side][at]).collect()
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

/// Numbers for the scopes of two models. A file stores a long scope once, however many tensors lie
/// in it, so it is hashed only once.
pub(super) struct Scopes {
    by_address: HashMap<(usize, usize), Scope>,
    /// For each id, whether each model has tensors in that scope.
    used_by: Vec<[bool; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    id: usize,
    /// Shared by the functions of TensorFlow whose names differ only in their serial number.
    family: usize,
}

impl Scopes {
    pub fn new(models: [&Model; 2]) -> Self {
        let mut scopes = Self { by_address: HashMap::new(), used_by: vec![[true; 2]] };
        let (mut ids, mut families) = (HashMap::new(), HashMap::new());
        for (side, model) in models.into_iter().enumerate() {
            let has_serial_numbers = model.format() != Format::Onnx;
            let names = model.entries().map(|entry| Item::from(entry).scope_bytes());
            for name in names.filter(|name| !name.is_empty()) {
                scopes.by_address.entry(address(name)).or_insert_with(|| {
                    let id = *ids.entry(name).or_insert(scopes.used_by.len());
                    scopes.used_by.resize(ids.len() + 1, [false; 2]);
                    scopes.used_by[id][side] = true;
                    let stem = if has_serial_numbers { without_serial_number(name) } else { name };
                    Scope { id, family: *families.entry(stem).or_insert(id) }
                });
            }
        }
        scopes
    }

    fn of(&self, item: Item<'_>) -> Scope {
        match item.scope_bytes() {
            [] => Scope::default(),
            name => self.by_address[&address(name)],
        }
    }

    /// Whether two tensors lie in one scope, or in a function that was only numbered anew.
    pub fn correspond(&self, a: Item<'_>, b: Item<'_>) -> bool {
        let (a, b) = (self.of(a), self.of(b));
        let is_shared = |scope: Scope| self.used_by[scope.id] == [true; 2];
        a.id == b.id || a.family == b.family && !is_shared(a) && !is_shared(b)
    }
}

fn address(name: &[u8]) -> (usize, usize) {
    (name.as_ptr().addr(), name.len())
}

/// TensorFlow ends each function's name with a counter of the process: `__inference_call_142`.
pub(super) fn without_serial_number(name: &[u8]) -> &[u8] {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let stem = &name[..name.len() - digits];
    if stem.ends_with(b"_") { stem } else { name }
}

#[test]
fn repeated_keys_pair_in_order() {
    let items = [vec![10, 20, 11, 12], vec![15, 30, 16, 5]];
    let (mut free, mut pairs) = ([vec![0, 1, 2, 3], vec![0, 1, 2, 3]], Vec::new());
    pair_by_key(&mut free, |side, at| items[side][at] / 10, |a, b| pairs.push((a, b)));
    assert_eq!(pairs, [(0, 0), (2, 2)]);
    assert_eq!(free, [[3, 1], [3, 1]]);
}
