//! A member's bytes, where they lie in the archive or in what they were decompressed to.

use std::io;
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::base::error::Result;
use crate::io::{Source, StoredSum, Window, slice};

pub(super) struct StoredMember {
    archive: Arc<dyn Source>,
    /// Checked to lie inside `archive`.
    range: Range<u64>,
    /// The CRC-32 of the bytes in `range`, and the result of checking it.
    sum: Option<StoredSum>,
    checked: OnceLock<Result<()>>,
}

impl StoredMember {
    pub(super) fn new(archive: Arc<dyn Source>, range: Range<u64>, sum: Option<StoredSum>) -> Self {
        Self { archive, range, sum, checked: OnceLock::new() }
    }

    pub(super) fn check_sum(&self) -> Result<()> {
        let Some(mut sum) = self.sum.map(StoredSum::begin) else { return Ok(()) };
        let check = || {
            self.will_read(std::slice::from_ref(&(0..self.size())));
            Window::new(self, self.size()).for_each_chunk(0, self.size(), |it| sum.update(it))?;
            sum.finish()
        };
        self.checked.get_or_init(check).clone()
    }
}

impl Source for StoredMember {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.archive.read_at(buffer, self.range.start + offset)
    }

    fn in_memory(&self) -> Option<&[u8]> {
        slice(self.archive.in_memory()?, self.range.clone())
    }

    fn lend(&self) -> io::Result<Option<&[u8]>> {
        Ok(self.archive.lend()?.and_then(|all| slice(all, self.range.clone())))
    }

    fn verify(&self) -> io::Result<()> {
        self.check_sum().map_err(io::Error::other)
    }

    fn range_size(&self) -> usize {
        self.archive.range_size()
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        self.archive.concurrency()
    }

    fn will_read(&self, ranges: &[Range<u64>]) {
        let inside = |at: u64| self.range.start + at.min(self.size());
        self.archive
            .will_read(&Vec::from_iter(ranges.iter().map(|it| inside(it.start)..inside(it.end))));
    }
}
