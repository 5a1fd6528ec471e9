//! Says how a weight is stored, and why it may not be what training had.

use tensorwire::{Quantization, Selection, Weight};

use super::terminal::{self, Repeated};
use super::text::Name;

/// Why a weight cannot be borrowed from the file, if that is down to how it was exported.
pub fn obstacle(weight: Weight<'_>) -> Option<&'static str> {
    let transposed = weight.permutation().map(|_| "transposed");
    weight.quantization().map(|_| "quantized").or(transposed)
}

/// Such as `4 bits, blocks of 32`.
pub fn scheme(quantization: Quantization<'_>) -> String {
    let bits = quantization.bits();
    match (quantization.block_size(), quantization.axis()) {
        (Some(size), _) => format!("{bits} bits, blocks of {size}"),
        (None, Some(_)) => format!("{bits} bits, per axis"),
        (None, None) => format!("{bits} bits, per tensor"),
    }
}

/// The name of its entry, if its own name was inferred.
pub fn inferred_from(weight: Weight<'_>) -> Option<&str> {
    weight.is_name_inferred().then(|| weight.entry().name())
}

/// Prints the first notes, for a command that has no column for them.
pub fn print_notes<'m>(items: impl IntoIterator<Item = Selection<'m>>) {
    let mut notes = Repeated::new(terminal::note, "weights have notes; `ls --weights` shows all");
    for weight in items.into_iter().filter_map(|item| item.weight()) {
        weight
            .note()
            .iter()
            .for_each(|note| notes.push(format_args!("{}: {note}", Name(weight.name()))));
    }
    notes.finish();
}
