//! Pairs the tensors that have one name, with regard to their scopes.

use std::collections::HashMap;
use std::hash::Hash;

use crate::{Format, Model, Selection};

type Pairs<'m> = Vec<(Selection<'m>, Selection<'m>)>;

/// Pairs equal names: within one scope first, and repeats in the order of the files.
/// Returns the pairs, in the order of the first model, and what is left of each model.
pub(super) fn pair<'m>(
    items: [Vec<Selection<'m>>; 2],
    scopes: &Scopes,
) -> (Pairs<'m>, [Vec<Selection<'m>>; 2]) {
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
    (pairs.collect(), rest)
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

/// A scope, with all those around it. The top level is 0.
#[derive(Clone, Copy, Default)]
struct Scope {
    id: u32,
    /// Shared by the functions of TensorFlow whose names differ only in their serial number.
    family: u32,
}

/// Numbers the scopes of two models, so that equal ones have one number.
pub(super) struct Scopes {
    /// For each model, by the entry's position.
    of_entries: [Vec<Scope>; 2],
    /// For each id, whether each model has tensors in that scope.
    used_by: Vec<[bool; 2]>,
}

impl Scopes {
    pub fn new(models: [&Model; 2]) -> Self {
        let (mut names, mut paths) = (HashMap::new(), HashMap::new());
        let of_entries = models.map(|model| {
            let has_serial_numbers = model.format() != Format::Onnx;
            // A file stores a long name once, however many tensors lie in it. It is hashed once.
            let mut by_address = HashMap::new();
            let mut enclose = |inner: Scope, name| {
                let [name, stem] =
                    *by_address.entry(std::ptr::from_ref(name)).or_insert_with(|| {
                        let stem =
                            if has_serial_numbers { without_serial_number(name) } else { name };
                        [name, stem].map(|text| number(&mut names, text))
                    });
                let id = number(&mut paths, (inner.id, name));
                Scope { id, family: number(&mut paths, (inner.family, stem)) }
            };
            let entries = model.entries();
            Vec::from_iter(entries.map(|it| it.scope_path().fold(Scope::default(), &mut enclose)))
        });
        let mut used_by = vec![[false; 2]; paths.len() + 1];
        for (side, scopes) in of_entries.iter().enumerate() {
            scopes.iter().for_each(|scope| used_by[scope.id as usize][side] = true);
        }
        Self { of_entries, used_by }
    }

    fn of(&self, side: usize, item: &Selection<'_>) -> Scope {
        match item.weight() {
            Some(_) => Scope::default(),
            None => self.of_entries[side][item.entry().position()],
        }
    }

    /// Whether two tensors lie in one scope, or in a function that was only numbered anew.
    pub fn correspond(&self, a: &Selection<'_>, b: &Selection<'_>) -> bool {
        let (a, b) = (self.of(0, a), self.of(1, b));
        let is_shared = |scope: Scope| self.used_by[scope.id as usize] == [true; 2];
        a.id == b.id || a.family == b.family && !is_shared(a) && !is_shared(b)
    }
}

/// The same number for equal keys, from 1 on.
fn number<K: Eq + Hash>(numbers: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32 + 1;
    *numbers.entry(key).or_insert(next)
}

/// TensorFlow ends each function's name with a counter of the process: `__inference_call_142`.
fn without_serial_number(name: &[u8]) -> &[u8] {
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
