//! One object, as a source of bytes.

use std::io;
use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use tensorwire::Source;

use crate::Remote;
use crate::cache::Lookup;
use crate::fault::Fault;
use crate::runtime::lock;

/// What tells an object from another of the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version {
    /// Its size in bytes.
    pub size: u64,
    /// Its ETag with no quotes; or its time, from a server that has none.
    pub tag: String,
}

impl Version {
    /// Drops the quotes, which Azure's listings lack and its replies have.
    pub(crate) fn new(size: u64, e_tag: &str) -> Self {
        Self { size, tag: e_tag.replace('"', "") }
    }

    /// The value for `If-Match`. A weak tag never matches, and an odd one is no valid header.
    pub(crate) fn if_match(&self) -> Option<String> {
        let is_usable =
            !self.tag.starts_with("W/") && self.tag.bytes().all(|c| c.is_ascii_graphic());
        is_usable.then(|| format!("\"{}\"", self.tag))
    }
}

pub(crate) struct Identity {
    /// Unique among the objects of a [`Remote`].
    pub id: usize,
    pub key: String,
    pub version: Version,
    /// The length of the first request. An object that is no larger is fetched whole.
    pub head: u64,
}

pub(crate) struct Object {
    pub remote: Remote,
    pub identity: Arc<Identity>,
}

impl Source for Object {
    fn size(&self) -> u64 {
        self.identity.version.size
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if buffer.is_empty() || offset >= self.size() {
            return Ok(0);
        }
        let mut state = self.remote.state()?;
        let session = state.session.clone();
        let widest_gap = lock(&session.link).bytes_per_round_trip();
        let (lookup, fetches) =
            state.cache.find(&self.identity, offset, buffer.len(), widest_gap)?;
        drop(state);
        if !fetches.is_empty() {
            fetches.into_iter().for_each(|fetch| session.start(self.identity.clone(), fetch));
            self.remote.state()?.cache.evict();
        }
        let (start, slot) = match lookup {
            Lookup::Spilled(bytes) => return bytes.read(buffer),
            Lookup::InBlock(start, slot) => (start, slot),
        };
        let read = slot.wait().as_ref().map(|bytes| {
            let bytes = &bytes[(offset - start) as usize..];
            let len = bytes.len().min(buffer.len());
            buffer[..len].copy_from_slice(&bytes[..len]);
            len
        });
        self.remote.state()?.cache.finish_read((self.identity.id, start), read.ok());
        Ok(read.map_err(Fault::clone)?)
    }

    fn range_size(&self) -> usize {
        self.remote.settings().range_size as usize
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        NonZero::new(self.remote.settings().concurrency)
    }

    fn will_read(&self, ranges: &[Range<u64>]) {
        if let Ok(mut state) = self.remote.state() {
            state.cache.announce(&self.identity, ranges);
        }
    }
}
