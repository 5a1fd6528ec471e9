//! The store that the library sees: which files there are, and at which version.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fmt, mem, process};

use tensorwire::{Model, Options, Source, Store};

use crate::cache::Cache;
use crate::fault::{Fault, Result};
use crate::listing::Listing;
use crate::location::{Location, Scheme};
use crate::object::{Identity, Object, Version};
use crate::runtime::lock;
use crate::session::Session;
use crate::settings::{Config, Settings};

/// The bytes that the first request for a file reads, so that it tells more than the size.
const HEAD: u64 = 64 << 10;
/// Once so many files of a folder have been asked for one by one, the folder is listed.
const PROBES_BEFORE_LISTING: u32 = 4;

/// A URL, and the objects around it that have been opened. Clones share them.
///
/// Each object is tied to the size and the ETag that it first had: once it changes, reads fail.
#[derive(Clone)]
pub struct Remote {
    config: Arc<Config>,
    state: Arc<Mutex<State>>,
}

pub(crate) struct State {
    pub session: Arc<Session>,
    pub cache: Cache,
    /// By name, each file that has been opened or pinned.
    known: BTreeMap<String, Arc<Identity>>,
    listing: Listing,
    has_asked_for_survey: bool,
    /// By folder, the number of files that have been asked for one by one.
    probes: HashMap<String, u32>,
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
        let (location, settings) = (Location::parse(url)?, Settings::new(options)?);
        let cache = Cache::new(&settings);
        let config = Arc::new(Config { location, settings });
        let session = Arc::new(Session::new(config.clone())?);
        let (known, listing, probes) = Default::default();
        let state = State { session, cache, known, listing, has_asked_for_survey: false, probes };
        Ok(Self { config, state: Arc::new(Mutex::new(state)) })
    }

    /// The URL without its query, which is safe to show. The names of files are made from it.
    pub fn name(&self) -> &str {
        &self.config.location.name
    }

    /// Opens the model at the URL: a file, a checkpoint's prefix, or a folder.
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    pub fn open_model(&self, options: &Options) -> tensorwire::Result<Model> {
        options.open_in(Arc::new(self.clone()), self.name())
    }

    /// The name and the version of each file that has been opened or pinned, for [`pin`](Self::pin).
    pub fn versions(&self) -> Vec<(String, Version)> {
        let state = lock(&self.state);
        state.known.iter().map(|(name, it)| (name.clone(), it.version.clone())).collect()
    }

    /// Ties a file that has not been opened yet to the version that another process has seen.
    /// Opening it then makes no request, and reading it fails if it has changed.
    ///
    /// # Errors
    ///
    /// If the name is not in this store.
    pub fn pin(&self, name: &str, version: Version) -> io::Result<()> {
        Ok(self.remember(name, version).map(drop)?)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Locks the state. The child of a `fork` first gets connections and a cache of its own.
    pub(crate) fn state(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = lock(&self.state);
        if state.session.process != process::id() {
            let session = Arc::new(Session::new(self.config.clone())?);
            mem::forget(mem::replace(&mut state.session, session));
            state.cache = Cache::new(self.settings());
        }
        Ok(state)
    }

    fn session(&self) -> Result<Arc<Session>> {
        Ok(self.state()?.session.clone())
    }

    /// Ties `name` to `version`, unless it has one already.
    fn remember(&self, name: &str, version: Version) -> Result<Arc<Identity>> {
        let (key, mut state) = (self.config.location.key(name)?, self.state()?);
        let identity = Identity { id: state.known.len(), key, version, head: self.head(name) };
        Ok(state.known.entry(name.into()).or_insert(Arc::new(identity)).clone())
    }

    fn head(&self, name: &str) -> u64 {
        // An index is read whole in any case.
        self.settings().range_size.min(if name.ends_with(".index") { u64::MAX } else { HEAD })
    }

    /// Locks the state, once the store has been asked for all that lies at the URL.
    fn surveyed_state(&self) -> Result<MutexGuard<'_, State>> {
        if !self.state()?.has_asked_for_survey {
            let key = self.config.location.key(self.name())?;
            let prefix = key.clone();
            let entries = self.session()?.block_on(|it| async move { it.survey(key).await })?;
            let mut state = self.state()?;
            state.has_asked_for_survey = true;
            if let Some(entries) = entries {
                state.listing.add(entries);
                state.listing.surveyed = Some(prefix);
            }
        }
        self.state()
    }

    /// Finds the version of a file: from a listing if possible, or else by reading its head.
    fn identify(&self, name: &str) -> Result<Arc<Identity>> {
        let key = self.config.location.key(name)?;
        if key.is_empty() {
            return Err(Fault::new(ErrorKind::NotFound, "the URL names no file"));
        }
        if let Some(known) = self.state()?.known.get(name) {
            return Ok(known.clone());
        }
        let listed = self.surveyed_state()?.listing.version(&key)?;
        if let Some(version) = listed {
            return self.remember(name, version);
        }
        let folder = name.rsplit_once('/').map_or("", |it| it.0);
        let probes =
            *self.state()?.probes.entry(folder.into()).and_modify(|it| *it += 1).or_insert(1);
        if probes == PROBES_BEFORE_LISTING && self.names_in(folder).is_ok() {
            return self.identify(name);
        }
        let range = 0..self.head(name);
        let (version, head) =
            self.session()?.block_on(|it| async move { it.get(&key, range, None).await })?;
        let identity = self.remember(name, version.clone())?;
        if identity.version == version {
            self.state()?.cache.insert_head(&identity, head);
        }
        Ok(identity)
    }

    fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        let key = self.config.location.key(folder)?;
        let prefix = if key.is_empty() { key } else { key + "/" };
        let mut state = self.surveyed_state()?;
        if !state.listing.is_surveyed(&prefix) && !state.listing.folders.contains(&prefix) {
            drop(state);
            let asked = prefix.clone();
            let entries = self.session()?.block_on(|it| async move { it.list(asked).await })?;
            state = self.state()?;
            state.listing.add(entries);
            state.listing.folders.insert(prefix.clone());
        }
        Ok(state.listing.names_in(&prefix))
    }
}

impl Store for Remote {
    fn open(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        let identity = self.identify(name)?;
        Ok(Arc::new(Object { remote: self.clone(), identity }))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        match self.config.location.scheme {
            Scheme::Http => Err(Fault::unlistable().into()),
            _ => Ok(self.names_in(folder)?),
        }
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.name()).finish()
    }
}
