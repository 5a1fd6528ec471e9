//! Takes values out of an object graph. TensorFlow fails on a key that it names and cannot find.
//!
//! An object's id is its position, so every object stays. One that loses all its values also loses
//! the references to it, or TensorFlow would count its variable as restored.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::catalog::{Catalog, Entry};
use crate::format::tf::checkpoint::object_graph::{self, ObjectGraph};
use crate::format::tf::schema::{
    object_reference, serialized_tensor, slot_reference, trackable, trackable_graph,
};
use crate::proto::Fields;
use crate::proto::writer::Output;

/// The encoded `graph` of `model`, with only the values whose keys are kept.
pub(super) fn keep(
    mut graph: Fields<'_>,
    catalog: &Catalog,
    is_kept: impl Fn(&[u8]) -> bool,
) -> Result<Vec<u8>> {
    let keys = catalog.entries().filter(Entry::is_in_checkpoint).map(|entry| entry.name_bytes());
    let dropped = keys.filter(|&key| !is_kept(key) && key != object_graph::KEY.as_bytes());
    let dropped: BTreeSet<&[u8]> = dropped.collect();
    if dropped.is_empty() {
        return Ok(graph.rest().into());
    }
    // A table's `K` is stored as `K-keys` and `K-values`.
    let is_dropped = |key: &[u8]| {
        let next = dropped.range::<&[u8], _>(key..).next();
        !key.is_empty() && !is_kept(key) && next.is_some_and(|next| next.starts_with(key))
    };

    let objects = ObjectGraph::new(graph)?;
    let mut is_gone = vec![false; objects.len()];
    for (object, is_gone) in is_gone.iter_mut().enumerate() {
        let (mut loses, mut keeps) = (false, false);
        objects.for_each_key(object, |key| {
            *if is_dropped(key) { &mut loses } else { &mut keeps } = true
        })?;
        objects.for_each_child(object, |_, _| keeps = true)?;
        *is_gone = loses && !keeps;
    }
    let is_cut = |number, item: Fields<'_>| {
        let leads_nowhere = |field| objects.id(item, field).map(|id| is_gone[id]);
        Ok(match number {
            trackable::CHILDREN => leads_nowhere(object_reference::NODE_ID)?,
            trackable::ATTRIBUTES => {
                item.last_bytes(serialized_tensor::CHECKPOINT_KEY)?.is_some_and(is_dropped)
            }
            trackable::SLOT_VARIABLES => {
                leads_nowhere(slot_reference::ORIGINAL_VARIABLE_NODE_ID)?
                    || leads_nowhere(slot_reference::SLOT_VARIABLE_NODE_ID)?
            }
            _ => false,
        })
    };

    let mut pruned = Vec::new();
    while let Some(object) = graph.next_message(trackable_graph::NODES)? {
        pruned.bytes_field(trackable_graph::NODES, &object.without(is_cut)?);
    }
    Ok(pruned)
}
