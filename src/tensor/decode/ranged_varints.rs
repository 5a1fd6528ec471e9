//! Decodes a packed run of varints that is not in memory, a window at a time.

use core::mem::MaybeUninit;

use super::numbers::lane_of;
use super::ranged::RangedBytes;
use crate::base::error::Result;
use crate::kernel;
use crate::kernel::{BadVarint, Lane, Progress};
use crate::proto::varint;
use crate::tensor::storage::value_field::miscount;
use crate::tensor::{Count, DType, Sink};

/// The most bytes in a varint.
const LONGEST: usize = 10;

pub(super) struct RangedVarints<'a> {
    pub bytes: RangedBytes<'a>,
    /// Where the run starts, for errors.
    start: u64,
    count: Count,
    lane: Lane,
    last: [u8; 8],
}

impl<'a> RangedVarints<'a> {
    pub(super) fn new(bytes: RangedBytes<'a>, dtype: DType, count: Count) -> Self {
        Self { start: bytes.offset(), bytes, count, lane: lane_of(dtype), last: [0; 8] }
    }

    /// Whether the stored values are used up, so that all further elements are the same.
    pub(super) fn is_filling(&self) -> bool {
        self.bytes.left() == 0 && self.count == Count::Fill
    }

    pub(super) fn read(&mut self, sink: &mut Sink<'_>, mut count: usize) -> Result<()> {
        let (lane, size) = (self.lane, self.lane.size());
        while count > 0 && self.bytes.left() > 0 {
            count -= self.take(|run| sink.varints(lane, run, count))?;
            let filled = sink.filled();
            self.last[..size].copy_from_slice(&filled[filled.len() - size..]);
        }
        if count > 0 && self.count != Count::Fill {
            return Err(miscount(true).at_offset(self.start));
        }
        sink.repeat(&self.last[..size], count);
        Ok(())
    }

    pub(super) fn skip(&mut self, mut count: u64) -> Result<()> {
        while count > 0 && !self.is_filling() {
            // The last value must be decoded, as it may repeat. This many are surely not the last.
            let inner = count.min(self.bytes.left().saturating_sub(1) / LONGEST as u64);
            count -= match usize::try_from(inner).unwrap_or(usize::MAX) {
                0 => self
                    .read(&mut Sink::uninit::<u8>(&mut [MaybeUninit::uninit(); 8]), 1)
                    .map(|()| 1),
                inner => self.take(|run| kernel::skip_varints(run, inner)),
            }? as u64;
        }
        Ok(())
    }

    /// Checks what follows the last element.
    pub(super) fn finish(&mut self) -> Result<()> {
        while self.bytes.left() > 0 {
            if self.count != Count::Fill {
                return Err(miscount(false).at_offset(self.bytes.offset()));
            }
            self.take(|run| kernel::skip_varints(run, usize::MAX))?;
        }
        self.bytes.finish()
    }

    /// Gives `kernel` the whole varints that are at hand, and returns how many it took.
    fn take(&mut self, kernel: impl FnOnce(&[u8]) -> Result<Progress, BadVarint>) -> Result<usize> {
        let offset = self.bytes.offset();
        let bytes = self.bytes.peek(LONGEST)?;
        // With no end among them, the first varint is too long or cut short: the kernel says so.
        let whole = bytes.iter().rposition(|&byte| byte < 0x80).map_or(bytes, |end| &bytes[..=end]);
        let refuse =
            |bad: BadVarint| varint::bad_value(&bytes[bad.at..]).within_from(bytes, offset);
        let progress = kernel(whole).map_err(refuse)?;
        self.bytes.skip(progress.bytes as u64);
        Ok(progress.values)
    }
}
