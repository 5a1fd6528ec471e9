//! Holds a SavedModel's checkpoint against what its saver restores.
//!
//! Only the nodes that the saver's restore op runs count. Others may read another checkpoint, such
//! as the one that training started from.

use std::collections::{HashMap, HashSet};
use std::mem::replace;

use super::declared::Declared;
use super::is_variable_key;
use crate::base::budget::Budget;
use crate::base::error::{Excerpt, Result};
use crate::catalog::Catalog;
use crate::catalog::Entry;
use crate::catalog::graph::{AttributeValue, Graph, Node, ScopeKind};
use crate::tensor::DType;

#[derive(Default)]
pub(super) struct Restored {
    pub variables: u64,
    /// How many keys the checkpoint lacks, or has with another dtype or shape.
    pub misfits: u64,
    pub first_misfit: Option<String>,
}

pub(super) fn check(catalog: &Catalog, meta_graphs: &[Declared<'_>]) -> Result<Restored> {
    let has_saver = meta_graphs.iter().any(|declared| !declared.restore_op.is_empty());
    let Some(graph) = has_saver.then(|| catalog.container.graph(catalog)).transpose()?.flatten()
    else {
        return Ok(Restored::default());
    };
    let stored = catalog.entries().filter(Entry::is_in_checkpoint);
    let stored: HashMap<&[u8], Entry<'_>> = stored.map(|e| (e.name().as_bytes(), e)).collect();
    let (mut restored, mut budget) = (Restored::default(), Budget::new(catalog.limits()));
    let mut seen = HashSet::new();
    for node in restoring_nodes(&graph, meta_graphs) {
        for wanted in wanted_by(node, &mut budget)? {
            if !seen.insert(wanted.key.clone()) {
                continue;
            }
            restored.variables += u64::from(is_variable_key(&wanted.key));
            if let Some(misfit) = wanted.misfit(stored.get(&*wanted.key).copied(), &graph)? {
                let key = String::from_utf8_lossy(&wanted.key);
                restored.misfits += 1;
                restored.first_misfit.get_or_insert(format!("\"{}\" {misfit}", Excerpt(&key)));
            }
        }
    }
    Ok(restored)
}

/// The `RestoreV2` nodes that the restore ops depend on or call.
fn restoring_nodes<'g>(graph: &'g Graph<'g>, meta_graphs: &[Declared<'_>]) -> Vec<Node<'g>> {
    let mains = graph.scopes().filter(|scope| scope.kind() == ScopeKind::Main);
    let starts = mains.zip(meta_graphs).filter_map(|(main, declared)| {
        let name = str::from_utf8(declared.restore_op).ok()?;
        main.value(name.split(':').next()?)?.producer()
    });
    let (mut waiting, mut found) = (Vec::from_iter(starts), Vec::new());
    let mut seen_nodes = vec![false; graph.nodes().len()];
    let mut seen_scopes = vec![false; graph.scopes().len()];
    while let Some(node) = waiting.pop() {
        if replace(&mut seen_nodes[node.position()], true) {
            continue;
        }
        found.extend((node.op() == "RestoreV2").then_some(node));
        waiting.extend(node.inputs().filter_map(|edge| edge.value()?.producer()));
        let called = node.calls().filter_map(|call| call.scope()).chain(node.function());
        let called = called.filter(|scope| !replace(&mut seen_scopes[scope.position()], true));
        waiting.extend(called.flat_map(|scope| scope.nodes()));
    }
    found.sort_by_key(Node::position);
    found
}

/// One output of a `RestoreV2`.
struct Wanted {
    key: Vec<u8>,
    dtype: DType,
    /// Empty, or the whole shape and then a slice of it: `10 4 0,5:-`.
    slice: Vec<u8>,
}

fn wanted_by(node: Node<'_>, budget: &mut Budget) -> Result<Vec<Wanted>> {
    let dtypes = node.attribute("dtypes").map(|attribute| attribute.value()).transpose()?;
    let Some(AttributeValue::List(dtypes)) = dtypes else { return Ok(Vec::new()) };
    // The dtypes are all stored, whereas a constant can be a fill of any length.
    let mut strings = |input| -> Result<Vec<Vec<u8>>> {
        let constant = node.input(input).and_then(|value| value.entry());
        let Some(constant) = constant else { return Ok(Vec::new()) };
        budget.spend(constant.layout()?.stored_bytes().try_into().unwrap_or(usize::MAX))?;
        let copy =
            |text: &[u8]| budget.spend(text.len() + size_of::<Wanted>()).map(|()| text.into());
        constant.stream()?.strings()?.take(dtypes.len()).map(copy).collect()
    };
    let (keys, mut slices) = (strings(1)?, strings(2)?.into_iter());
    let wanted = keys.into_iter().zip(&dtypes).map(|(key, dtype)| Wanted {
        key,
        dtype: if let AttributeValue::DType(dtype) = dtype { *dtype } else { DType::Unknown },
        slice: slices.next().unwrap_or_default(),
    });
    Ok(wanted.collect())
}

impl Wanted {
    /// The end of a sentence about the key, if `stored` is not what is wanted.
    fn misfit<'g>(
        &self,
        stored: Option<Entry<'_>>,
        graph: &'g Graph<'g>,
    ) -> Result<Option<String>> {
        let Some(stored) = stored else { return Ok(Some("is missing".into())) };
        // An entry that could not be listed tells its own fault.
        if stored.dtype() == DType::Unknown {
            return Ok(None);
        }
        if stored.dtype() != self.dtype {
            return Ok(Some(format!("is {}, not {}", stored.dtype(), self.dtype)));
        }
        let shape = stored.shape();
        let fits = |wanted: &Vec<i64>| {
            let fits = |(&wanted, &size)| wanted == -1 || u64::try_from(wanted) == Ok(size);
            wanted.len() == shape.len() && wanted.iter().zip(shape).all(fits)
        };
        let wanted = self.shape(stored, graph)?.filter(|wanted| !fits(wanted));
        Ok(wanted.map(|wanted| {
            format!("has the shape {shape:?}, not {}", Excerpt(&format!("{wanted:?}")))
        }))
    }

    /// The shape that the graph needs, if it says. An unknown size is -1.
    fn shape<'g>(&self, stored: Entry<'_>, graph: &'g Graph<'g>) -> Result<Option<Vec<i64>>> {
        if let Some((whole, _)) = String::from_utf8_lossy(&self.slice).rsplit_once(' ') {
            return Ok(whole.split(' ').map(|size| size.parse().ok()).collect());
        }
        let Some(node) = graph.values_of(stored).find_map(|value| value.producer()) else {
            return Ok(None);
        };
        Ok(match node.attribute("shape").map(|attribute| attribute.value()).transpose()? {
            // The oldest op writes an unknown shape as that of a scalar.
            Some(AttributeValue::Shape(shape)) => {
                shape.filter(|shape| !(shape.is_empty() && node.op() == "Variable"))
            }
            _ => None,
        })
    }
}
