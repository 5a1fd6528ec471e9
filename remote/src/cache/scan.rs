//! Follows the reads of a file's structure. If they keep hopping forward over gaps that are quicker
//! to read than to skip, all that lies ahead is fetched, gaps included.

use std::ops::Range;

const MISSES_BEFORE_READING_THROUGH: u32 = 3;

/// A run of reads, each a short gap after the last.
#[derive(Default)]
pub struct Scan {
    covered: Range<u64>,
    misses: u32,
}

impl Scan {
    pub fn reads_through(&self) -> bool {
        self.misses > MISSES_BEFORE_READING_THROUGH
    }

    /// Notes a read, and gives the number of bytes to fetch ahead of it.
    pub fn advance(&mut self, read: Range<u64>, is_miss: bool, widest_gap: u64) -> u64 {
        if !(self.covered.start..=self.covered.end.saturating_add(widest_gap)).contains(&read.start)
        {
            *self = Self { covered: read.start..read.start, misses: 0 };
        }
        self.misses = self.misses.saturating_add(is_miss.into());
        let goes_on = self.reads_through() && read.end > self.covered.end;
        self.covered.end = self.covered.end.max(read.end);
        if goes_on { (read.start - self.covered.start).saturating_mul(3) } else { 0 }
    }
}
