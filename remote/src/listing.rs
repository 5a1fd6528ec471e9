//! The keys that a store has listed, and the files and folders that they stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use reqwest::Response;

use crate::client::read_body;
use crate::fault::{Fault, Result};
use crate::object::Version;

/// Keys, each with its version if the store tells it. The key of a folder ends in `/`.
pub type Entries = BTreeMap<String, Option<Version>>;

pub struct Page {
    pub entries: Entries,
    /// The token or the URL of the next page.
    pub next: Option<String>,
}

/// The text of a reply that should be a page. `missing` is what the store means by 404.
pub async fn read_page(response: Response, missing: &str) -> Result<String> {
    /// A page of a thousand keys takes a fraction of this.
    const LONGEST: usize = 16 << 20;
    match response.status().as_u16() {
        200 => {}
        404 => return Err(Fault::new(ErrorKind::NotFound, format!("{missing} (HTTP 404)"))),
        _ => return Err(Fault::of_status(&response)),
    }
    let body = read_body(response, LONGEST).await?;
    let body = body.ok_or_else(|| Fault::other("a page of the listing has more than 16 MiB"))?;
    Ok(String::from_utf8_lossy(&body).into())
}

pub fn garbled() -> Fault {
    Fault::other("the server's listing is garbled or cut short")
}

/// All that the listings of a store have shown.
#[derive(Default)]
pub struct Listing {
    entries: Entries,
    /// The prefixes of the folders that have been listed.
    pub folders: BTreeSet<String>,
    /// A prefix whose keys have all been listed, at any depth.
    pub surveyed: Option<String>,
}

impl Listing {
    /// Keeps the version that a key was first listed with.
    pub fn add(&mut self, entries: Entries) {
        entries
            .into_iter()
            .for_each(|(key, version)| _ = self.entries.entry(key).or_insert(version));
    }

    pub fn is_surveyed(&self, key: &str) -> bool {
        self.surveyed.as_ref().is_some_and(|prefix| key.starts_with(prefix))
    }

    fn has_folder(&self, key: &str) -> bool {
        self.keys_under(&format!("{key}/")).next().is_some()
    }

    /// The version of a file, if a listing has told it. Fails if one shows that there is no file.
    pub fn version(&self, key: &str) -> Result<Option<Version>> {
        // Some programs mark a folder with an empty object of its name.
        let is_marker = |it: &Version| it.size == 0 && self.has_folder(key);
        match self.entries.get(key) {
            Some(Some(version)) if is_marker(version) => Err(Fault::missing()),
            None if self.is_surveyed(key) => Err(Fault::missing()),
            entry => Ok(entry.cloned().flatten()),
        }
    }

    /// The names directly in the folder whose keys start with `prefix`. Folders end in `/`.
    pub fn names_in(&self, prefix: &str) -> Vec<String> {
        let names = self.keys_under(prefix).filter_map(|it| it.split_inclusive('/').next());
        // A key such as `a//b` or `a/../b` is valid in a bucket, but no path leads to it.
        let names = names.filter(|name| !matches!(name.trim_end_matches('/'), "" | "." | ".."));
        let names =
            names.filter(|it| it.ends_with('/') || self.version(&[prefix, it].concat()).is_ok());
        BTreeSet::from_iter(names).into_iter().map(String::from).collect()
    }

    /// The rest of each key that starts with `prefix`.
    fn keys_under(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.entries.range(prefix.to_owned()..).map_while(move |(key, _)| key.strip_prefix(prefix))
    }
}
