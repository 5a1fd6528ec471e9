//! Finds the slots among TF1's keys, whatever their optimizer is called.
//!
//! A slot's key extends that of its *owner*, the variable that it is kept for:
//!
//! ```text
//! dense/kernel/Opt_1          an optimizer called Opt
//! head/dense/kernel/Opt       one that was made in the scope `head`
//! dense/kernel/rt_0/Opt       likewise, for a part: what is left of `head/dense/kernel/part_0`
//! dense/kernel_slot_vr        Mesh TensorFlow, as in T5
//! ```
//!
//! So does `dense/bias`, if there is a variable `dense`. A suffix therefore counts only if it is
//! used the way an optimizer uses it, which [`Usage`] decides.

use std::collections::{HashMap, HashSet};

use super::Candidate;
use super::keys::{self, split_scope, unnumbered};

/// How many scopes may stand around an owner's key. The bound keeps the time linear.
const MOST_SCOPES: usize = 8;
const MESH_SLOTS: [&str; 5] = ["_slot_m", "_slot_v", "_slot_vc", "_slot_vr", "_momentum_v"];

/// The position of each floating-point variable, by its key.
type Positions<'a> = HashMap<&'a str, usize>;

/// Sets `is_state` for slots, and for the scalars of Keras optimizers.
pub(super) fn mark(tensors: &[Candidate<'_>], is_state: &mut [bool]) {
    let is_named =
        |(_, t): &(usize, &Candidate<'_>)| t.is_variable && !keys::is_object_based(t.name);
    let variables = tensors.iter().enumerate().filter(is_named);
    mark_hyperparameters(variables.clone(), is_state);

    let floats = variables.filter(|(_, tensor)| tensor.is_float);
    let positions: Positions<'_> = floats.clone().map(|(i, tensor)| (tensor.name, i)).collect();
    let extensions = floats.clone().filter_map(|(i, _)| Extension::of(i, tensors, &positions));
    let candidates = Vec::from_iter(extensions.filter(|found| found.may_be_slot(&positions)));
    // What has a slot is trained, and so is no slot itself.
    let owners: HashSet<usize> = candidates.iter().map(|slot| slot.owner).collect();
    let slots: HashSet<usize> = candidates.iter().map(|slot| slot.position).collect();
    let is_trainable = |(i, tensor): &(usize, &Candidate<'_>)| {
        let is_statistic = tensor.name.to_ascii_lowercase().contains("moving");
        owners.contains(i) || !(slots.contains(i) || tensor.shape.is_empty() || is_statistic)
    };
    let trainable = floats.filter(is_trainable).count();

    let mut usages: HashMap<&str, SuffixUse> = HashMap::new();
    for slot in &candidates {
        let usage = usages.entry(unnumbered(slot.suffix)).or_default();
        usage.add(slot, tensors[slot.owner].shape.len(), &positions);
        usage.is_refuted |= owners.contains(&slot.position);
    }
    for slot in candidates.iter().filter(|slot| !owners.contains(&slot.position)) {
        is_state[slot.position] |= MESH_SLOTS.contains(&slot.suffix)
            || keys::sounds_like_optimizer(slot.suffix)
            || usages[unnumbered(slot.suffix)].is_an_optimizers(trainable);
    }
}

/// Keras keeps an optimizer's counter, `decay` and other scalars in one scope.
fn mark_hyperparameters<'a>(
    variables: impl Iterator<Item = (usize, &'a Candidate<'a>)> + Clone,
    is_state: &mut [bool],
) {
    let scalars = variables.filter(|(_, tensor)| tensor.shape.is_empty());
    let scalars = scalars.map(|(i, tensor)| (i, split_scope(tensor.name)));
    let names: HashSet<(&str, &str)> = scalars.clone().map(|(_, name)| name).collect();
    for (position, (scope, _)) in scalars.filter(|(_, (scope, _))| !scope.is_empty()) {
        let has = |name| names.contains(&(scope, name));
        is_state[position] |= has("decay") && (has("iter") || has("iterations"));
    }
}

/// A variable whose key extends another's.
struct Extension<'a> {
    position: usize,
    owner: usize,
    /// The key up to the suffix, with the slash if there is one.
    stem: &'a str,
    suffix: &'a str,
    fit: Fit,
}

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Same,
    /// The owner's shape without one axis, as in Adafactor.
    Factored,
    Other,
}

impl<'a> Extension<'a> {
    fn of(position: usize, tensors: &[Candidate<'a>], positions: &Positions<'_>) -> Option<Self> {
        let Candidate { name, shape, .. } = tensors[position];
        let (scope, last) = split_scope(name);
        let in_mesh = ["_slot_", "_momentum_"].iter().find_map(|mark| {
            let (stem, _) = name.split_at(name.len() - last.len() + last.rfind(mark)?);
            Some((*positions.get(stem)?, stem))
        });
        let (owner, stem) = match in_mesh {
            Some(found) => found,
            None => (owner_in(scope, positions)?, &name[..=name.rfind('/')?]),
        };
        let fit = Fit::of(shape, tensors[owner].shape);
        Some(Self { position, owner, stem, suffix: &name[stem.len()..], fit })
    }

    fn has_sibling(&self, suffix: &str, positions: &Positions<'_>) -> bool {
        positions.contains_key(&*[self.stem, suffix].concat())
    }

    /// Whether it is one of the two slots that Adam and many others keep.
    fn is_in_pair(&self, positions: &Positions<'_>) -> bool {
        let has = |suffix: &str| self.has_sibling(suffix, positions);
        let name = self.suffix.strip_suffix("_1").unwrap_or(self.suffix);
        let moment =
            self.suffix.strip_suffix(['m', 'v']).filter(|s| s.is_empty() || s.ends_with('_'));
        has(name) && has(&[name, "_1"].concat())
            || moment.is_some_and(|name| has(&[name, "m"].concat()) && has(&[name, "v"].concat()))
    }

    fn may_be_slot(&self, positions: &Positions<'_>) -> bool {
        let is_mesh = MESH_SLOTS.contains(&self.suffix);
        let is_second_moment = self.suffix.ends_with('v') && self.is_in_pair(positions);
        let has_slots_name =
            !unnumbered(self.suffix).is_empty() && !keys::is_weight_name(self.suffix);
        match self.fit {
            Fit::Same => is_mesh || is_second_moment || has_slots_name,
            Fit::Factored => is_mesh || has_slots_name && self.is_in_pair(positions),
            Fit::Other => false,
        }
    }
}

/// The variable that the scope of a slot's key stands for.
fn owner_in(scope: &str, positions: &Positions<'_>) -> Option<usize> {
    let slashes = || scope.match_indices('/').map(|(at, _)| at);
    let unscoped = slashes().take(MOST_SCOPES).map(|at| &scope[at + 1..]);
    let last = split_scope(scope).1;
    let is_part =
        last.ends_with(|c: char| c.is_ascii_digit()) && "part".ends_with(unnumbered(last));
    let whole = slashes().rev().take(if is_part { MOST_SCOPES } else { 0 }).map(|at| &scope[..at]);
    [scope].into_iter().chain(whole).chain(unscoped).find_map(|key| positions.get(key).copied())
}

impl Fit {
    fn of(shape: &[u64], owner: &[u64]) -> Self {
        let common = shape.iter().zip(owner).take_while(|(a, b)| a == b).count();
        match owner.get(common + 1..) {
            _ if shape == owner => Self::Same,
            Some(rest) if !shape.is_empty() && rest == &shape[common..] => Self::Factored,
            _ => Self::Other,
        }
    }
}

/// How one suffix is used in a checkpoint.
#[derive(Default)]
struct SuffixUse {
    owners: HashSet<usize>,
    ranks: HashSet<usize>,
    has_pair: bool,
    /// Whether a variable with this suffix is trained.
    is_refuted: bool,
}

impl SuffixUse {
    fn add(&mut self, slot: &Extension<'_>, owners_rank: usize, positions: &Positions<'_>) {
        self.owners.insert(slot.owner);
        self.ranks.insert(owners_rank);
        self.has_pair = self.has_pair || slot.is_in_pair(positions);
    }

    /// An optimizer keeps two slots, or treats kernels and biases alike, or trains everything.
    fn is_an_optimizers(&self, trainable: usize) -> bool {
        !self.is_refuted
            && (self.has_pair || self.ranks.len() > 1 || self.owners.len() >= trainable)
    }
}
