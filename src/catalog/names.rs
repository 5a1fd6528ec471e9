//! Finds entries by their names. Each table is built on first use.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::Entry;
use crate::base::error::{Error, Excerpt, Result, error};
use crate::base::names;
use crate::catalog::Catalog;

/// By the position of the entry.
pub(crate) type HumanNames = HashMap<usize, Box<str>>;

#[derive(Default)]
pub(crate) struct Names {
    stored: Lookup,
    human: Lookup,
    short: Lookup,
    of_entries: OnceLock<Result<HumanNames>>,
}

/// The positions of the entries that have one kind of name, sorted by it.
#[derive(Default)]
struct Lookup(OnceLock<Vec<u32>>);

type NameOf = for<'m> fn(&Entry<'m>) -> Option<&'m [u8]>;

impl Lookup {
    fn find<'m>(&'m self, catalog: &'m Catalog, name: &[u8], name_of: NameOf) -> Matches<'m> {
        let name_at = |&i: &u32| name_of(&Entry::new(catalog, i as usize));
        let sorted = self.0.get_or_init(|| {
            let mut positions: Vec<_> =
                (0..catalog.len() as u32).filter(|i| name_at(i).is_some()).collect();
            positions.sort_by_key(name_at);
            positions
        });
        let rest = &sorted[sorted.partition_point(|i| name_at(i) < Some(name))..];
        Matches { catalog, positions: &rest[..rest.partition_point(|i| name_at(i) == Some(name))] }
    }
}

struct Matches<'m> {
    catalog: &'m Catalog,
    positions: &'m [u32],
}

impl<'m> Matches<'m> {
    fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'m>> + use<'m> {
        let catalog = self.catalog;
        self.positions.iter().map(move |&position| Entry::new(catalog, position as usize))
    }

    /// The only match, if there is any. `tell` says how one differs from the others.
    fn only(&self, lead: &str, tell: impl Fn(Entry<'m>) -> String) -> Option<Result<Entry<'m>>> {
        const SHOWN: usize = 5;
        let (first, count) = (self.entries().next()?, self.positions.len());
        if count == 1 {
            return Some(Ok(first));
        }
        let shown = self.entries().take(SHOWN).map(tell).collect::<Vec<_>>().join(", ");
        let more = if count > SHOWN { ", ..." } else { "" };
        Some(Err(error!(Ambiguous, "{count} tensors have this name{lead}{shown}{more}")))
    }
}

impl Catalog {
    pub(crate) fn entry(&self, name: &str) -> Result<Entry<'_>> {
        let found = self.by_stored_name(name);
        self.about(name, found.unwrap_or_else(|| Err(error!(NotFound, "no tensor has this name"))))
    }

    /// By stored name, or else by human name, or else by short name.
    pub(crate) fn find(&self, name: &str) -> Result<Entry<'_>> {
        self.about(name, self.look_up(name).unwrap_or_else(|| Err(self.not_found(name))))
    }

    /// As [`Self::find`], but a miss costs no search for near names.
    pub(crate) fn look_up(&self, name: &str) -> Option<Result<Entry<'_>>> {
        let find = |lookup, name_of| {
            let matches = Lookup::find(lookup, self, name.as_bytes(), name_of);
            matches.only(": ", |entry| format!("\"{}\"", Excerpt(entry.name())))
        };
        self.by_stored_name(name)
            .or_else(|| find(&self.names.human, |entry| entry.human_name().map(str::as_bytes)))
            // The name may be among those that could not be read, and mean another tensor.
            .or_else(|| self.human_names().err().map(Err))
            .or_else(|| find(&self.names.short, |entry| Some(entry.short_name().as_bytes())))
    }

    /// The entries with this name, in their order.
    pub(crate) fn entries_named(
        &self,
        name: &[u8],
    ) -> impl DoubleEndedIterator<Item = Entry<'_>> + use<'_> {
        self.named(name).entries()
    }

    pub(crate) fn human_names(&self) -> Result<&HumanNames> {
        let read = || self.container.human_names(self);
        self.names.of_entries.get_or_init(read).as_ref().map_err(Error::clone)
    }

    fn named(&self, name: &[u8]) -> Matches<'_> {
        self.names.stored.find(self, name, |entry| Some(entry.name().as_bytes()))
    }

    fn by_stored_name(&self, name: &str) -> Option<Result<Entry<'_>>> {
        self.named(name.as_bytes()).only(", in ", |entry| match entry.scope() {
            "" => "the top level".into(),
            scope => format!("\"{}\"", Excerpt(scope)),
        })
    }

    #[cold]
    fn not_found(&self, name: &str) -> Error {
        let names = self.entries().flat_map(|entry| [Some(entry.short_name()), entry.human_name()]);
        let wanted = self.container.short_name(name).unwrap_or(name);
        names::not_found(names.flatten(), wanted)
    }

    fn about<T>(&self, name: &str, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.locate(error.in_tensor(name)))
    }
}

impl<'m> Entry<'m> {
    /// The name that a TF2 variable was given, such as `dense/kernel`, where [`name`](Self::name)
    /// is its path in the object graph. It need not be unique.
    ///
    /// The first call reads the object graph. If that is missing or damaged, there are no names.
    pub fn human_name(&self) -> Option<&'m str> {
        self.catalog.human_names().ok()?.get(&self.position()).map(|name| &**name)
    }

    /// The name without `/.ATTRIBUTES/VARIABLE_VALUE`, which ends that of every TF2 variable.
    pub fn short_name(&self) -> &'m str {
        self.catalog.container.short_name(self.name()).unwrap_or(self.name())
    }
}
