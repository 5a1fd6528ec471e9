//! A buffer that moves forward over a source, and reads further ahead the less is skipped.

use super::{Source, no_memory, read_exact};
use crate::base::error::Result;

/// What is read after a jump: enough for the header of a tensor and a few small ones.
const FIRST_READ: usize = 1 << 10;

pub(crate) struct Window<'a> {
    source: &'a dyn Source,
    /// All up to the end, if the source is in memory.
    pub memory: Option<&'a [u8]>,
    /// Nothing is read from here on.
    end: u64,
    buffer: Vec<u8>,
    /// Where the buffer lies in the source.
    start: u64,
    next_read: usize,
    pub longest_read: usize,
}

impl<'a> Window<'a> {
    /// A window over the first `end` bytes of `source`, which has that many.
    pub(crate) fn new(source: &'a dyn Source, end: u64) -> Self {
        Self {
            source,
            memory: source.in_memory().and_then(|all| super::slice(all, 0..end)),
            end,
            buffer: Vec::new(),
            start: 0,
            next_read: 0,
            longest_read: source.range_size().max(1),
        }
    }

    /// Keeps the buffer to about `len` bytes, for when there are very many windows.
    pub(crate) fn at_most(self, len: usize) -> Self {
        Self { longest_read: self.longest_read.min(len), ..self }
    }

    /// The bytes from `offset` on: `least` of them unless the end comes first, and perhaps more.
    #[inline]
    pub(crate) fn at(&mut self, offset: u64, least: usize) -> Result<&[u8]> {
        if let Some(memory) = self.memory {
            return Ok(&memory[offset as usize..]);
        }
        let least = (self.end - offset).min(least as u64) as usize;
        if self.buffered(offset).len() < least {
            self.refill(offset, least)?;
        }
        Ok(self.buffered(offset))
    }

    /// Fills `out` from `offset`. A long read, and the last one, go straight into it.
    pub(crate) fn read(&mut self, offset: u64, out: &mut [u8]) -> Result<()> {
        let at_hand = self.at(offset, 0)?;
        let (head, rest) = out.split_at_mut(at_hand.len().min(out.len()));
        head.copy_from_slice(&at_hand[..head.len()]);
        let offset = offset + head.len() as u64;
        if rest.len() >= self.longest_read || offset + rest.len() as u64 == self.end {
            return read_exact(self.source, rest, offset);
        }
        rest.copy_from_slice(&self.at(offset, rest.len())?[..rest.len()]);
        Ok(())
    }

    /// Calls `visit` with the bytes of `start..end`, a piece at a time.
    pub(crate) fn for_each_chunk(
        &mut self,
        mut start: u64,
        end: u64,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        while start < end {
            let len = (end - start).min(self.longest_read as u64) as usize;
            visit(&self.at(start, len)?[..len]);
            start += len as u64;
        }
        Ok(())
    }

    #[inline]
    fn buffered(&self, offset: u64) -> &[u8] {
        let skipped = offset.checked_sub(self.start).and_then(|skipped| skipped.try_into().ok());
        skipped.and_then(|skipped: usize| self.buffer.get(skipped..)).unwrap_or_default()
    }

    fn refill(&mut self, offset: u64, least: usize) -> Result<()> {
        // Reading through a gap this small costs less than another read does.
        let near = self.start + self.buffer.len() as u64 + (self.longest_read / 64) as u64;
        let is_near = (self.start..=near).contains(&offset);
        let wanted = if is_near { self.next_read.saturating_mul(2) } else { 0 };
        self.next_read = wanted.max(FIRST_READ).min(self.longest_read).max(least);
        let len = (self.end - offset).min(self.next_read as u64) as usize;

        let (kept, old_len) = (self.buffered(offset).len(), self.buffer.len());
        self.buffer.copy_within(old_len - kept.., 0);
        self.buffer.try_reserve(len.saturating_sub(old_len)).map_err(|_| no_memory(len as u64))?;
        self.buffer.resize(len, 0);
        self.start = offset;
        read_exact(self.source, &mut self.buffer[kept..], offset + kept as u64)
            .inspect_err(|_| self.buffer.clear())
    }
}
