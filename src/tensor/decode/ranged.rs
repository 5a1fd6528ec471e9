//! Reads a run of bytes from a source, from front to back, and sums it on the way.

use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering};

use super::reader::BORROWED_CHUNK;
use crate::base::error::Result;
use crate::io::{Source, StoredSum, SumCheck, Window};
use crate::tensor::Sink;

/// What becomes of a sum once all has been read.
pub(crate) enum Verdict<'a> {
    /// It must be the stored one, and the flag is set if it is. Skipped bytes are read for it.
    Compare(&'a AtomicBool),
    /// It is of one piece: the bytes that were not skipped. It is reported with their number.
    Report(Box<dyn Fn(u32, u64) + Send + Sync + 'a>),
}

pub(crate) struct RangedBytes<'a> {
    window: Window<'a>,
    /// What has not been read or skipped.
    rest: Range<u64>,
    sum: Option<RunningSum<'a>>,
}

struct RunningSum<'a> {
    /// What the sum covers, and how far it has got.
    covered: Range<u64>,
    reached: u64,
    /// How many bytes have been summed.
    len: u64,
    check: SumCheck,
    verdict: Verdict<'a>,
}

impl RunningSum<'_> {
    /// Takes in what is new of the `bytes` at `offset`. Only a piece can have left a gap.
    fn add(&mut self, offset: u64, bytes: &[u8]) {
        self.check.skip(offset.saturating_sub(self.reached));
        let known = self.reached.saturating_sub(offset).min(bytes.len() as u64) as usize;
        self.check.update(&bytes[known..]);
        self.len += (bytes.len() - known) as u64;
        self.reached = self.reached.max(offset + bytes.len() as u64);
    }

    fn is_piece(&self) -> bool {
        matches!(self.verdict, Verdict::Report(_))
    }
}

impl<'a> RangedBytes<'a> {
    /// Reads `range`. A sum may cover more. Both lie inside `source`.
    pub(crate) fn new(
        source: &'a dyn Source,
        range: Range<u64>,
        sum: Option<(Range<u64>, StoredSum, Verdict<'a>)>,
        longest_read: usize,
    ) -> Self {
        let sum = sum.map(|(covered, stored, verdict)| {
            let check = match verdict {
                Verdict::Compare(_) => stored.begin(),
                Verdict::Report(_) => stored.begin_piece(),
            };
            RunningSum { reached: covered.start, covered, len: 0, check, verdict }
        });
        let end =
            sum.as_ref().filter(|sum| !sum.is_piece()).map_or(range.end, |sum| sum.covered.end);
        Self { window: Window::new(source, end).at_most(longest_read), rest: range, sum }
    }

    pub(super) fn offset(&self) -> u64 {
        self.rest.start
    }

    pub(super) fn left(&self) -> u64 {
        self.rest.end - self.rest.start
    }

    /// Skipped bytes are read later if they must be summed, and otherwise never.
    pub(super) fn skip(&mut self, len: u64) {
        self.rest.start += len;
    }

    /// The next bytes: `least` unless fewer are left, and whatever else is at hand.
    pub(super) fn peek(&mut self, least: usize) -> Result<&[u8]> {
        // Ending on a boundary keeps what is at hand the same, so that it is summed in one go.
        let (offset, chunk) = (self.rest.start, BORROWED_CHUNK as u64);
        let end = (offset + least as u64).next_multiple_of(chunk).min(self.rest.end);
        let most = (end - offset) as usize;
        self.sum_up_to(offset)?;
        let bytes = self.window.at(offset, least.min(most))?;
        // What is at hand may belong to another piece.
        let own = if self.sum.as_ref().is_some_and(RunningSum::is_piece) { least } else { most };
        self.sum.iter_mut().for_each(|sum| sum.add(offset, &bytes[..own.min(bytes.len())]));
        Ok(&bytes[..own.min(bytes.len())])
    }

    /// The next `len` bytes, which must be left, if the source is in memory.
    pub(super) fn borrow(&mut self, len: usize) -> Result<Option<&'a [u8]>> {
        let (Some(memory), offset) = (self.window.memory, self.rest.start) else {
            return Ok(None);
        };
        let bytes = &memory[offset as usize..][..len];
        self.sum_up_to(offset)?;
        self.sum.iter_mut().for_each(|sum| sum.add(offset, bytes));
        self.skip(len as u64);
        Ok(Some(bytes))
    }

    /// Appends the next `len` bytes, which must be left.
    pub(super) fn read(&mut self, sink: &mut Sink<'_>, mut len: usize) -> Result<()> {
        /// Less is not worth a call to the source, or to the checksum, of its own.
        const SHORT: usize = 4 << 10;
        while len > 0 {
            let offset = self.rest.start;
            let is_short = len < SHORT && len as u64 != self.left();
            let step = if is_short || self.window.memory.is_some() || sink.holds_bools() {
                let is_in_memory = self.window.memory.is_some();
                let bytes =
                    self.peek(len.min(if is_in_memory { BORROWED_CHUNK / 2 } else { SHORT }))?;
                let bytes = &bytes[..bytes.len().min(len)];
                sink.extend(bytes);
                bytes.len()
            } else {
                self.sum_up_to(offset)?;
                // Each piece is summed while it is in the cache.
                let step = if self.sum.is_some() { len.min(self.window.longest_read) } else { len };
                let out = sink.claim(step);
                self.window.read(offset, out)?;
                self.sum.iter_mut().for_each(|sum| sum.add(offset, out));
                step
            };
            self.skip(step as u64);
            len -= step;
        }
        Ok(())
    }

    /// Reads what the sum still lacks, and gives the verdict.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.sum_up_to(self.sum.as_ref().map_or(0, |sum| sum.covered.end))?;
        let Some(mut sum) = self.sum.take() else { return Ok(()) };
        sum.add(sum.covered.end, &[]);
        match sum.verdict {
            Verdict::Compare(passed) => {
                sum.check.finish().map_err(|e| e.at_offset(sum.covered.start))?;
                passed.store(true, Ordering::Relaxed);
            }
            Verdict::Report(report) => report(sum.check.piece(), sum.len),
        }
        Ok(())
    }

    #[inline]
    fn sum_up_to(&mut self, end: u64) -> Result<()> {
        let Some(sum) = self.sum.as_mut().filter(|sum| sum.reached < end && !sum.is_piece()) else {
            return Ok(());
        };
        self.window.for_each_chunk(sum.reached, end, |chunk| sum.add(sum.reached, chunk))
    }
}
