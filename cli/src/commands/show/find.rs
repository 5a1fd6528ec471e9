//! Finds the tensor that the user means, or says what they may have meant.

use std::fmt::Display;

use tensorwire::{Selection, similar_names};

use crate::error::{Result, bail};
use crate::ui::text::{Name, Plural};

const LISTED: usize = 5;

pub fn find<'m>(
    items: impl Iterator<Item = Selection<'m>> + Clone,
    name: Option<&str>,
    nth: Option<usize>,
) -> Result<Selection<'m>> {
    let Some(name) = name else {
        return choose(items, nth, |count, _| format!("there are {count}; name one"));
    };
    // A full name always means itself, whatever else it is short for.
    let is_full = items.clone().any(|item| item.name() == name);
    let matching = items.clone().filter(|item| match is_full {
        true => item.name() == name,
        false => spellings(item).any(|spelling| spelling == name),
    });
    if matching.clone().next().is_none() {
        let wanted = name.split("/.ATTRIBUTES/").next().unwrap_or(name);
        match &similar_names(items.flat_map(|item| spellings(&item)), wanted)[..] {
            [] => bail!("no tensor is called {}; `tensorwire ls` lists them", Name(name)),
            near => {
                let near = join(near.iter().map(|name| Name(name)), " or ");
                bail!("no tensor is called {}; did you mean {near}?", Name(name))
            }
        }
    }
    // As in `Model::find`, a human name goes before another tensor's short name.
    let mut human = matching.clone().filter(|item| item.human_name() == Some(name));
    if let (false, None, Some(only), None) = (is_full, nth, human.next(), human.next()) {
        return Ok(only);
    }
    choose(matching, nth, |count, first| {
        let place = |(number, item): (usize, &Selection<'_>)| match is_full {
            true => format!("{number}: in scope '{}'", item.scope()),
            false => format!("{number}: {item}"),
        };
        let places = join(first.iter().enumerate().map(place), ", ");
        let more = if count.0 > LISTED as u64 { ", ..." } else { "" };
        format!("{count} are called {}; choose with --scope or --nth ({places}{more})", Name(name))
    })
}

fn choose<'m>(
    mut items: impl Iterator<Item = Selection<'m>> + Clone,
    nth: Option<usize>,
    ambiguity: impl FnOnce(Plural, &[Selection<'m>]) -> String,
) -> Result<Selection<'m>> {
    let count = Plural(items.clone().count() as u64, "tensor");
    if nth.is_none() && count.0 > 1 {
        bail!("{}", ambiguity(count, &items.take(LISTED).collect::<Vec<_>>()));
    }
    match (items.nth(nth.unwrap_or(0)), nth) {
        (Some(item), _) => Ok(item),
        (None, Some(nth)) => bail!("--nth {nth} is past the end of {count}; the first is 0"),
        (None, None) => bail!("the model has no tensors"),
    }
}

/// The short ways to name an item.
fn spellings<'m>(item: &Selection<'m>) -> impl Iterator<Item = &'m str> + use<'m> {
    [item.short_name()].into_iter().chain(item.human_name())
}

fn join(items: impl Iterator<Item = impl Display>, separator: &str) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
