//! One process's requests to a store. Each reply is held to what was asked for.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{mem, process};

use futures_util::StreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta};
use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::Semaphore;

use crate::backend::Backend;
use crate::cache::Speed;
use crate::fault::Fault;
use crate::location::{Location, Scheme};
use crate::object::Version;
use crate::settings::Settings;
use crate::transport::{self, Reply};

pub struct Session {
    pub process: u32,
    pub speed: Mutex<Speed>,
    runtime: Handle,
    backend: Mutex<Arc<Backend>>,
    permits: Semaphore,
    config: Arc<(Location, Settings)>,
}

impl Session {
    pub fn new(config: Arc<(Location, Settings)>) -> Result<Self, Fault> {
        let backend = Mutex::new(Arc::new(Backend::new(&config.0, &config.1, None)?));
        let (permits, speed) = (Semaphore::new(config.1.concurrency), Mutex::default());
        Ok(Self { process: process::id(), speed, runtime: runtime()?, backend, permits, config })
    }

    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(work);
    }

    /// Waits with no help from a runtime, so the caller may be inside one.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Fault>> + Send + 'static,
    ) -> Result<T, Fault> {
        let (sender, receiver) = mpsc::channel();
        self.spawn(async move { _ = sender.send(work.await) });
        receiver.recv().unwrap_or_else(|_| Err(Fault::other("the request was lost")))
    }

    /// The bytes of `range`, which may pass the end of an object that is not `known` yet.
    pub async fn get(
        &self,
        key: &Path,
        range: Range<u64>,
        known: Option<&Version>,
    ) -> Result<(Version, Vec<u8>), Fault> {
        let _permit = self.permits.acquire().await;
        let (started, mut pause) = (Instant::now(), Duration::from_millis(100));
        for _ in 0..self.config.1.retries {
            match self.get_once(key, range.clone(), known).await {
                Err(fault) if fault.may_pass && started.elapsed() < 2 * self.config.1.timeout => {}
                done => return done,
            }
            tokio::time::sleep(pause).await;
            pause = Duration::from_secs(5).min(2 * pause);
        }
        self.get_once(key, range, known).await
    }

    async fn get_once(
        &self,
        key: &Path,
        range: Range<u64>,
        known: Option<&Version>,
    ) -> Result<(Version, Vec<u8>), Fault> {
        let if_match = known.and_then(Version::strong_tag);
        let options =
            GetOptions { range: Some(range.clone().into()), if_match, ..Default::default() };
        let (started, _busy) =
            (Instant::now(), Speed::transfer(&self.speed, range.end - range.start));
        let (result, reply) =
            transport::traced(self.backend().objects.get_opts(key, options)).await;
        let result = match (result, reply) {
            (Ok(result), _) => result,
            // An empty object has no range.
            (
                Err(_),
                Some(Ok(Reply { status: 416, .. } | Reply { status: 200, is_empty: true, .. })),
            ) if known.is_none() => {
                return Ok((Version::default(), Vec::new()));
            }
            (Err(_), reply) => return Err(self.explain(reply)),
        };
        lock(&self.speed).answered_in(started.elapsed());
        // The crate takes a reply that ignores If-Match, or that has another length than it states.
        let version = version_of(&result.meta);
        if known.is_some_and(|known| *known != version) {
            return Err(Fault::changed());
        }
        let len = (range.end.min(version.size).saturating_sub(range.start)) as usize;
        let (mut body, mut bytes) = (result.into_stream(), Vec::with_capacity(len));
        while let Some(piece) = body.next().await {
            let piece = piece.map_err(|_| Fault::passing("the reply has stalled or broken off"))?;
            if piece.len() > len - bytes.len() {
                return Err(Fault::passing(format!(
                    "the server sends more than the {len} bytes that it states"
                )));
            }
            bytes.extend_from_slice(&piece);
        }
        match bytes.len() {
            sent if sent < len => Err(Fault::passing(format!(
                "the server sends {sent} of the {len} bytes that it states"
            ))),
            _ => Ok((version, bytes)),
        }
    }

    pub fn backend(&self) -> Arc<Backend> {
        lock(&self.backend).clone()
    }

    /// Why a request has failed. If it went to the wrong region, the next one does not.
    pub fn explain(&self, reply: Option<Result<Reply, Fault>>) -> Fault {
        let (location, settings) = &*self.config;
        match reply {
            Some(Ok(Reply { status: 301 | 307 | 400, region: Some(region), .. }))
                if location.scheme == Scheme::S3 =>
            {
                let moved = Backend::new(location, settings, Some(&region));
                let passing = Fault::passing(format!("the bucket is in the region {region}"));
                moved.map(|moved| *lock(&self.backend) = Arc::new(moved)).err().unwrap_or(passing)
            }
            Some(reply) => reply.map_or_else(|fault| fault, |reply| Fault::of_status(reply.status)),
            None => Fault::other("no request can be made with these credentials"),
        }
    }
}

/// Azure's listings have no quotes around a tag. Without one, the time has to do.
pub fn version_of(meta: &ObjectMeta) -> Version {
    let time = || format!("W/{}", meta.last_modified.timestamp());
    let tag = meta.e_tag.as_ref().map_or_else(time, |tag| tag.replace('"', ""));
    if meta.size == 0 { Version::default() } else { Version { size: meta.size, tag } }
}

/// The threads of a runtime do not survive a `fork`, and dropping it would wait for them.
fn runtime() -> Result<Handle, Fault> {
    static CURRENT: Mutex<Option<(u32, Runtime)>> = Mutex::new(None);
    let mut current = lock(&CURRENT);
    mem::forget(current.take_if(|(owner, _)| *owner != process::id()));
    if let Some((_, runtime)) = &*current {
        return Ok(runtime.handle().clone());
    }
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    let built = runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("tensorwire-remote")
        .enable_all()
        .build();
    let runtime = built.map_err(|cause| Fault::other(format!("cannot start threads: {cause}")))?;
    Ok(current.insert((process::id(), runtime)).1.handle().clone())
}

pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
