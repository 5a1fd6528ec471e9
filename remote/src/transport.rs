//! The HTTP client under every store: where it may go, and what became of each request.

use std::cell::RefCell;
use std::error::Error;
use std::io::ErrorKind;
use std::net::IpAddr;

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderMap, HeaderValue};
use reqwest::redirect::{Attempt, Policy};

use crate::fault::Fault;
use crate::settings::Settings;

tokio::task_local! {
    /// What came of the task's latest request.
    static LATEST: RefCell<Option<Result<Reply, Fault>>>;
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub is_empty: bool,
    /// Where S3 says that the bucket is.
    pub region: Option<String>,
}

/// Runs `work`, and also gives what came of its last request.
pub async fn traced<T>(work: impl Future<Output = T>) -> (T, Option<Result<Reply, Fault>>) {
    LATEST.scope(RefCell::new(None), async { (work.await, LATEST.with(RefCell::take)) }).await
}

#[derive(Clone, Debug)]
pub struct Transport {
    pub client: reqwest::Client,
    instance_metadata: bool,
}

impl Transport {
    /// A signed request has secrets in headers that the client would take to another host, so only
    /// one with at most a `bearer` token `follows_redirects`. That the client leaves behind.
    pub fn new(
        settings: &Settings,
        follows_redirects: bool,
        bearer: Option<&str>,
    ) -> Result<Self, Fault> {
        let follow = move |attempt: Attempt<'_>| {
            let is_downgrade =
                attempt.url().scheme() == "http" && attempt.previous()[0].scheme() == "https";
            let is_refused = is_downgrade || attempt.url().host_str().is_none_or(is_metadata_host);
            if follows_redirects && !is_refused && attempt.previous().len() <= 10 {
                attempt.follow()
            } else {
                attempt.stop()
            }
        };
        let mut headers = HeaderMap::new();
        if let Some(token) = bearer {
            let value = HeaderValue::from_str(&format!("Bearer {token}"));
            let mut value = value.map_err(|_| Fault::invalid("the token is no valid header"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let client = reqwest::Client::builder()
            .user_agent(concat!("tensorwire/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(Policy::custom(follow))
            // It would hold the query of the first URL.
            .referer(false)
            // One connection for each range is what adds up.
            .http1_only()
            .connect_timeout(settings.timeout)
            .read_timeout(settings.timeout);
        let client = client
            .build()
            .map_err(|cause| Fault::other(format!("no HTTP client: {}", root_cause(&cause))))?;
        Ok(Self { client, instance_metadata: settings.instance_metadata })
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let note = |outcome| _ = LATEST.try_with(|latest| latest.replace(Some(outcome)));
        if !self.instance_metadata && request.uri().host().is_some_and(is_instance_metadata) {
            let why = "the credentials are not complete, and the option instance_metadata is off";
            note(Err(Fault::other(why)));
            return Err(HttpError::new(HttpErrorKind::Unknown, std::io::Error::other(why)));
        }
        let response = self.client.call(request).await;
        note(response.as_ref().map_err(of_failure).map(|response| {
            let header = |name| response.headers().get(name)?.to_str().ok();
            let is_region = |it: &&str| it.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
            Reply {
                status: response.status().as_u16(),
                is_empty: header(CONTENT_LENGTH.as_str()) == Some("0"),
                region: header("x-amz-bucket-region").filter(is_region).map(String::from),
            }
        }));
        response
    }
}

pub fn of_failure(failure: &HttpError) -> Fault {
    match failure.kind() {
        HttpErrorKind::Timeout => Fault::new(
            ErrorKind::TimedOut,
            "the server has stalled; the option timeout says for how long it may",
        ),
        HttpErrorKind::Connect => {
            Fault::new(ErrorKind::NotConnected, format!("cannot connect: {}", root_cause(failure)))
        }
        _ => Fault::other(format!("the connection has failed: {}", root_cause(failure))),
    }
}

/// The innermost cause is the system's or TLS's, and knows no URL.
fn root_cause<'e>(error: &'e (dyn Error + 'static)) -> &'e dyn Error {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}

/// Where a cloud's machine is told its own credentials. A container's, which its environment
/// names, are at other addresses.
fn is_instance_metadata(host: &str) -> bool {
    ["169.254.169.254", "[fd00:ec2::254]", "metadata.google.internal"]
        .contains(&host.trim_end_matches('.'))
}

/// No server's redirect leads to those, or to any other link-local address.
fn is_metadata_host(host: &str) -> bool {
    let address =
        host.trim_matches(['[', ']']).parse().map(|address: IpAddr| address.to_canonical());
    is_instance_metadata(host)
        || matches!(address, Ok(IpAddr::V4(address)) if address.is_link_local())
}

#[test]
fn metadata_hosts_are_told_by_their_names() {
    let hosts = [
        "169.254.169.254",
        "169.254.170.2",
        "[::ffff:a9fe:a9fe]",
        "metadata.google.internal.",
        "127.0.0.1",
    ];
    assert_eq!(hosts.map(is_metadata_host), [true, true, true, true, false]);
    assert_eq!(hosts.map(is_instance_metadata), [true, false, false, true, false]);
}
