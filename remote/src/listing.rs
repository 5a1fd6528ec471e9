//! The keys that a store has listed, and the files and folders that they stand for.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Response;

use crate::client::read_body;
use crate::fault::{Fault, Result};
use crate::object::Version;

/// Keys, each with its version if the store tells it. The key of a folder ends in `/`.
type Entries = BTreeMap<String, Option<Version>>;

pub struct Page {
    pub entries: Entries,
    /// The token or the URL of the next page.
    pub next: Option<String>,
}

/// The text of a reply that should be a page.
pub async fn read_page(response: Response) -> Result<String> {
    /// A page of a thousand keys takes a fraction of this.
    const LONGEST: usize = 16 << 20;
    if response.status() != 200 {
        return Err(Fault::of_status(&response));
    }
    let body = read_body(response, LONGEST).await?;
    let body = body.ok_or_else(|| Fault::other("a page of the listing has more than 16 MiB"))?;
    Ok(String::from_utf8_lossy(&body).into())
}

pub fn garbled() -> Fault {
    Fault::other("the server's listing is garbled or cut short")
}

/// The entries of all pages of a listing.
pub struct Listing {
    /// What the listed keys start with.
    prefix: String,
    entries: Entries,
}

impl Listing {
    pub fn new(prefix: String, mut entries: Entries) -> Self {
        // Some programs mark a folder with an empty object of its name.
        let is_marker = |(key, version): &(&String, &Option<Version>)| {
            version.as_ref().is_some_and(|it| it.size == 0)
                && keys_under(&entries, &format!("{key}/")).next().is_some()
        };
        let markers = Vec::from_iter(entries.iter().filter(is_marker).map(|(key, _)| key.clone()));
        markers.iter().for_each(|key| _ = entries.remove(key));
        Self { prefix, entries }
    }

    pub fn covers(&self, key: &str) -> bool {
        key.starts_with(&self.prefix)
    }

    pub fn lacks(&self, key: &str) -> bool {
        self.covers(key) && !self.entries.contains_key(key)
    }

    /// The files whose versions are known.
    pub fn versions(&self) -> impl Iterator<Item = (&String, &Version)> {
        let files = self.entries.iter().filter(|(key, _)| !key.ends_with('/'));
        files.filter_map(|(key, version)| Some((key, version.as_ref()?)))
    }

    /// The names directly in the folder whose keys start with `prefix`. Folders end in `/`.
    pub fn names_in(&self, prefix: &str) -> Vec<String> {
        let names =
            keys_under(&self.entries, prefix).filter_map(|it| it.split_inclusive('/').next());
        // A key such as `a//b` or `a/../b` is valid in a bucket, but no path leads to it.
        let names = names.filter(|name| !matches!(name.trim_end_matches('/'), "" | "." | ".."));
        BTreeSet::from_iter(names).into_iter().map(String::from).collect()
    }
}

/// The rest of each key that starts with `prefix`.
fn keys_under<'e>(entries: &'e Entries, prefix: &str) -> impl Iterator<Item = &'e str> {
    entries.range(prefix.to_owned()..).map_while(move |(key, _)| key.strip_prefix(prefix))
}
