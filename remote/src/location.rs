//! A URL, taken apart so that its secret is never in a name.

use object_store::path::Path;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::fault::Fault;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    S3,
    Gcs,
    Azure,
    Hub,
    Http,
}

pub struct Location {
    pub scheme: Scheme,
    /// The URL with no query, and with its path as plain text.
    pub name: String,
    /// The start of that which no name can leave: the bucket, the repository or the host.
    pub origin: String,
    /// The whole URL, if it has a query. It then stands for one file.
    pub presigned: Option<String>,
}

impl Location {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let (prefix, scheme) = match &*scheme.to_ascii_lowercase() {
            "s3" => ("s3://", Scheme::S3),
            "gs" => ("gs://", Scheme::Gcs),
            "az" => ("az://", Scheme::Azure),
            "hf" => ("hf://", Scheme::Hub),
            "http" | "https" => return Self::of_http(text),
            _ => return Err(Fault::invalid("a URL starts with s3, gs, az, hf, http or https")),
        };
        if rest.contains('?') {
            return Err(Fault::invalid("only an http or https URL can have a query"));
        }
        let count = match scheme {
            Scheme::Hub if rest.starts_with("datasets/") || rest.starts_with("spaces/") => 3,
            Scheme::Hub => 2,
            _ => 1,
        };
        let parts: Vec<_> = rest.split('/').take(count).collect();
        let is_name = |part: &&str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
            let is_revision = |c| scheme == Scheme::Hub && "@%".contains(c);
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| is_plain(c) || is_revision(c))
        };
        if parts.len() < count || !parts.iter().all(is_name) {
            let wanted = if scheme == Scheme::Hub { "OWNER/REPOSITORY" } else { "BUCKET" };
            return Err(Fault::invalid(format!("the URL must start with {prefix}{wanted}")));
        }
        let origin = format!("{prefix}{}", parts.join("/"));
        Ok(Self { scheme, name: format!("{prefix}{rest}"), origin, presigned: None })
    }

    fn of_http(text: &str) -> Result<Self, Fault> {
        let url = Url::parse(text).map_err(|cause| Fault::invalid(format!("bad URL: {cause}")))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Fault::invalid("a URL cannot hold a user name or a password"));
        }
        let origin = url[..Position::BeforePath].to_owned();
        let name = format!("{origin}{}", percent_decode_str(url.path()).decode_utf8_lossy());
        let presigned = url.query().map(|_| url[..Position::AfterQuery].into());
        Ok(Self { scheme: Scheme::Http, name, origin, presigned })
    }

    /// The bucket, the repository or the host.
    pub fn container(&self) -> &str {
        self.origin.split_once("://").map_or("", |(_, container)| container)
    }

    /// The key of a name under the origin.
    pub fn key(&self, name: &str) -> Result<Path, Fault> {
        if self.presigned.is_some() {
            let why = "a URL with a query opens one file, and this is another";
            let denied = Fault::new(std::io::ErrorKind::PermissionDenied, why);
            return (name == self.name).then(Path::default).ok_or(denied);
        }
        let rest =
            name.strip_prefix(&self.origin).filter(|it| it.is_empty() || it.starts_with('/'));
        // `Path::from` would escape some characters, and so name another key.
        let key = rest.and_then(|rest| Path::parse(rest).ok());
        key.ok_or_else(|| Fault::new(std::io::ErrorKind::NotFound, "no object can have this name"))
    }
}
