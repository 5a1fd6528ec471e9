//! What several commands need to know about an entry, without reading its values.

use std::fmt;

use serde::Serialize;
use tensorwire::Entry;

use crate::text::{self, Name};

/// What ends the key of a variable in an object-based checkpoint.
pub const VARIABLE_SUFFIX: &str = "/.ATTRIBUTES/VARIABLE_VALUE";

pub fn elements(entry: Entry<'_>) -> u64 {
    entry.shape().iter().fold(1, |product, &dim| product.saturating_mul(dim))
}

/// The bytes of all elements, packed; or as stored, if elements vary in size.
pub fn bytes(entry: Entry<'_>) -> u64 {
    match entry.dtype().bits() {
        Some(bits) => {
            let bytes = (u128::from(elements(entry)) * u128::from(bits)).div_ceil(8);
            bytes.try_into().unwrap_or(u64::MAX)
        }
        None => entry.layout().map_or(0, |layout| layout.stored_bytes()),
    }
}

/// Sums over entries. They stop at `u64::MAX`, which a few fills can reach.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    pub tensors: u64,
    pub elements: u64,
    pub bytes: u64,
}

impl Totals {
    pub fn add(&mut self, entry: Entry<'_>) {
        self.tensors += 1;
        self.elements = self.elements.saturating_add(elements(entry));
        self.bytes = self.bytes.saturating_add(bytes(entry));
    }
}

/// The start of the scope. A file stores a scope once, however many entries lie in it, so
/// handling all of it for each of them would take quadratic time.
pub fn scope(entry: Entry<'_>) -> &str {
    text::prefix(entry.scope(), text::LONGEST)
}

/// The keys that say in JSON which entry is meant. It displays as the name and the scope.
#[derive(Serialize)]
pub struct Identity<'m> {
    name: &'m str,
    scope: &'m str,
    dtype: &'static str,
    shape: &'m [u64],
}

impl<'m> Identity<'m> {
    pub fn of(entry: Entry<'m>) -> Self {
        let dtype = entry.dtype().name();
        Self { name: entry.name(), scope: scope(entry), dtype, shape: entry.shape() }
    }
}

impl fmt::Display for Identity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope {
            "" => Name(self.name).fmt(f),
            scope => write!(f, "{} (in {})", Name(self.name), Name(scope)),
        }
    }
}

/// Whether a variable of this name belongs to an optimizer, going by TensorFlow's conventions.
pub fn is_optimizer_state(name: &str) -> bool {
    const TF1_SLOTS: [&str; 10] = [
        "Adadelta",
        "Adagrad",
        "Adam",
        "AdamW",
        "Ftrl",
        "Momentum",
        "ProximalAdagrad",
        "RMSProp",
        "adam_m",
        "adam_v",
    ];
    fn unnumbered(part: &str) -> &str {
        part.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_')
    }

    if let Some(path) = name.strip_suffix(VARIABLE_SUFFIX) {
        let is_optimizer = |part| match unnumbered(part) {
            ".OPTIMIZER_SLOT" | "optimizer" | "optimizers" => true,
            other => other.ends_with("_optimizer"),
        };
        // A key is the shortest path to its variable, and in Keras 3 that to one of the model's
        // own weights can lead through the optimizer's list of them.
        let is_weight = path.contains("/_trainable_variables/") && !path.contains(".OPTIMIZER_");
        return !is_weight && path.split('/').any(is_optimizer);
    }
    let (owner, last) = name.rsplit_once('/').unwrap_or(("", name));
    let last = unnumbered(last);
    matches!(last, "beta1_power" | "beta2_power") || !owner.is_empty() && TF1_SLOTS.contains(&last)
}

#[test]
fn optimizer_state_is_told_from_weights() {
    let is_state = |path: &str| is_optimizer_state(&format!("{path}{VARIABLE_SUFFIX}"));
    assert!(is_state("net/kernel/.OPTIMIZER_SLOT/opt/m"));
    assert!(is_state("optimizer/_variables/2"));
    assert!(is_state("model/generator_optimizer/iter"));
    assert!(!is_state("optimizer/_trainable_variables/0"));
    assert!(!is_state("optimizer_head/kernel"));
    assert!(["w/Adam_1", "beta2_power", "bert/w/adam_v"].into_iter().all(is_optimizer_state));
    assert!(!["Adam", "Adam/w", "bn/momentum", "global_step"].into_iter().any(is_optimizer_state));
}
