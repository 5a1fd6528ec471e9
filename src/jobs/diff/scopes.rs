//! Numbers the scopes of two models, so that equal ones have one number.

use std::collections::HashMap;
use std::hash::Hash;

use crate::{Format, Model, Selection};

/// A scope, with all those around it. The top level is 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    pub id: u32,
    /// Shared by the functions of TensorFlow whose names differ only in their serial number.
    pub family: u32,
}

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

    pub fn of(&self, side: usize, item: &Selection<'_>) -> Scope {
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
