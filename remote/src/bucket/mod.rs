//! S3, GCS and Azure.
//!
//! `object_store` finds credentials and signs requests, but they are sent and their replies are
//! read here. It fails on headers and keys that do not matter, and takes an error page for an
//! empty listing.

mod credentials;
mod xml;

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{BackoffConfig, ClientOptions, GetOptions, ObjectStore, RetryConfig};
use reqwest::Response;

use crate::client::{Client, header};
use crate::fault::{Fault, Result, causes};
use crate::listing::{Page, read_page};
use crate::location::Scheme;
use crate::runtime::lock;
use crate::settings::Config;

trait Signer: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Signer for T {}

pub struct Bucket {
    config: Arc<Config>,
    client: Client,
    /// Replaced when S3 names another region.
    signer: Mutex<Arc<dyn Signer>>,
}

enum Query<'q> {
    Get(Path, GetOptions),
    List(&'q str, PaginatedListOptions),
}

impl Bucket {
    pub fn new(config: Arc<Config>) -> Result<Self> {
        let client = Client::new(&config.settings)?;
        Ok(Self { signer: Mutex::new(signer(&config, &client, None)?), config, client })
    }

    /// A likely reason why a request has failed.
    pub fn advice(&self) -> Option<&'static str> {
        let Config { location, settings } = &*self.config;
        (location.scheme == Scheme::S3).then(|| credentials::unread_aws_files(settings)).flatten()
    }

    pub async fn get_range(
        &self,
        key: &str,
        range: Range<u64>,
        if_match: Option<String>,
    ) -> Result<Response> {
        let path = Path::parse(key).map_err(|_| Fault::invalid("no object can have this name"))?;
        let options = GetOptions { range: Some(range.into()), if_match, ..Default::default() };
        self.send(&Query::Get(path, options)).await
    }

    /// One page of the keys that start with `prefix`. A `delimiter` ends the names of folders,
    /// whose keys are then left out.
    pub async fn page(
        &self,
        prefix: &str,
        delimiter: Option<&'static str>,
        page_token: Option<String>,
    ) -> Result<Page> {
        let delimiter = delimiter.map(Into::into);
        let options = PaginatedListOptions { delimiter, page_token, ..Default::default() };
        let response = self.send(&Query::List(prefix, options)).await?;
        xml::parse(&read_page(response, "there is no such bucket or container").await?)
    }

    /// Follows no redirect, which would take the signature and a session's token along.
    async fn send(&self, query: &Query<'_>) -> Result<Response> {
        let response = self.sign_and_send(query).await?;
        let is_misdirected = self.config.location.scheme == Scheme::S3
            && matches!(response.status().as_u16(), 301 | 307 | 400);
        let is_name = |it: &String| it.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
        match header(&response, "x-amz-bucket-region").filter(is_name) {
            Some(region) if is_misdirected => {
                *lock(&self.signer) = signer(&self.config, &self.client, Some(region))?;
                self.sign_and_send(query).await
            }
            _ => Ok(response),
        }
    }

    async fn sign_and_send(&self, query: &Query<'_>) -> Result<Response> {
        let (signer, outbox) = (lock(&self.signer).clone(), Outbox::default());
        let error = match query {
            Query::Get(path, options) => {
                let mut options = options.clone();
                options.extensions.insert(outbox.clone());
                signer.get_opts(path, options).await.err()
            }
            Query::List(prefix, options) => {
                let mut options = options.clone();
                options.extensions.insert(outbox.clone());
                let prefix = Some(*prefix).filter(|it| !it.is_empty());
                signer.list_paginated(prefix, options).await.err()
            }
        };
        let request = lock(&outbox.0).take().ok_or_else(|| no_credentials(error))?;
        let url = request.uri().to_string().parse().map_err(|_| Fault::invalid("bad endpoint"))?;
        self.client.send(url, request.into_parts().0.headers).await
    }
}

fn signer(config: &Config, client: &Client, region: Option<String>) -> Result<Arc<dyn Signer>> {
    fn share(built: object_store::Result<impl Signer>) -> Result<Arc<dyn Signer>> {
        // The error of `object_store` could quote a key.
        let why = "the store's options, credentials or key file are not complete or not valid";
        Ok(Arc::new(built.map_err(|_| Fault::invalid(why))?))
    }
    let Config { location, settings } = config;
    let (name, connector) = (location.container(), Interceptor(client.clone()));
    // Only requests for credentials are retried by `object_store`.
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..Default::default() };
    let retry =
        RetryConfig { backoff, max_retries: settings.retries, retry_timeout: 2 * settings.timeout };
    match location.scheme {
        Scheme::Gcs => {
            let builder = credentials::gcs(settings)?.with_bucket_name(name);
            share(builder.with_http_connector(connector).with_retry(retry).build())
        }
        Scheme::Azure => {
            let builder = credentials::azure(settings)?.with_container_name(name);
            share(builder.with_http_connector(connector).with_retry(retry).build())
        }
        _ => {
            let builder = credentials::s3(settings)?.with_bucket_name(name);
            let builder = region.into_iter().fold(builder, |it, region| it.with_region(region));
            share(builder.with_http_connector(connector).with_retry(retry).build())
        }
    }
}

fn no_credentials(error: Option<object_store::Error>) -> Fault {
    let failed = error.iter().flat_map(|it| causes(it)).find(|it| it.is::<HttpError>());
    Fault::other(match failed.and_then(|it| causes(it).last()) {
        Some(cause) => format!("cannot get credentials: {cause}"),
        None => "cannot get credentials: they are refused, or not valid".into(),
    })
}

/// Travels with a request through `object_store`, and receives it once it is signed.
#[derive(Clone, Default)]
struct Outbox(Arc<Mutex<Option<HttpRequest>>>);

/// The HTTP client of `object_store`. It sends only the requests that have no [`Outbox`], which
/// are those for credentials.
#[derive(Clone, Debug)]
struct Interceptor(Client);

impl HttpConnector for Interceptor {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Interceptor {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let stop = |why: String| HttpError::new_boxed(HttpErrorKind::Unknown, why.into());
        if let Some(Outbox(outbox)) = request.extensions_mut().remove() {
            *lock(&outbox) = Some(request);
            return Err(stop("the request is in its outbox".into()));
        }
        self.0.check_host(request.uri().host()).map_err(|fault| stop(fault.message))?;
        self.0.http.call(request).await
    }
}
