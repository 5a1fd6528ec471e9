//! The files of a dataset, each opened when it is needed.

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::{panic, thread};

use super::pattern;
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::base::progress;
use crate::format::tf::record::start::FileStart;
use crate::io::compression::Compression;
use crate::io::input::{Input, Place};
use crate::io::tree::Tree;
use crate::io::{Crc, Source, head, read_range};

/// TFRecord files, which gzip or zlib may have compressed. Clones are cheap.
#[derive(Clone, Debug)]
pub struct RecordFiles {
    inputs: Arc<[Input]>,
    pub(super) checksums: bool,
    pub(super) limits: Limits,
    /// Set for the files of one iterator.
    reading: Option<Arc<Seen>>,
}

#[derive(Debug)]
struct Seen {
    /// What each file was when it was first opened.
    identities: Vec<OnceLock<Identity>>,
    is_cancelled: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Identity {
    /// What tells a file from others, wherever its folder is: its name, its size and both its ends.
    pub fingerprint: [u64; 2],
    pub is_compressed: bool,
}

pub(super) struct OpenFile {
    pub source: Arc<dyn Source>,
    pub compression: Option<Compression>,
    pub identity: Identity,
}

impl RecordFiles {
    /// Takes files, and patterns with `*`, `?` and `[a-z]` in any part of the path. The files of a
    /// pattern are sorted by name. A path that exists is no pattern.
    ///
    /// # Errors
    ///
    /// If a pattern matches nothing, or a path is a folder.
    pub fn new(inputs: impl IntoIterator<Item: Into<Input>>) -> Result<Self> {
        let expanded = inputs.into_iter().map(|input| pattern::expand(input.into().anchored()));
        Ok(Self::exactly(expanded.collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }

    /// Takes each input for one file, whatever its name.
    pub fn exactly(inputs: impl IntoIterator<Item = Input>) -> Self {
        Self {
            inputs: inputs.into_iter().map(Input::anchored).collect(),
            checksums: true,
            limits: Limits::new(),
            reading: None,
        }
    }

    /// Whether to check the checksum of each record's bytes, as is the default.
    #[must_use]
    pub fn checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
    }

    /// Sets the limits. [`Limit::Memory`](crate::Limit::Memory) bounds a record, a batch of compressed
    /// ones, and the read-ahead. [`Limit::Work`](crate::Limit::Work) does not apply.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Each file, in order.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub(super) fn name(&self, file: usize) -> &Path {
        self.inputs[file].name()
    }

    pub(super) fn open(&self, file: usize) -> Result<OpenFile> {
        let input = &self.inputs[file];
        let source = input.file().map_err(|error| match &input.place {
            Place::Store(store) if error.is_not_found() => {
                pattern::refuse_folder(&Tree::of(&**store), input.name()).err().unwrap_or(error)
            }
            _ => error,
        })?;
        let start = head(&source, FileStart::LEN).map_err(|e| e.in_file(input.name()))?;
        // A file with no records, or with a damaged first one, tells only by its first bytes.
        let compression =
            FileStart::of(&start).map_or(Compression::suggested_by(&start), |it| it.compression);
        let (size, mut ends) = (source.size(), Crc::of(&start));
        let tail = read_range(&source, size.saturating_sub(FileStart::LEN)..size);
        ends.update(&tail.map_err(|error| error.in_file(input.name()))?);
        let name = Crc::of(input.name().file_name().unwrap_or_default().as_encoded_bytes());
        let fingerprint = [size, u64::from(name.masked()) << 32 | u64::from(ends.masked())];
        let identity = Identity { fingerprint, is_compressed: compression.is_some() };
        match self.reading.as_ref().map(|seen| *seen.identities[file].get_or_init(|| identity)) {
            Some(first) if first != identity => {
                Err(error!(Mismatch, "the file has changed during the epoch").in_file(input.name()))
            }
            _ => Ok(OpenFile { source, compression, identity }),
        }
    }

    /// What each file is, or was when this iterator first opened it.
    pub(super) fn identities(&self) -> Result<Vec<Identity>> {
        let known = |file: usize| self.reading.as_ref()?.identities[file].get().copied();
        let mut all = Vec::from_iter(self.all().into_iter().map(known));
        let unknown = Vec::from_iter(self.all().into_iter().filter(|&file| all[file].is_none()));
        for (identity, file) in
            self.map(&unknown, |_, open| Ok(open.identity))?.into_iter().zip(unknown)
        {
            all[file] = Some(identity);
        }
        Ok(all.into_iter().flatten().collect())
    }

    pub(super) fn for_one_reading(self) -> Self {
        let identities = vec![OnceLock::new(); self.inputs.len()];
        Self { reading: Some(Arc::new(Seen { identities, is_cancelled: false.into() })), ..self }
    }

    pub(super) fn cancel(&self) {
        self.reading.iter().for_each(|seen| seen.is_cancelled.store(true, Relaxed));
    }

    /// Fails once the iterator has been stopped.
    #[inline]
    pub(super) fn check_wanted(&self) -> Result<()> {
        let is_cancelled =
            self.reading.as_ref().is_some_and(|seen| seen.is_cancelled.load(Relaxed));
        if is_cancelled { Err(progress::cancelled()) } else { Ok(()) }
    }

    pub(super) fn are_distant(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input.place, Place::Store(_)))
    }

    /// Whether a source asks for one thread. A file object of Python's must not be in use on
    /// another when the interpreter ends.
    pub(super) fn need_the_callers_thread(&self) -> bool {
        let asks = |it: &Input| matches!(&it.place, Place::Alone(it) if it.concurrency() == NonZero::new(1));
        self.inputs.iter().any(asks)
    }

    /// Does the same for each of these files, on several threads.
    pub(super) fn map<T: Send>(
        &self,
        files: &[usize],
        work: impl Fn(usize, OpenFile) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        /// Enough to hide the round trips to a store.
        const WAITING: usize = 16;
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let threads = if self.are_distant() { WAITING } else { cores };
        let threads = if self.need_the_callers_thread() { 1 } else { threads };
        let next = AtomicUsize::new(0);
        let run = || {
            let mut done = Vec::new();
            while let at = next.fetch_add(1, Relaxed)
                && let Some(&file) = files.get(at)
            {
                done.push((at, self.open(file).and_then(|open| work(file, open))));
                if done.last().is_some_and(|(_, result)| result.is_err()) {
                    next.store(files.len(), Relaxed);
                }
            }
            done
        };
        let mut done = thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, run).ok();
            let helpers = Vec::from_iter((1..threads.min(files.len())).filter_map(spawn));
            let own = run();
            let joined =
                helpers.into_iter().map(|it| it.join().unwrap_or_else(|e| panic::resume_unwind(e)));
            Vec::from_iter(joined.flatten().chain(own))
        });
        done.sort_unstable_by_key(|&(at, _)| at);
        done.into_iter().map(|(_, result)| result).collect()
    }

    pub(super) fn all(&self) -> Vec<usize> {
        (0..self.inputs.len()).collect()
    }
}
