//! Hugging Face's hub: files over HTTP, and folders from its API.

use std::io::ErrorKind;

use object_store::path::Path;
use url::Url;

use crate::fault::Fault;
use crate::settings::Settings;
use crate::transport::Transport;

pub struct Hub {
    pub transport: Transport,
    endpoint: String,
    /// `owner/name`, after `datasets/` or `spaces/` unless it is a model's.
    repository: String,
    revision: String,
}

impl Hub {
    pub fn new(repository: &str, settings: &Settings) -> Result<Self, Fault> {
        let [endpoint, token] =
            settings.only([("endpoint", Some("HF_ENDPOINT")), ("token", Some("HF_TOKEN"))])?;
        let endpoint = endpoint.unwrap_or("https://huggingface.co".into());
        let (repository, revision) = repository.split_once('@').unwrap_or((repository, "main"));
        Ok(Self {
            transport: Transport::new(settings, true, token.as_deref())?,
            endpoint: endpoint.trim_end_matches('/').into(),
            repository: repository.into(),
            revision: revision.into(),
        })
    }

    /// The URL that the files lie under.
    pub fn files(&self) -> String {
        format!("{}/{}/resolve/{}", self.endpoint, self.repository, self.revision)
    }

    /// The names in a folder, with a `/` after those of folders.
    pub async fn list(&self, folder: &Path) -> Result<Vec<String>, Fault> {
        /// A page of a thousand entries has a fraction of this.
        const LONGEST_REPLY: usize = 16 << 20;
        let unlisted = || Fault::new(ErrorKind::Unsupported, "the hub does not list this folder");
        let kind = if self.repository.matches('/').count() == 1 { "models/" } else { "" };
        let url = format!("{}/api/{kind}{}/tree/{}", self.endpoint, self.repository, self.revision);
        let mut url = Url::parse(&url).map_err(|_| unlisted())?;
        url.path_segments_mut().map_err(|()| unlisted())?.extend(folder.parts());
        let mut reply = self.transport.client.get(url).send().await.map_err(|_| unlisted())?;
        // Only a whole listing may say that a file is not there.
        if !reply.status().is_success() || reply.headers().contains_key("link") {
            return Err(unlisted());
        }
        let mut text = Vec::new();
        while let Some(chunk) =
            reply.chunk().await.map_err(|_| unlisted())?.filter(|_| text.len() < LONGEST_REPLY)
        {
            text.extend_from_slice(&chunk);
        }
        let entries: Vec<serde_json::Value> =
            serde_json::from_slice(&text).map_err(|_| unlisted())?;
        let name = |entry: &serde_json::Value| {
            let name = entry["path"].as_str()?.rsplit('/').next()?;
            Some(if entry["type"] == "directory" { format!("{name}/") } else { name.into() })
        };
        entries.iter().map(name).collect::<Option<_>>().ok_or_else(unlisted)
    }
}
