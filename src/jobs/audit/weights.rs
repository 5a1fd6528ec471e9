//! Tensors that the model stores and no node uses.

use std::collections::HashSet;

use super::tf::{Loader, mains};
use super::{NoteKind, Report};
use crate::graph::Graph;
use crate::tensor::element_count;
use crate::{DType, Format, Model};

pub(super) fn note_unused<'g>(
    model: &Model,
    graph: &'g Graph<'g>,
    loaders: &[Loader],
    report: &mut Report,
) {
    let fetched = mains(graph).zip(loaders).flat_map(|(main, loader)| {
        loader.fetched().filter_map(move |name| Some(main.value(name)?.position()))
    });
    let fetched: HashSet<usize> = fetched.collect();
    for entry in model.entries().filter(|entry| is_weight(entry.dtype(), entry.shape())) {
        let mut values = graph.values_of(entry).peekable();
        let is_unused = if values.peek().is_some() {
            values.all(|value| {
                value.uses().next().is_none()
                    && !value.is_output()
                    && !fetched.contains(&value.position())
            })
        } else {
            // A checkpoint also holds what is restored into tables and iterators.
            let is_variable = !entry.short_name().contains("/.ATTRIBUTES/");
            model.format() == Format::TfSavedModel
                && is_variable
                && entry.layout().is_ok_and(|layout| layout.has_checksum())
                && entry.ranges().is_ok_and(|slices| slices.len() == 1)
        };
        if is_unused {
            report.note(NoteKind::UnusedWeights, entry.name());
        }
    }
}

/// Exporters leave scalars, axes and names behind by the hundred.
fn is_weight(dtype: DType, shape: &[u64]) -> bool {
    const MOST_AXES: u64 = 8;
    match dtype {
        DType::String | DType::I32 | DType::I64 => element_count(shape) > MOST_AXES,
        _ => element_count(shape) > 1,
    }
}
