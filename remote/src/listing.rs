//! Asks a store for names.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use object_store::list::{PaginatedListOptions, PaginatedListResult};
use object_store::{ObjectMeta, path::Path};

use crate::backend::Lists;
use crate::fault::Fault;
use crate::object::Version;
use crate::session::{Session, version_of};
use crate::transport::{self, Reply};

const PAGE: usize = 1000;
/// A folder with more pages counts as one that cannot be listed.
const MOST_PAGES: usize = 100;

/// The names in a folder, and the version of each file where the listing tells it.
pub type Listing = Vec<(String, Option<Version>)>;

/// Every key that starts with some text. One request tells whether a URL is a file, a folder or a
/// checkpoint's prefix, and the size of each shard.
pub struct Survey {
    start: String,
    pub objects: Vec<(Path, Version)>,
}

impl Survey {
    fn new(start: &str, objects: &[ObjectMeta]) -> Self {
        // The empty object that marks a folder has lost the `/` at its end.
        let is_marker = |it: &ObjectMeta| {
            let is_inside = |other: &ObjectMeta| {
                other.location != it.location && other.location.prefix_matches(&it.location)
            };
            it.size == 0 && objects.iter().any(is_inside)
        };
        let files = objects.iter().filter(|it| !is_marker(it));
        Self {
            start: start.to_string(),
            objects: files.map(|it| (it.location.clone(), version_of(it))).collect(),
        }
    }

    /// Whether there is no such object, as far as this knows.
    pub fn lacks(&self, key: &Path) -> bool {
        key.as_ref().starts_with(&self.start) && self.objects.iter().all(|(it, _)| it != key)
    }

    /// The names in `folder`, if this covers it.
    pub fn names_in(&self, folder: &Path) -> Option<Vec<String>> {
        let names = self.objects.iter().filter_map(|(key, _)| {
            let mut parts = key.prefix_match(folder)?;
            let name = parts.next()?;
            Some(format!("{}{}", name.as_ref(), if parts.next().is_some() { "/" } else { "" }))
        });
        folder
            .as_ref()
            .starts_with(&self.start)
            .then(|| BTreeSet::from_iter(names).into_iter().collect())
    }
}

impl Session {
    /// `None` if the store does not tell, has none, or has too many for one reply.
    pub async fn survey(&self, start: &str) -> Result<Option<Survey>, Fault> {
        match self.page(Some(start), PaginatedListOptions::default()).await {
            Ok(page) => {
                let is_whole =
                    page.page_token.is_none() && (1..=PAGE).contains(&page.result.objects.len());
                Ok(is_whole.then(|| Survey::new(start, &page.result.objects)))
            }
            // Any other request would only wait as long.
            Err(fault) if matches!(fault.kind, ErrorKind::TimedOut | ErrorKind::NotConnected) => {
                Err(fault)
            }
            Err(_) => Ok(None),
        }
    }

    pub async fn list(&self, folder: &Path) -> Result<Listing, Fault> {
        if let Lists::Hub(hub) = &self.backend().lists {
            return Ok(hub.list(folder).await?.into_iter().map(|it| (it, None)).collect());
        }
        let prefix = (*folder != Path::default()).then(|| format!("{folder}/"));
        let (mut listing, mut page_token) = (Listing::new(), None);
        for _ in 0..MOST_PAGES {
            let options = PaginatedListOptions {
                delimiter: Some("/".into()),
                page_token,
                ..Default::default()
            };
            let PaginatedListResult { result, page_token: next } =
                self.page(prefix.as_deref(), options).await?;
            let folders = result.common_prefixes.iter().filter_map(Path::filename);
            listing.extend(folders.map(|name| (format!("{name}/"), None)));
            // Some programs mark a folder with an empty object of its name.
            let files = result.objects.iter().filter(|it| it.location != *folder);
            listing.extend(
                files.filter_map(|it| Some((it.location.filename()?.into(), Some(version_of(it))))),
            );
            page_token = next;
            if page_token.is_none() {
                return Ok(listing);
            }
        }
        Err(unlisted("the folder has too many names"))
    }

    async fn page(
        &self,
        prefix: Option<&str>,
        options: PaginatedListOptions,
    ) -> Result<PaginatedListResult, Fault> {
        let ask = async || {
            let Lists::Bucket(store) = &self.backend().lists else {
                return Err(unlisted("a folder cannot be listed over HTTP"));
            };
            let (page, reply) =
                transport::traced(store.list_paginated(prefix, options.clone())).await;
            page.map_err(|_| match reply {
                Some(Ok(Reply { status: 200, .. })) => unlisted("the listing cannot be read"),
                reply => self.explain(reply),
            })
        };
        match ask().await {
            Err(fault) if fault.may_pass => ask().await,
            done => done,
        }
    }
}

fn unlisted(why: &str) -> Fault {
    Fault::new(ErrorKind::Unsupported, why)
}
