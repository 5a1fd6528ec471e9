//! One object, as a source of bytes.

use std::io;
use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use object_store::path::Path;
use tensorwire::Source;

use crate::Remote;
use crate::cache::{Fetch, Found};
use crate::fault::Fault;
use crate::session::lock;

/// What tells an object from another of the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version {
    /// Its size in bytes.
    pub size: u64,
    /// Its ETag with no quotes; or its time, from a server that has none.
    pub tag: String,
}

impl Version {
    /// The value for `If-Match`, which a weak tag never meets.
    pub(crate) fn strong_tag(&self) -> Option<String> {
        (!self.tag.starts_with("W/")).then(|| format!("\"{}\"", self.tag))
    }
}

pub(crate) struct Identity {
    /// No other object of its [`Remote`] has it.
    pub number: usize,
    pub key: Path,
    pub version: Version,
    /// If it is no larger, it is fetched whole.
    pub head: u64,
}

pub(crate) struct Object {
    pub remote: Remote,
    pub identity: Arc<Identity>,
}

impl Object {
    fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut state = self.remote.state()?;
        let session = state.session.clone();
        let worth_a_request = lock(&session.speed).bytes_worth_a_request();
        let (found, fetches) = state.cache.find(&self.identity, offset, buffer, worth_a_request)?;
        drop(state);
        for Fetch { range, slot } in fetches {
            let (own, identity) = (session.clone(), self.identity.clone());
            let slot = Filling(slot);
            session.spawn(async move {
                let fetched = own.get(&identity.key, range, Some(&identity.version)).await;
                _ = slot.0.set(fetched.map(|(_, bytes)| bytes));
                drop(slot);
            });
        }
        let (start, slot) = match found {
            Found::Read(len) => return Ok(len),
            Found::In(start, slot) => (start, slot),
        };
        let read = slot.wait().as_ref().map(|bytes| {
            let bytes = &bytes[(offset - start) as usize..];
            let len = bytes.len().min(buffer.len());
            buffer[..len].copy_from_slice(&bytes[..len]);
            len
        });
        self.remote.state()?.cache.served(&self.identity, start, read.ok());
        Ok(read.map_err(Fault::clone)?)
    }
}

/// Whoever waits for a slot must not wait for good if its task dies.
struct Filling(crate::cache::Slot);

impl Drop for Filling {
    fn drop(&mut self) {
        self.0.get_or_init(|| Err(Fault::other("the request was lost")));
    }
}

impl Source for Object {
    fn size(&self) -> u64 {
        self.identity.version.size
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if buffer.is_empty() || offset >= self.size() { Ok(0) } else { self.read(buffer, offset) }
    }

    fn range_size(&self) -> usize {
        self.remote.settings().range_size as usize
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        NonZero::new(self.remote.settings().concurrency)
    }

    fn will_read(&self, ranges: &[Range<u64>]) {
        if let Ok(mut state) = self.remote.state() {
            state.cache.expect(&self.identity, ranges);
        }
    }
}
