use std::num::NonZero;

use super::{Batches, RecordFiles, State};
use crate::base::error::{Result, error};
use crate::format::tf::ExampleParser;

/// How one iterator goes once through its share of a dataset.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Epoch {
    pub(super) batch_size: u64,
    pub(super) seed: Option<u64>,
    pub(super) buffer: u64,
    pub(super) rank: (u64, u64),
    pub(super) worker: (u64, u64),
    pub(super) has_equal_batches: bool,
    pub(super) drops_remainder: bool,
    pub(super) skips_damaged: bool,
    pub(super) threads: Option<NonZero<usize>>,
}

impl Epoch {
    /// All records in the order of the files, in batches of this size, which can span files.
    pub fn new(batch_size: u64) -> Self {
        Self {
            batch_size,
            seed: None,
            buffer: 10_000,
            rank: (0, 1),
            worker: (0, 1),
            has_equal_batches: false,
            drops_remainder: false,
            skips_damaged: false,
            threads: None,
        }
    }

    /// Permutes all records, in the same way on every machine. All ranks and workers must have one
    /// seed, and each epoch another.
    ///
    /// If any file is compressed, it permutes the files, and the records within each
    /// [buffer](Self::shuffle_buffer) of them.
    pub fn shuffle(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// How many compressed records are shuffled at a time: 10,000 by default, and never more than
    /// the memory limit holds.
    pub fn shuffle_buffer(self, records: u64) -> Self {
        Self { buffer: records, ..self }
    }

    /// Reads only the share of rank `number` of `count`.
    pub fn rank(self, number: u64, count: u64) -> Self {
        Self { rank: (number, count), ..self }
    }

    /// Reads only the part of the rank's share that is for its worker `number` of `count`.
    pub fn worker(self, number: u64, count: u64) -> Self {
        Self { worker: (number, count), ..self }
    }

    /// Gives every rank the same number of records and of batches, however many workers it has. It
    /// leaves out fewer records than there are ranks, and repeats none.
    pub fn equal_batches(self, has_equal_batches: bool) -> Self {
        Self { has_equal_batches, ..self }
    }

    /// Leaves out a last batch that is not full.
    pub fn drop_remainder(self, drops_remainder: bool) -> Self {
        Self { drops_remainder, ..self }
    }

    /// Leaves out each damaged record, which makes its batch shorter. [`Batches::take_skipped`] has
    /// their errors. A sound record that does not fit the features is still an error.
    pub fn skip_damaged(self, skips_damaged: bool) -> Self {
        Self { skips_damaged, ..self }
    }

    /// How many threads read and parse ahead. 0 is the default: one for each core, up to eight,
    /// divided by the number of workers.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads), ..self }
    }

    /// The batches from the first on. Nothing is read until one is asked for.
    ///
    /// # Errors
    ///
    /// If a size is 0, or the number of a rank or a worker is not below their count.
    pub fn start(self, files: RecordFiles, parser: ExampleParser) -> Result<Batches> {
        if self.batch_size == 0 || self.buffer == 0 {
            return Err(error!(Mismatch, "a batch and a buffer need at least one record"));
        }
        match [self.rank, self.worker].into_iter().find(|(number, count)| number >= count) {
            Some((number, count)) => Err(error!(Mismatch, "there is no share {number} of {count}")),
            None => Ok(Batches::new(self, files, parser)),
        }
    }

    /// The batches that followed when `state` was taken.
    ///
    /// # Errors
    ///
    /// As [`start`](Self::start), or if the state is from other files, features or settings. Only
    /// the threads, the checksums and the skipping of damage may differ.
    pub fn resume(
        self,
        files: RecordFiles,
        parser: ExampleParser,
        state: &State,
    ) -> Result<Batches> {
        self.start(files, parser)?.resumed(state)
    }
}
