//! Sources that behave as badly as the trait allows, and count what is read from them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tensorwire::{Model, Options, Result, Source};

use crate::files::Files;

/// How the files of a model are served, and what has been read from them.
#[derive(Debug, Default)]
pub struct Server {
    /// What [`Source::range_size`] says; 0 leaves the default.
    pub range_size: usize,
    /// Whether reads come back short, or interrupted.
    pub stutters: bool,
    /// About one read in this many fails; 0 is never.
    pub fails_one_in: AtomicU64,
    /// The reads so far.
    pub reads: AtomicU64,
    /// The bytes in them.
    pub bytes: AtomicU64,
}

impl Server {
    /// Opens `files` by range.
    pub fn open(self: &Arc<Self>, files: &Files, options: &Options) -> Result<Model> {
        let (server, files) = (self.clone(), files.clone());
        options.open_with(&files.0[0].0.clone(), move |name| {
            let found = files.0.iter().find(|(known, _)| known == name);
            let (_, bytes) = found.ok_or(io::ErrorKind::NotFound)?;
            Ok(Served { bytes: bytes.clone(), server: server.clone() })
        })
    }

    /// The reads and the bytes that `work` takes.
    pub fn cost(&self, work: impl FnOnce()) -> (u64, u64) {
        let before = (self.reads.load(Relaxed), self.bytes.load(Relaxed));
        work();
        (self.reads.load(Relaxed) - before.0, self.bytes.load(Relaxed) - before.1)
    }
}

struct Served {
    bytes: Vec<u8>,
    server: Arc<Server>,
}

impl Source for Served {
    fn size(&self) -> u64 {
        self.bytes.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        assert!(!buffer.is_empty() && offset + buffer.len() as u64 <= self.size());
        let server = &self.server;
        let mut dice = fastrand::Rng::with_seed(server.reads.fetch_add(1, Relaxed));
        let odds = server.fails_one_in.load(Relaxed);
        if odds > 0 && dice.u64(..odds) == 0 {
            // What a failed read leaves behind must never be used.
            buffer.fill(0xa5);
            return if dice.bool() { Ok(0) } else { Err(io::Error::other("the line is down")) };
        }
        let len = if server.stutters { dice.usize(..=buffer.len()) } else { buffer.len() };
        server.bytes.fetch_add(len as u64, Relaxed);
        match len {
            0 => Err(io::ErrorKind::Interrupted.into()),
            _ => self.bytes.read_at(&mut buffer[..len], offset),
        }
    }

    fn range_size(&self) -> usize {
        if self.server.range_size == 0 { self.bytes.range_size() } else { self.server.range_size }
    }
}
