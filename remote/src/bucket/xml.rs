//! Parses one page of a bucket's listing.

use serde::Deserialize;

use crate::fault::{Fault, Result};
use crate::listing::{Page, garbled};
use crate::object::Version;

/// By its root element, so that an error or a login page is no listing.
#[derive(Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
enum Document {
    /// From S3 or GCS.
    ListBucketResult {
        #[serde(default)]
        contents: Vec<Key>,
        #[serde(default)]
        common_prefixes: Vec<Folder>,
        is_truncated: Option<String>,
        next_continuation_token: Option<String>,
    },
    /// From Azure.
    EnumerationResults { blobs: Blobs, next_marker: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Key {
    key: String,
    size: Option<u64>,
    e_tag: Option<String>,
}

#[derive(Deserialize)]
struct Folder {
    #[serde(rename = "Prefix", alias = "Name")]
    prefix: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blobs {
    #[serde(default)]
    blob: Vec<Blob>,
    #[serde(default)]
    blob_prefix: Vec<Folder>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: String,
    properties: BlobProperties,
}

#[derive(Deserialize)]
struct BlobProperties {
    #[serde(rename = "Content-Length")]
    size: Option<u64>,
    #[serde(rename = "Etag")]
    e_tag: Option<String>,
}

pub fn parse(text: &str) -> Result<Page> {
    let given = |text: Option<String>| text.filter(|it| !it.trim().is_empty());
    let (keys, folders, next) = match quick_xml::de::from_str(text).map_err(|_| garbled())? {
        Document::ListBucketResult {
            contents,
            common_prefixes,
            is_truncated,
            next_continuation_token,
        } => {
            let next = given(next_continuation_token);
            if next.is_none() && is_truncated.is_some_and(|it| it.eq_ignore_ascii_case("true")) {
                return Err(Fault::other("the listing is cut short, and names no next page"));
            }
            (contents, common_prefixes, next)
        }
        Document::EnumerationResults { blobs, next_marker } => {
            let key = |Blob { name, properties: BlobProperties { size, e_tag } }| Key {
                key: name,
                size,
                e_tag,
            };
            (blobs.blob.into_iter().map(key).collect(), blobs.blob_prefix, given(next_marker))
        }
    };
    // Without a tag, the first request for the object has to tell its version.
    let files = keys.into_iter().map(|Key { key, size, e_tag }| match (size, given(e_tag)) {
        (Some(0), _) => (key, Some(Version::default())),
        (size, tag) => (key, size.zip(tag).map(|(size, tag)| Version::new(size, &tag))),
    });
    let entries = files.chain(folders.into_iter().map(|it| (it.prefix, None))).collect();
    Ok(Page { entries, next })
}
