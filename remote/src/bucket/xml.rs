//! Parses one page of a bucket's listing. The aliases are Azure's names for S3's elements.

use serde::Deserialize;

use crate::fault::{Fault, Result};
use crate::listing::{Page, garbled};
use crate::object::Version;

/// Told by its root element, so that an error or a login page is no listing.
#[derive(Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
enum Document {
    ListBucketResult(Entries),
    EnumerationResults { blobs: Entries, next_marker: Option<String> },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Entries {
    #[serde(alias = "Blob")]
    contents: Vec<Entry>,
    #[serde(alias = "BlobPrefix")]
    common_prefixes: Vec<Entry>,
    is_truncated: String,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    #[serde(alias = "Name", alias = "Prefix")]
    key: String,
    size: Option<u64>,
    e_tag: Option<String>,
    properties: Option<Properties>,
}

/// Where Azure has the size and the tag.
#[derive(Deserialize)]
struct Properties {
    #[serde(rename = "Content-Length")]
    size: Option<u64>,
    #[serde(rename = "Etag")]
    e_tag: Option<String>,
}

pub fn parse(text: &str) -> Result<Page> {
    let given = |text: Option<String>| text.filter(|it| !it.trim().is_empty());
    let (listed, marker) = match quick_xml::de::from_str(text).map_err(|_| garbled())? {
        Document::ListBucketResult(entries) => (entries, None),
        Document::EnumerationResults { blobs, next_marker } => (blobs, next_marker),
    };
    let next = given(listed.next_continuation_token.or(marker));
    if next.is_none() && listed.is_truncated.trim().eq_ignore_ascii_case("true") {
        return Err(Fault::other("the listing is cut short, and names no next page"));
    }
    let entry = |it: Entry| match it
        .properties
        .map_or((it.size, it.e_tag), |it| (it.size, it.e_tag))
    {
        (Some(0), _) => (it.key, Some(Version::default())),
        // Without a tag, the first request for the object has to tell its version.
        (size, tag) => (it.key, size.zip(given(tag)).map(|(size, tag)| Version::new(size, &tag))),
    };
    let entries = listed.contents.into_iter().chain(listed.common_prefixes);
    Ok(Page { entries: entries.map(entry).collect(), next })
}
