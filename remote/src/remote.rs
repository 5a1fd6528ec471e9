use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fmt, io, mem, process};

use tensorwire::{Model, Options, Source, Store};

use crate::cache::Cache;
use crate::fault::Fault;
use crate::listing::Survey;
use crate::location::{Location, Scheme};
use crate::object::{Identity, Object, Version};
use crate::session::{Session, lock};
use crate::settings::Settings;

/// What the first request for a file reads, so that it tells more than the size.
const HEAD: u64 = 64 << 10;
/// Once so many files of a folder have been asked for one by one, it is listed.
const ASKED_BEFORE_LISTING: u32 = 4;

/// A URL, and the objects around it that have been opened. Clones share them.
///
/// Each object is tied to the size and the ETag that it first had: once it changes, reads fail.
#[derive(Clone)]
pub struct Remote {
    config: Arc<(Location, Settings)>,
    state: Arc<Mutex<State>>,
}

pub(crate) struct State {
    pub session: Arc<Session>,
    pub cache: Cache,
    known: HashMap<String, Arc<Identity>>,
    /// The others are only known from a listing.
    opened: BTreeSet<String>,
    /// Of the URL's own name, once it has been asked for.
    survey: Option<Option<Arc<Survey>>>,
    /// By folder.
    asked: HashMap<String, u32>,
}

impl Remote {
    /// Makes no request yet. The manual lists the schemes and the options.
    ///
    /// # Errors
    ///
    /// If the URL or an option is not valid.
    pub fn new<K: Into<String>, V: Into<String>>(
        url: &str,
        options: impl IntoIterator<Item = (K, V)>,
    ) -> io::Result<Self> {
        let options = options.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let config = Arc::new((Location::parse(url)?, Settings::new(options)?));
        let (session, cache) = (Arc::new(Session::new(config.clone())?), Cache::new(&config.1));
        let (known, opened, survey, asked) = Default::default();
        let state = State { session, cache, known, opened, survey, asked };
        Ok(Self { config, state: Arc::new(Mutex::new(state)) })
    }

    /// The URL with no query, which is safe to show. Files have names like it.
    pub fn name(&self) -> &str {
        &self.config.0.name
    }

    /// Opens the model at the URL: a file, a checkpoint's prefix, or a folder.
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    pub fn open_model(&self, options: &Options) -> tensorwire::Result<Model> {
        options.open_in(Arc::new(self.clone()), self.name())
    }

    /// The name and the version of each file that has been opened, for [`pin`](Self::pin).
    pub fn versions(&self) -> Vec<(String, Version)> {
        let state = lock(&self.state);
        state.opened.iter().map(|name| (name.clone(), state.known[name].version.clone())).collect()
    }

    /// Takes a file that has not been opened to be at a version that another process has seen.
    /// Opening it then makes no request, and reading it fails if it has changed.
    ///
    /// # Errors
    ///
    /// If the name is not in this store.
    pub fn pin(&self, name: &str, version: Version) -> io::Result<()> {
        Ok(self.remember(name, version).map(drop)?)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.config.1
    }

    /// After a `fork`, the parent's connections and pending reads are left alone.
    pub(crate) fn state(&self) -> Result<MutexGuard<'_, State>, Fault> {
        let mut state = lock(&self.state);
        if state.session.process != process::id() {
            let session = Arc::new(Session::new(self.config.clone())?);
            mem::forget(mem::replace(&mut state.session, session));
            state.cache = Cache::new(self.settings());
        }
        Ok(state)
    }

    fn remember(&self, name: &str, version: Version) -> Result<Arc<Identity>, Fault> {
        let (key, mut state) = (self.config.0.key(name)?, self.state()?);
        let identity = Identity { number: state.known.len(), key, version, head: self.head(name) };
        Ok(state.known.entry(name.into()).or_insert(Arc::new(identity)).clone())
    }

    fn head(&self, name: &str) -> u64 {
        // An index is read whole in any case.
        self.settings().range_size.min(if name.ends_with(".index") { u64::MAX } else { HEAD })
    }

    fn survey(&self) -> Result<Option<Arc<Survey>>, Fault> {
        let (state, mut start) = (self.state()?, self.config.0.key(self.name())?.to_string());
        // The crate drops a blob whose name is the prefix itself.
        if self.config.0.scheme == Scheme::Azure {
            start.pop();
        }
        let (known, session) = (state.survey.clone(), state.session.clone());
        drop(state);
        if let Some(known) = known {
            return Ok(known);
        }
        let survey =
            session.clone().run(async move { session.survey(&start).await })?.map(Arc::new);
        for (key, version) in survey.iter().flat_map(|survey| &survey.objects) {
            self.remember(&format!("{}/{key}", self.config.0.origin), version.clone())?;
        }
        Ok(self.state()?.survey.insert(survey).clone())
    }

    fn identify(&self, name: &str) -> Result<Arc<Identity>, Fault> {
        let key = self.config.0.key(name)?;
        if self.config.0.presigned.is_none() && key.as_ref().is_empty() {
            return Err(Fault::new(io::ErrorKind::NotFound, "the URL names no file"));
        }
        let is_known = self.state()?.known.contains_key(name);
        if !is_known && self.survey()?.is_some_and(|survey| survey.lacks(&key)) {
            return Err(Fault::new(io::ErrorKind::NotFound, "there is no such object"));
        }
        let (folder, mut state) = (name.rsplit_once('/').map_or("", |it| it.0), self.state()?);
        if let Some(known) = state.known.get(name) {
            return Ok(known.clone());
        }
        let (session, asked) =
            (state.session.clone(), state.asked.entry(folder.into()).or_default());
        *asked += 1;
        let is_one_of_many = *asked == ASKED_BEFORE_LISTING;
        drop(state);
        if is_one_of_many && self.list(folder).is_ok() {
            return self.identify(name);
        }
        let (range, own) = (0..self.head(name), session.clone());
        let (version, head) = session.run(async move { own.get(&key, range, None).await })?;
        let identity = self.remember(name, version.clone())?;
        if identity.version == version {
            self.state()?.cache.keep(&identity, head);
        }
        Ok(identity)
    }
}

impl Store for Remote {
    fn open(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        let identity = self.identify(name)?;
        lock(&self.state).opened.insert(name.into());
        Ok(Arc::new(Object { remote: self.clone(), identity }))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let (key, session) = (self.config.0.key(folder)?, self.state()?.session.clone());
        if let Some(names) = self.survey()?.and_then(|survey| survey.names_in(&key)) {
            return Ok(names);
        }
        let listing = session.clone().run(async move { session.list(&key).await })?;
        let remember = |(name, version): (String, Option<Version>)| {
            _ = version.map(|version| self.remember(&format!("{folder}/{name}"), version));
            name
        };
        Ok(listing.into_iter().map(remember).collect())
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.name()).finish()
    }
}
