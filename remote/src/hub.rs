//! Hugging Face's hub: files over HTTP, and folders from its API.

use reqwest::header::{HeaderMap, LINK};
use serde::Deserialize;
use url::Url;

use crate::client::{Client, resolve};
use crate::fault::{Fault, Result};
use crate::listing::{Page, garbled, read_page};
use crate::location::encode;
use crate::settings::Config;

pub struct Hub {
    pub client: Client,
    /// The URL that the files lie under.
    files: String,
    /// The URL that the listings lie under.
    tree: String,
}

#[derive(Deserialize)]
struct TreeEntry {
    r#type: String,
    path: String,
}

impl Hub {
    pub fn new(Config { location, settings }: &Config) -> Result<Self> {
        settings.allow_only(&["endpoint", "token"])?;
        let endpoint = settings.option("endpoint", Some("HF_ENDPOINT"))?;
        let endpoint =
            endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        let token = settings.option("token", Some("HF_TOKEN"))?;
        let name = location.container();
        let (repository, revision) = name.split_once('@').unwrap_or((name, "main"));
        // The name of a dataset or a space starts with its kind already.
        let kind = if repository.matches('/').count() == 1 { "models/" } else { "" };
        Ok(Self {
            client: Client::with_token(settings, &parse(endpoint)?, token)?,
            files: format!("{endpoint}/{repository}/resolve/{revision}"),
            tree: format!("{endpoint}/api/{kind}{repository}/tree/{revision}"),
        })
    }

    pub fn url_of(&self, key: &str) -> Result<Url> {
        parse(&format!("{}/{}", self.files, encode(key)))
    }

    /// The first page of the folder whose keys start with `prefix`, or the page at `link`.
    pub async fn page(&self, prefix: &str, link: Option<String>) -> Result<Page> {
        let first = format!("{}/{}", self.tree, encode(prefix));
        let url = parse(link.as_deref().unwrap_or(first.trim_end_matches('/')))?;
        let response = self.client.follow(url, HeaderMap::new()).await?;
        let next = next_link(response.headers()).map(|it| resolve(response.url(), &it));
        let page = read_page(response, "there is no such repository, revision or folder").await?;
        let entries: Vec<TreeEntry> = serde_json::from_str(&page).map_err(|_| garbled())?;
        let entries = entries.iter().map(|TreeEntry { r#type, path }| {
            let name = path.rsplit('/').next().unwrap_or(path);
            (format!("{prefix}{name}{}", if r#type == "directory" { "/" } else { "" }), None)
        });
        Ok(Page { entries: entries.collect(), next: next.transpose()?.map(String::from) })
    }
}

fn parse(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|_| Fault::invalid("bad endpoint"))
}

/// The target in `Link: <target>; rel="next"`, among any other links.
fn next_link(headers: &HeaderMap) -> Option<String> {
    let is_next = |parameter: &str| {
        let mut words = parameter.split([' ', '\t', '=', '"', '\'']).filter(|it| !it.is_empty());
        words.next() == Some("rel") && words.any(|it| it == "next")
    };
    headers.get_all(LINK).iter().find_map(|value| {
        let text = String::from_utf8_lossy(value.as_bytes());
        let mut links = text.split('<').filter_map(|link| link.split_once('>'));
        let next = links.find(|(_, rest)| rest.to_lowercase().split([';', ',']).any(is_next));
        next.map(|(target, _)| target.into())
    })
}
