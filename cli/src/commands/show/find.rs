//! Finds the tensor that the user means, among those that pass the filters.

use tensorwire::{ErrorKind, Model, Selection};

use crate::error::{Result, bail};
use crate::ui::text::{self, Name, Plural};

const LISTED: usize = 5;

pub fn find<'m>(
    model: &'m Model,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    name: Option<&str>,
    nth: Option<usize>,
) -> Result<Selection<'m>> {
    let Some(first) = items.clone().next() else { bail!("the model has no tensors") };
    // A name that one tensor has means that one. Filters and --nth choose among namesakes.
    let stored_name = name.map(|name| match first.weight() {
        Some(_) => model.weight(name).map(|weight| weight.name()),
        None => model.find(name).map(|entry| entry.name()),
    });
    let name = match stored_name {
        Some(Err(error)) if error.kind() == ErrorKind::Ambiguous => name,
        found => found.transpose()?,
    };
    let is_stored_name = items.clone().any(|item| Some(item.name()) == name);
    let is_meant = |item: &Selection<'m>| match is_stored_name {
        true => Some(item.name()) == name,
        false => name.is_none() || [item.human_name(), Some(item.short_name())].contains(&name),
    };
    let mut meant = items.filter(is_meant);
    let count = Plural(meant.clone().count() as u64, "tensor");
    match (count.0, nth, name.map(Name)) {
        (0, _, Some(name)) => bail!("the filters leave out {name}"),
        (2.., None, None) => bail!("there are {count}; name one"),
        (2.., None, Some(name)) => {
            let places = meant.enumerate().take(LISTED).map(|(nth, item)| format!("{nth}: {item}"));
            let places = text::joined(places, ", ");
            let more = if count.0 > LISTED as u64 { ", ..." } else { "" };
            bail!("{count} are called {name}; choose with --scope or --nth ({places}{more})")
        }
        _ => match meant.nth(nth.unwrap_or(0)) {
            Some(item) => Ok(item),
            None => bail!("--nth is past the end of {count}; the first is 0"),
        },
    }
}
