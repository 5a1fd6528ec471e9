//! One process's requests to a store: ranges and listings, retried until they are whole.

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::ops::Range;
use std::process;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::bucket::Bucket;
use crate::cache::Fetch;
use crate::client::Client;
use crate::fault::{Fault, Result};
use crate::hub::Hub;
use crate::link::Link;
use crate::listing::{Entries, Page};
use crate::location::Scheme;
use crate::object::{Identity, Version};
use crate::range::{read_range, stated_size};
use crate::runtime::{self, lock};
use crate::settings::Config;

const MOST_PAGES: usize = 100;

fn lost() -> Fault {
    Fault::other("the request was lost")
}

enum Backend {
    Bucket(Bucket),
    Hub(Hub),
    Web(Client),
}

pub struct Session {
    pub process: u32,
    pub link: Mutex<Link>,
    runtime: Handle,
    backend: Backend,
    permits: Semaphore,
    config: Arc<Config>,
}

impl Session {
    pub fn new(config: Arc<Config>) -> Result<Self> {
        let Config { location, settings } = &*config;
        let backend = match (&location.url, location.scheme) {
            (Some(url), _) => {
                settings.allow_only(&["token"])?;
                Backend::Web(Client::with_token(settings, url, settings.option("token", None)?)?)
            }
            (None, Scheme::Hub) => Backend::Hub(Hub::new(&config)?),
            (None, _) => Backend::Bucket(Bucket::new(config.clone())?),
        };
        let (permits, link) = (Semaphore::new(settings.concurrency), Mutex::default());
        let (process, runtime) = (process::id(), runtime::current()?);
        Ok(Self { process, link, runtime, backend, permits, config })
    }

    /// Starts a fetch. Its slot is filled even if it panics, so that no reader waits for ever.
    pub fn start(self: &Arc<Self>, object: Arc<Identity>, (range, slot): Fetch) {
        let session = self.clone();
        let get = async move { session.get(&object.key, range, Some(&object.version)).await };
        let task = self.runtime.spawn(get);
        self.runtime.spawn(async move {
            _ = slot.set(task.await.unwrap_or_else(|_| Err(lost())).map(|(_, bytes)| bytes));
        });
    }

    /// Runs `work` and waits for it on a plain channel, so the caller may be inside a runtime.
    pub fn block_on<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(Arc<Self>) -> F,
    ) -> Result<T> {
        let ((sender, receiver), work) = (mpsc::channel(), work(self.clone()));
        self.runtime.spawn(async move { _ = sender.send(work.await) });
        receiver.recv().unwrap_or_else(|_| Err(lost()))
    }

    /// The bytes of `range`, which may pass the end of an object whose version is not `known` yet.
    pub async fn get(
        &self,
        key: &str,
        range: Range<u64>,
        known: Option<&Version>,
    ) -> Result<(Version, Vec<u8>)> {
        let _permit = self.permits.acquire().await;
        let (version, mut bytes) = self.retry(|| self.get_once(key, range.clone(), known)).await?;
        loop {
            let rest = range.start + bytes.len() as u64..range.end.min(version.size);
            if rest.is_empty() {
                return Ok((version, bytes));
            }
            bytes.extend(self.retry(|| self.get_once(key, rest.clone(), Some(&version))).await?.1);
        }
    }

    async fn get_once(
        &self,
        key: &str,
        range: Range<u64>,
        known: Option<&Version>,
    ) -> Result<(Version, Vec<u8>)> {
        let request = async |range, if_match| match &self.backend {
            Backend::Bucket(bucket) => bucket.get_range(key, range, if_match).await,
            Backend::Hub(hub) => hub.client.get_range(hub.url_of(key)?, range, if_match).await,
            Backend::Web(client) => {
                let url = key.parse().map_err(|_| Fault::invalid("bad URL"))?;
                client.get_range(url, range, if_match).await
            }
        };
        let started = Instant::now();
        let response = request(range.clone(), known.and_then(Version::if_match)).await?;
        let running = self.config.settings.concurrency - self.permits.available_permits();
        let response = match (response.status().as_u16(), stated_size(&response)) {
            // Some servers fail `If-Match` with their own tag. The reply's tag shows a real change.
            (412, _) => request(range.clone(), None).await?,
            // Some refuse a range that passes the end of the object.
            (416, Some(size)) if range.start < size && size < range.end => {
                request(range.start..size, None).await?
            }
            _ => response,
        };
        let got = read_range(response, range, known).await;
        got.inspect(|(_, bytes)| lock(&self.link).note(bytes.len(), started.elapsed(), running))
    }

    /// Every key that starts with `prefix`, at any depth. This one request tells whether a URL is a
    /// file, a folder or a checkpoint's prefix, and the size of each shard. It is only a shortcut:
    /// after `None`, files and folders are asked for one by one, and report their own faults.
    pub async fn survey(&self, prefix: String) -> Result<Option<Entries>> {
        let Backend::Bucket(bucket) = &self.backend else { return Ok(None) };
        match self.retry(|| bucket.page(&prefix, None, None)).await {
            Ok(Page { entries, next: None }) if !entries.is_empty() => Ok(Some(entries)),
            // The server cannot be reached, so asking file by file would only wait again.
            Err(fault) if matches!(fault.kind, ErrorKind::TimedOut | ErrorKind::NotConnected) => {
                Err(fault)
            }
            _ => Ok(None),
        }
    }

    /// All pages of the folder whose keys start with `prefix`.
    pub async fn list(&self, prefix: String) -> Result<Entries> {
        let Page { mut entries, mut next } = self.retry(|| self.page(&prefix, None)).await?;
        for _ in 0..MOST_PAGES {
            let Some(token) = next else { return Ok(entries) };
            let page = self.retry(|| self.page(&prefix, Some(token.clone()))).await;
            let page = page.map_err(Fault::fatal)?;
            entries.extend(page.entries);
            next = page.next;
        }
        Err(Fault::other(format!("the listing has more than {MOST_PAGES} pages")))
    }

    async fn page(&self, prefix: &str, token: Option<String>) -> Result<Page> {
        match &self.backend {
            Backend::Bucket(bucket) => bucket.page(prefix, Some("/"), token).await,
            Backend::Hub(hub) => hub.page(prefix, token).await,
            Backend::Web(_) => Err(Fault::unlistable()),
        }
    }

    /// As [`repeat`](Self::repeat), with advice if the credentials or the endpoint may be at fault.
    async fn retry<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        use ErrorKind::{NotConnected, NotFound, PermissionDenied};
        self.repeat(attempt).await.map_err(|fault| match (&self.backend, fault.kind) {
            (Backend::Bucket(bucket), NotConnected | NotFound | PermissionDenied) => {
                fault.with_advice(bucket.advice())
            }
            _ => fault,
        })
    }

    /// Repeats `attempt` after a transient fault, with growing pauses.
    async fn repeat<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        let (settings, started) = (&self.config.settings, Instant::now());
        let mut pause = Duration::from_millis(100);
        for retry in 0..settings.retries {
            let result = attempt().await;
            // A slow transfer may break after the time for retries is over. It still gets one.
            let has_time = retry == 0 || started.elapsed() < 2 * settings.timeout;
            let Some(asked) =
                result.as_ref().err().and_then(|it| it.retry_after).filter(|_| has_time)
            else {
                return result;
            };
            // Requests that have failed together must not all come back together.
            let jitter = 0.5 + (RandomState::new().hash_one(()) % 512) as f64 / 1024.0;
            tokio::time::sleep(pause.mul_f64(jitter).max(asked.min(settings.timeout))).await;
            pause = Duration::from_secs(5).min(2 * pause);
        }
        attempt().await
    }
}
