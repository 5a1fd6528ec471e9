//! Says why a weight may not be what training had.

use tensorwire::Selection;

use super::terminal::{self, Repeated};
use super::text::Name;

/// Prints the first notes, for a command that has no column for them.
pub fn print_notes<'m>(items: impl IntoIterator<Item = Selection<'m>>) {
    let mut notes = Repeated::new(terminal::note, "weights have notes; `ls --weights` shows all");
    for weight in items.into_iter().filter_map(|item| item.weight()) {
        weight.note().inspect(|note| notes.push(format_args!("{}: {note}", Name(weight.name()))));
    }
    notes.finish();
}
