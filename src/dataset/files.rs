//! The files of a dataset, each opened when it is needed.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, thread};

use super::pattern;
use crate::base::error::Result;
use crate::base::limits::Limits;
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
}

pub(super) struct OpenFile {
    pub source: Arc<dyn Source>,
    pub compression: Option<Compression>,
    /// Of its first bytes.
    head: Crc,
}

impl RecordFiles {
    /// Takes files, and patterns with `*`, `?` and `[a-z]` in any part of the path. The files of a
    /// pattern are sorted by name. A path that exists is no pattern.
    ///
    /// # Errors
    ///
    /// If a pattern matches nothing, or a path is a folder.
    pub fn new(inputs: impl IntoIterator<Item: Into<Input>>) -> Result<Self> {
        let expanded = inputs.into_iter().map(|input| pattern::expand(input.into()));
        Ok(Self::exactly(expanded.collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }

    /// Takes each input for one file, whatever its name.
    pub fn exactly(inputs: impl IntoIterator<Item = Input>) -> Self {
        Self { inputs: inputs.into_iter().collect(), checksums: true, limits: Limits::new() }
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
        let head = Crc::of(&start);
        Ok(OpenFile { source, compression, head })
    }

    /// What tells a file from others, wherever its folder is: its name, its size and both its ends.
    pub(super) fn fingerprint(&self, file: usize, open: &OpenFile) -> Result<[u64; 2]> {
        let (size, name, mut ends) = (open.source.size(), self.name(file), open.head);
        let tail = read_range(&open.source, size.saturating_sub(FileStart::LEN)..size);
        ends.update(&tail.map_err(|error| error.in_file(name))?);
        let name = Crc::of(name.file_name().unwrap_or_default().as_encoded_bytes());
        Ok([size, u64::from(name.masked()) << 32 | u64::from(ends.masked())])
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
        let threads = if self.inputs.iter().all(Input::is_on_disk) { cores } else { WAITING };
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
