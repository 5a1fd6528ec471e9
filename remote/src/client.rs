//! The HTTP client under every store: where a request may go, and where a token may.

use std::ops::Range;

use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, HeaderMap, HeaderValue, IF_MATCH, RANGE};
use reqwest::{Response, redirect};
use url::{Host, Origin, Url};

use crate::fault::{Fault, Result};
use crate::settings::Settings;

const MOST_REDIRECTS: usize = 10;

#[derive(Clone, Debug)]
pub struct Client {
    pub http: reqwest::Client,
    instance_metadata: bool,
    /// A bearer token, and the only origin that gets it.
    token: Option<(Origin, HeaderValue)>,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        let identity = (ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let http = reqwest::Client::builder()
            .user_agent(concat!("tensorwire/", env!("CARGO_PKG_VERSION")))
            .default_headers(HeaderMap::from_iter([identity]))
            // reqwest would send a token again on the second redirect within another host.
            .redirect(redirect::Policy::none())
            // Stores limit the speed of each connection, and HTTP/2 would use only one.
            .http1_only()
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_max_headers(1000)
            .connect_timeout(settings.timeout)
            .read_timeout(settings.timeout)
            .build()?;
        Ok(Self { http, instance_metadata: settings.instance_metadata, token: None })
    }

    /// A client that sends `token` to the scheme, host and port of `home`.
    pub fn with_token(settings: &Settings, home: &Url, token: Option<String>) -> Result<Self> {
        let mut client = Self::new(settings)?;
        if let Some(token) = token {
            let value = HeaderValue::try_from(format!("Bearer {token}"));
            let mut value = value.map_err(|_| Fault::invalid("the token is no valid header"))?;
            value.set_sensitive(true);
            client.token = Some((home.origin(), value));
        }
        Ok(client)
    }

    pub fn check_host(&self, host: Option<&str>) -> Result<()> {
        if !self.instance_metadata && host.is_some_and(is_instance_metadata) {
            let why = "the credentials are not complete, and the option instance_metadata is off";
            return Err(Fault::other(why));
        }
        Ok(())
    }

    /// Makes one GET request, and follows no redirect.
    pub async fn send(&self, url: Url, mut headers: HeaderMap) -> Result<Response> {
        self.check_host(url.host_str())?;
        if let Some((_, token)) = self.token.as_ref().filter(|(home, _)| *home == url.origin()) {
            headers.insert(AUTHORIZATION, token.clone());
        }
        Ok(self.http.get(url).headers(headers).send().await?)
    }

    /// Follows redirects. Every host on the way sees `headers`, so they must hold no secret.
    pub async fn follow(&self, mut url: Url, headers: HeaderMap) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send(url, headers.clone()).await?;
            match (response.status().as_u16(), header(&response, "location")) {
                (301..=303 | 307 | 308, Some(target)) => url = resolve(response.url(), &target)?,
                _ => return Ok(response),
            }
        }
        Err(Fault::other(format!("the server redirects more than {MOST_REDIRECTS} times")))
    }

    pub async fn get_range(
        &self,
        url: Url,
        range: Range<u64>,
        if_match: Option<String>,
    ) -> Result<Response> {
        let range = format!("bytes={}-{}", range.start, range.end - 1);
        let headers = [(RANGE, Some(range)), (IF_MATCH, if_match)].into_iter();
        let headers = headers.filter_map(|(name, value)| Some((name, value?.try_into().ok()?)));
        self.follow(url, headers.collect()).await
    }
}

pub fn header(response: &Response, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into())
}

/// The body, or `None` if it has more than `limit` bytes.
pub async fn read_body(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>> {
    let stated = response.content_length().and_then(|len| usize::try_from(len).ok());
    let mut body = Vec::with_capacity(stated.unwrap_or(0).min(limit));
    while let Some(piece) = response.chunk().await? {
        if piece.len() > limit - body.len() {
            return Ok(None);
        }
        body.extend_from_slice(&piece);
    }
    Ok(Some(body))
}

/// The URL that a server names in a redirect or a link, if it is safe to go there.
pub fn resolve(from: &Url, target: &str) -> Result<Url> {
    let refuse = |place| Err(Fault::other(format!("the server redirects to {place}")));
    match from.join(target) {
        Ok(url) if !["https", from.scheme()].contains(&url.scheme()) => refuse("a URL without TLS"),
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            refuse("a URL with a user name or a password")
        }
        Ok(url) if is_link_local(&url) => refuse("a link-local address"),
        Ok(url) => Ok(url),
        Err(_) => refuse("a URL that is not valid"),
    }
}

/// Whether a cloud's machine gets its own credentials from `host`. A container gets them from
/// another address, which its environment names.
fn is_instance_metadata(host: &str) -> bool {
    ["169.254.169.254", "[fd00:ec2::254]", "metadata.google.internal"]
        .contains(&host.trim_end_matches('.'))
}

fn is_link_local(url: &Url) -> bool {
    url.host_str().is_some_and(is_instance_metadata)
        || match url.host() {
            Some(Host::Ipv4(address)) => address.is_link_local(),
            Some(Host::Ipv6(address)) => {
                address.is_unicast_link_local()
                    || address.to_ipv4_mapped().is_some_and(|it| it.is_link_local())
            }
            _ => false,
        }
}

#[test]
fn a_server_cannot_name_a_target_without_tls_or_on_the_local_link() {
    let from = Url::parse("https://home.test/a/b").unwrap();
    assert_eq!(resolve(&from, "c?d").unwrap().as_str(), "https://home.test/a/c?d");
    for (target, why) in [
        ("http://home.test/", "without TLS"),
        ("file:///a", "without TLS"),
        ("//user:word@home.test/", "password"),
        ("//169.254.170.2/", "link-local"),
        ("//[::ffff:a9fe:a9fe]/", "link-local"),
        ("//[fe80::1]/", "link-local"),
        ("//metadata.google.internal./", "link-local"),
    ] {
        assert!(resolve(&from, target).unwrap_err().message.contains(why), "{target}");
    }
}
