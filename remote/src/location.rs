//! Parses a URL into a name that is safe to show, and turns the names of files into keys.

use std::io::ErrorKind;

use object_store::path::Path;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use crate::fault::{Fault, Result};

/// What cannot stand for itself in a URL's path.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'?').add(b'\\');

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
    /// The start of every name: the scheme, with the bucket, the repository or the host.
    pub origin: String,
    /// An HTTP URL as it was given. Its query may be a secret.
    pub url: Option<Url>,
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let (prefix, scheme) = match &*scheme.to_ascii_lowercase() {
            "s3" => ("s3://", Scheme::S3),
            "gs" => ("gs://", Scheme::Gcs),
            "az" => ("az://", Scheme::Azure),
            "hf" => ("hf://", Scheme::Hub),
            "http" | "https" => return Self::of_http(text),
            _ => {
                return Err(Fault::invalid(
                    "a URL starts with s3, gs, az, hf, http or https, and ://",
                ));
            }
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
        Ok(Self { scheme, name: format!("{prefix}{rest}"), origin, url: None })
    }

    fn of_http(text: &str) -> Result<Self> {
        let url = Url::parse(text).map_err(|cause| Fault::invalid(format!("bad URL: {cause}")))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Fault::invalid("a URL cannot hold a user name or a password"));
        }
        let origin = url[..Position::BeforePath].to_owned();
        let name = format!("{origin}{}", decode(url.path()));
        Ok(Self { scheme: Scheme::Http, name, origin, url: Some(url) })
    }

    /// The bucket, the repository or the host.
    pub fn container(&self) -> &str {
        self.origin.split_once("://").map_or("", |(_, container)| container)
    }

    /// What the store calls the file or folder `name`: its path in a bucket or a repository, or its
    /// URL on a web server. The key of the origin itself is empty.
    pub fn key(&self, name: &str) -> Result<String> {
        if let Some(url) = self.url.as_ref().filter(|url| url.query().is_some()) {
            let why = "a URL with a query opens one file, and this is another";
            let denied = Fault::new(ErrorKind::PermissionDenied, why);
            return (name == self.name).then(|| url.to_string()).ok_or(denied);
        }
        let key = match (name.strip_prefix(&self.origin), &self.url) {
            (Some("" | "/"), _) => Some(String::new()),
            (Some(path), _) if !path.starts_with('/') => None,
            (Some(path), Some(url)) => spell(path, url.path()).map(|it| self.origin.clone() + &it),
            // `Path::from` would escape some characters, and so name another key.
            (Some(path), None) => Path::parse(path).ok().map(String::from),
            (None, _) => None,
        };
        key.ok_or_else(|| Fault::new(ErrorKind::NotFound, "no object can have this name"))
    }
}

/// Escapes `path`, keeping the user's spelling as far as it starts like the `given` path: to a
/// server, `a%2Fb` is not `a/b`. `None` if the rest could lead out of its folder.
fn spell(path: &str, given: &str) -> Option<String> {
    let is_in_escape =
        |at: usize| at < given.len() && given[at.saturating_sub(2)..at].contains('%');
    let mut starts = (0..=given.len()).rev().filter(|&at| !is_in_escape(at)).map(|at| &given[..at]);
    let (start, rest) = starts.find_map(|it| Some((it, path.strip_prefix(&decode(it))?)))?;
    let last_shared_folder = path[..path.len() - rest.len()].rfind('/')?;
    let leads_out = path[last_shared_folder..].split('/').any(|part| part == "..");
    (!leads_out).then(|| format!("{start}{}", encode(rest)))
}

pub fn encode(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED).to_string()
}

fn decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into()
}
