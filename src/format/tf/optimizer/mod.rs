//! Tells an optimizer's state from a model's own variables. In doubt, a variable is the model's.

mod keys;
mod objects;
mod slots;

use super::checkpoint::object_graph::with_graph;
use crate::catalog::Catalog;

use crate::base::error::Result;
use crate::proto::Fields;

/// A tensor, as far as the rules need it.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub name: &'a str,
    pub shape: &'a [u64],
    pub is_float: bool,
    /// Whether it is a variable. The names of a graph's constants extend each other all the time.
    pub is_variable: bool,
}

/// For each tensor, whether it is optimizer state, going by names and shapes.
pub(crate) fn by_keys(tensors: &[Candidate<'_>]) -> Vec<bool> {
    let mut is_state: Vec<bool> = tensors.iter().map(|t| keys::is_state(t.name)).collect();
    slots::mark(tensors, &mut is_state);
    is_state
}

/// As [`by_keys`], but a TF2 object graph has the last word.
pub(crate) fn by_objects(tensors: &[Candidate<'_>], graph: Fields<'_>) -> Result<Vec<bool>> {
    let mut is_state = by_keys(tensors);
    objects::correct(graph, tensors, &mut is_state)?;
    Ok(is_state)
}

/// For each entry, whether it belongs to an optimizer: by the object graph, or else by the keys.
pub(crate) fn find(catalog: &Catalog) -> Vec<bool> {
    let stored = catalog.entries().map(|entry| Candidate {
        name: entry.name(),
        shape: entry.shape(),
        is_float: entry.dtype().is_float(),
        is_variable: entry.is_in_checkpoint(),
    });
    let stored: Vec<_> = stored.collect();
    let by_objects = with_graph(catalog, |graph| by_objects(&stored, graph));
    by_objects.ok().flatten().unwrap_or_else(|| by_keys(&stored))
}
