//! Finds the optimizers in a TF2 object graph by what they hold, whatever they are called.

use std::collections::HashMap;

use super::{Candidate, keys};
use crate::base::error::Result;
use crate::format::tf::checkpoint::object_graph::ObjectGraph;
use crate::proto::Fields;

/// What is known of one object.
#[derive(Clone, Copy, Default)]
struct Marks {
    is_optimizer: bool,
    /// What an optimizer holds it as.
    ownership: Ownership,
    /// Whether the root leads to it by a way that passes no optimizer.
    is_models: bool,
}

/// In rising order of certainty.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Ownership {
    #[default]
    Not,
    /// Such as the learning rate. It is state if it is a scalar.
    Attribute,
    State,
    Trained,
}

/// Overrules `is_state` for the keys that the graph decides.
pub(super) fn correct(
    graph: Fields<'_>,
    tensors: &[Candidate<'_>],
    is_state: &mut [bool],
) -> Result<()> {
    let graph = ObjectGraph::new(graph)?;
    let mut marks = vec![Marks::default(); graph.len()];
    mark_optimizers(&graph, &mut marks)?;
    mark_model(&graph, &mut marks)?;

    let variables = tensors.iter().enumerate().filter(|(_, tensor)| tensor.is_variable);
    let positions: HashMap<&[u8], usize> = variables.map(|(i, t)| (t.name.as_bytes(), i)).collect();
    for (object, marks) in marks.iter().enumerate() {
        graph.for_each_key(object, |key| {
            let Some(&position) = positions.get(key) else { return };
            is_state[position] = match marks.ownership {
                Ownership::Trained => false,
                Ownership::State => true,
                Ownership::Attribute | Ownership::Not if marks.is_models => false,
                Ownership::Attribute => is_state[position] || tensors[position].shape.is_empty(),
                Ownership::Not => is_state[position],
            };
        })?;
    }
    Ok(())
}

fn mark_optimizers(graph: &ObjectGraph<'_>, marks: &mut [Marks]) -> Result<()> {
    let hold = |marks: &mut Marks, ownership| marks.ownership = marks.ownership.max(ownership);
    // Each is gone through once, however many optimizers share it.
    let mut collections: HashMap<usize, Ownership> = HashMap::new();
    for object in 0..graph.len() {
        let mut has_slots = false;
        graph.for_each_slot(object, |owner, slot| {
            has_slots = true;
            hold(&mut marks[owner], Ownership::Trained);
            hold(&mut marks[slot], Ownership::State);
        })?;
        if !has_slots && !has_optimizers_attributes(graph, object)? {
            continue;
        }
        marks[object].is_optimizer = true;
        graph.for_each_child(object, |name, child| {
            let ownership = match name {
                b"_variables" => Ownership::State,
                b"_trainable_variables" => Ownership::Trained,
                b"loss_scale" => Ownership::Attribute,
                _ => return hold(&mut marks[child], Ownership::Attribute),
            };
            collections
                .entry(child)
                .and_modify(|known| *known = ownership.max(*known))
                .or_insert(ownership);
        })?;
    }
    collections.into_iter().try_for_each(|(collection, ownership)| {
        graph.for_each_child(collection, |_, item| hold(&mut marks[item], ownership))
    })
}

/// Keras 3 and late Keras 2 record no slots, and plain SGD has none.
fn has_optimizers_attributes(graph: &ObjectGraph<'_>, object: usize) -> Result<bool> {
    const TELLING: [&[&str]; 3] = [
        &["_variables", "_iterations"],
        &["_variables", "iterations", "_trainable_variables"],
        &["iter", "decay"],
    ];
    let mut found: Vec<&str> = Vec::new();
    graph.for_each_child(object, |name, _| {
        let telling = TELLING.iter().copied().flatten().find(|known| known.as_bytes() == name);
        found.extend(telling.filter(|name| !found.contains(name)));
    })?;
    // The root is where people keep their own counters and settings.
    Ok(object != 0 && TELLING.iter().any(|names| names.iter().all(|name| found.contains(name))))
}

fn mark_model(graph: &ObjectGraph<'_>, marks: &mut [Marks]) -> Result<()> {
    let mut waiting: Vec<usize> =
        marks.first().filter(|root| !root.is_optimizer).map(|_| 0).into_iter().collect();
    while let Some(object) = waiting.pop() {
        graph.for_each_child(object, |name, child| {
            let is_optimizer =
                marks[child].is_optimizer || str::from_utf8(name).is_ok_and(keys::names_optimizer);
            if !is_optimizer && !std::mem::replace(&mut marks[child].is_models, true) {
                waiting.push(child);
            }
        })?;
    }
    Ok(())
}
