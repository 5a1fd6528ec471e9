//! How a weight is stored.

use serde::Serialize;

use crate::Weight;
use crate::base::text;

/// How a [`Weight`] is stored, in serializable form.
#[derive(Debug, Serialize)]
pub struct Origin<'m> {
    inferred_name: bool,
    entries: Vec<&'m str>,
    stored_shape: &'m [u64],
    permutation: Option<&'m [usize]>,
    quantization: Option<Scheme>,
    note: Option<&'static str>,
}

#[derive(Debug, Serialize)]
struct Scheme {
    bits: u32,
    axis: Option<usize>,
    block_size: Option<u64>,
}

impl<'m> Origin<'m> {
    /// Gathers what the weight's methods tell.
    pub fn new(weight: Weight<'m>) -> Self {
        Self {
            inferred_name: weight.is_name_inferred(),
            entries: weight
                .entries()
                .map(|entry| text::prefix(entry.name(), text::LONGEST))
                .collect(),
            stored_shape: weight.stored_shape(),
            permutation: weight.permutation(),
            quantization: weight.quantization().map(|found| Scheme {
                bits: found.bits(),
                axis: found.axis(),
                block_size: found.block_size(),
            }),
            note: weight.note().map(|note| note.name()),
        }
    }
}
