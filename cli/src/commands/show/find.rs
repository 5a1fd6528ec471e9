//! Finds the tensor that the user means, or says what they may have meant.

use std::fmt::Display;

use tensorwire_tools::Item;

use crate::error::{Result, bail};
use crate::ui::text::{self, Name, Plural};

const LISTED: usize = 5;

pub fn find<'m>(
    entries: impl Iterator<Item = Item<'m>> + Clone,
    name: Option<&str>,
    nth: Option<usize>,
) -> Result<Item<'m>> {
    let Some(name) = name else {
        return choose(entries, nth, |count, _| format!("there are {count}; name one"));
    };
    // A full name always means itself, whatever else it is short for.
    let is_full = entries.clone().any(|entry| entry.name() == name);
    let matching = entries.clone().filter(|&entry| match is_full {
        true => entry.name() == name,
        false => spellings(entry).any(|spelling| spelling == name),
    });
    if matching.clone().next().is_none() {
        match &similar(entries, name)[..] {
            [] => bail!("no tensor is called {}; `tensorwire ls` lists them", Name(name)),
            near => {
                let near = join(near.iter().map(|name| Name(name)), " or ");
                bail!("no tensor is called {}; did you mean {near}?", Name(name))
            }
        }
    }
    choose(matching, nth, |count, first| {
        let place = |(number, &entry): (usize, &Item<'_>)| match is_full {
            true => format!("{number}: in scope '{}'", entry.scope()),
            false => format!("{number}: {}", entry.identity()),
        };
        let places = join(first.iter().enumerate().map(place), ", ");
        let more = if count.0 > LISTED as u64 { ", ..." } else { "" };
        format!("{count} are called {}; choose with --scope or --nth ({places}{more})", Name(name))
    })
}

fn choose<'m>(
    mut entries: impl Iterator<Item = Item<'m>> + Clone,
    nth: Option<usize>,
    ambiguity: impl FnOnce(Plural, &[Item<'m>]) -> String,
) -> Result<Item<'m>> {
    let count = Plural(entries.clone().count() as u64, "tensor");
    if nth.is_none() && count.0 > 1 {
        bail!("{}", ambiguity(count, &entries.take(LISTED).collect::<Vec<_>>()));
    }
    match (entries.nth(nth.unwrap_or(0)), nth) {
        (Some(entry), _) => Ok(entry),
        (None, Some(nth)) => bail!("--nth {nth} is past the end of {count}; the first is 0"),
        (None, None) => bail!("the model has no tensors"),
    }
}

/// The short ways to name an entry.
fn spellings(entry: Item<'_>) -> impl Iterator<Item = &str> {
    [entry.short_name()].into_iter().chain(entry.human_name())
}

/// The few names that are closest to `wanted`, or that contain it.
fn similar<'m>(entries: impl Iterator<Item = Item<'m>>, wanted: &str) -> Vec<&'m str> {
    // An edit distance takes time for each pair of characters, so only so many are compared.
    let mut budget: usize = 1 << 28;
    let wanted = wanted.split("/.ATTRIBUTES/").next().unwrap_or(wanted).to_lowercase();
    let tolerated = 2 + wanted.len() / 4;
    let mut best: Vec<(usize, &str)> = Vec::new();
    for name in entries.flat_map(spellings).filter(|name| name.len() <= text::LONGEST) {
        let (lowercase, cost) = (name.to_lowercase(), name.len() * wanted.len());
        let extra = lowercase.len().abs_diff(wanted.len());
        let distance = if lowercase.contains(&wanted) {
            extra
        } else if extra <= tolerated && cost <= budget {
            budget -= cost;
            match strsim::osa_distance(&lowercase, &wanted) {
                distance if distance <= tolerated => distance,
                _ => continue,
            }
        } else {
            continue;
        };
        if let Err(at) = best.binary_search(&(distance, name)) {
            best.insert(at, (distance, name));
            best.truncate(3);
        }
    }
    best.into_iter().map(|(_, name)| name).collect()
}

fn join(items: impl Iterator<Item = impl Display>, separator: &str) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
