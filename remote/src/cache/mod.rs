//! Decides which ranges to fetch, and holds them until they are read. It makes no request itself.
//!
//! The library announces the values that it is about to read, so those are fetched exactly, merged
//! or split into blocks, and several ahead. Any other read is taken for part of a [`Scan`].

mod plan;
mod range_map;
mod scan;
mod spill;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, slice};

use self::plan::Plan;
use self::range_map::{Address, RangeMap};
use self::scan::Scan;
use self::spill::{Spill, Spilled};
use crate::fault::Result;
use crate::object::Identity;
use crate::settings::Settings;

/// The least that a read of structure fetches, and the widest gap between values that is merged.
const LEAST_FETCH: u64 = 64 << 10;
/// A second pass over a header may start a few bytes before the first did.
const LOOK_BACK: u64 = 64;
/// Structure is read more than once, so a block of up to this size stays after it has been read.
const LARGEST_REREAD: u64 = 256 << 10;
const MOST_BLOCKS: usize = 1024;
/// A block that stays unread for so long no longer counts against the read-ahead budget.
const STALE: Duration = Duration::from_secs(10);

/// Where the bytes of a block arrive.
pub type Slot = Arc<OnceLock<Result<Vec<u8>>>>;

/// A request that the caller must make.
pub type Fetch = (Range<u64>, Slot);

pub enum Lookup {
    /// The bytes are in the temporary file.
    Spilled(Spilled),
    /// The bytes are, or will be, in the block that starts at this offset.
    InBlock(u64, Slot),
}

/// A range that is in memory, or on its way.
struct Block {
    slot: Slot,
    /// Its turn in the plan, while it waits for its first read.
    turn: Option<u64>,
    /// Whether a scan of the structure fetched it. Its values are read later, so eviction spills it.
    is_scanned: bool,
    last_used: Instant,
    bytes_read: u64,
}

pub struct Cache {
    range_size: u64,
    concurrency: u64,
    blocks: RangeMap<Block>,
    plan: Plan,
    spill: Spill,
    scans: HashMap<usize, Scan>,
}

impl Cache {
    pub fn new(&Settings { range_size, concurrency, .. }: &Settings) -> Self {
        let (blocks, plan, spill, scans) = Default::default();
        Self { range_size, concurrency: concurrency as u64, blocks, plan, spill, scans }
    }

    /// Stores the start of an object, which its first request has read.
    pub fn insert_head(&mut self, object: &Identity, head: Vec<u8>) {
        let range = 0..head.len() as u64;
        if self.first_missing(object, range.clone()) == Some(range.clone()) {
            _ = self.start(object.id, range, None, false).1.set(Ok(head));
            self.evict();
        }
    }

    /// Plans the ranges that the library is about to read, which ends any scan.
    pub fn announce(&mut self, object: &Identity, ranges: &[Range<u64>]) {
        self.scans.remove(&object.id);
        self.plan(object, ranges);
    }

    /// Where the `len` bytes from `offset` on are, and the requests to make for them and ahead of them.
    /// A gap of up to `widest_gap` bytes is quicker to read than to skip.
    pub fn find(
        &mut self,
        object: &Identity,
        offset: u64,
        len: usize,
        widest_gap: u64,
    ) -> io::Result<(Lookup, Vec<Fetch>)> {
        let (address, mut fetches) = ((object.id, offset), Vec::new());
        let (wanted, budget) = (offset..offset.saturating_add(len as u64), self.budget());
        let is_miss = self.covering(address).is_none();
        if is_miss {
            let least = offset.saturating_sub(LOOK_BACK)
                ..wanted.end.max(offset.saturating_add(LEAST_FETCH));
            let range = if object.version.size <= object.head { 0..object.head } else { least };
            self.plan(object, slice::from_ref(&range));
        }
        if let Some((range, &turn)) = self.plan.ranges.at(address) {
            self.plan.remove(turn);
            fetches.push(self.start(object.id, range, Some(turn), false));
        }
        let scan = self.scans.entry(object.id).or_default();
        let ahead = scan.advance(wanted, is_miss, widest_gap.max(LEAST_FETCH)).min(budget);
        // Rounding keeps each small step of the scan from making a small request.
        let unit = ahead.next_power_of_two().min(self.range_size);
        let mut rest = offset..offset.saturating_add(ahead) / unit * unit;
        let lookup = match self.blocks.at_mut(address) {
            None => Lookup::Spilled(self.spill.find(address)?),
            Some((range, block)) => {
                block.last_used = Instant::now();
                let (slot, turn) = (block.slot.clone(), block.turn.take());
                turn.into_iter().for_each(|turn| self.fetch_ahead(object.id, turn, &mut fetches));
                Lookup::InBlock(range.start, slot)
            }
        };
        while let Some(range) = self.first_missing(object, rest.clone()) {
            rest.start = range.end;
            fetches.push(self.start(object.id, range, None, true));
        }
        Ok((lookup, fetches))
    }

    /// Notes that `len` bytes of a block were read, or with `None` that its request has failed.
    /// Drops a failed block, so that the next read tries again, and a large one that is used up.
    pub fn finish_read(&mut self, address: Address, len: Option<usize>) {
        let Some((Range { start, end }, block)) = self.blocks.at_mut(address) else { return };
        block.bytes_read += len.unwrap_or(0) as u64;
        let is_used_up = end - start > LARGEST_REREAD && block.bytes_read >= end - start;
        if len.is_none() || is_used_up && !block.is_scanned {
            self.blocks.0.remove(&(address.0, start));
        }
    }

    /// Plans the parts of `ranges` that are not in memory, spilled or planned already.
    fn plan(&mut self, object: &Identity, ranges: &[Range<u64>]) {
        let is_near = |a: &Range<u64>, b: &Range<u64>| {
            b.start.checked_sub(a.end).is_some_and(|gap| gap <= LEAST_FETCH)
        };
        // A server can declare any size. What is left out is planned when it is read.
        let mut ranges_left = 1 << 18;
        self.plan.forget_if_huge();
        for run in ranges.chunk_by(is_near) {
            let mut rest = run[0].start..run[run.len() - 1].end;
            while let Some(range) =
                self.first_missing(object, rest.clone()).filter(|_| ranges_left > 0)
            {
                (rest.start, ranges_left) = (range.end, ranges_left - 1);
                self.plan.push(object.id, range);
            }
        }
    }

    /// The range around `address` that is in memory, planned or spilled.
    fn covering(&self, address: Address) -> Option<Range<u64>> {
        let other = || self.plan.ranges.at(address).or_else(|| self.spill.ranges.at(address));
        self.blocks.at(address).map(|it| it.0).or_else(|| Some(other()?.0))
    }

    /// The first part of `range` that nothing covers, up to the size of one request.
    fn first_missing(&self, object: &Identity, range: Range<u64>) -> Option<Range<u64>> {
        let (mut address, end) = ((object.id, range.start), range.end.min(object.version.size));
        while let Some(covered) = self.covering(address).filter(|_| address.1 < end) {
            address.1 = covered.end;
        }
        let end = end.min(address.1.saturating_add(self.range_size));
        let end =
            end.min(self.blocks.next_start(address)).min(self.spill.ranges.next_start(address));
        Some(address.1..end.min(self.plan.ranges.next_start(address))).filter(|it| !it.is_empty())
    }

    /// Starts the object's ranges that are planned after `turn`, until unread blocks fill the budget.
    fn fetch_ahead(&mut self, id: usize, turn: u64, fetches: &mut Vec<Fetch>) {
        // A small block counts as a quarter of a full one, which bounds their number.
        let least = self.range_size.div_ceil(4);
        let mut bytes = 0;
        for (&(_, start), (end, block)) in &mut self.blocks.0 {
            block.turn.take_if(|_| block.slot.get().is_some() && block.last_used.elapsed() > STALE);
            bytes += block.turn.map_or(0, |_| least.max(*end - start));
        }
        while let Some((turn, range)) = self.plan.after(turn, id).filter(|_| bytes < self.budget())
        {
            bytes += least.max(range.end - range.start);
            self.plan.remove(turn);
            fetches.push(self.start(id, range, Some(turn), false));
        }
    }

    /// The bytes that may be fetched ahead. Blocks that have been read may take as much memory.
    fn budget(&self) -> u64 {
        self.range_size * self.concurrency
    }

    fn start(
        &mut self,
        id: usize,
        range: Range<u64>,
        turn: Option<u64>,
        is_scanned: bool,
    ) -> Fetch {
        let (slot, last_used) = (Slot::default(), Instant::now());
        let block = Block { slot: slot.clone(), turn, is_scanned, last_used, bytes_read: 0 };
        self.blocks.0.insert((id, range.start), (range.end, block));
        (range, slot)
    }

    /// Drops the blocks that no read waits for, least recently used first, until they fit the budget.
    /// Spilling takes a while, so the requests that [`find`](Self::find) asks for should start first.
    pub fn evict(&mut self) {
        let idle = self
            .blocks
            .0
            .iter()
            .filter(|(_, (_, it))| it.turn.is_none() && it.slot.get().is_some());
        let mut idle = Vec::from_iter(idle.map(|(&at, (end, it))| (it.last_used, at, end - at.1)));
        idle.sort_unstable();
        let mut bytes: u64 = idle.iter().map(|(.., len)| len).sum();
        for (_, address, len) in idle {
            if bytes <= self.budget() && self.blocks.0.len() <= MOST_BLOCKS {
                return;
            }
            bytes -= len;
            // The headers that were read before a scan began are read again after it.
            let is_scanning = self.scans.get(&address.0).is_some_and(Scan::reads_through);
            if let Some((_, block)) = self.blocks.0.remove(&address)
                && let Some(Ok(values)) =
                    block.slot.get().filter(|_| block.is_scanned || is_scanning)
            {
                // If that fails, the block is fetched again when it is needed.
                _ = self.spill.add(address, values);
            }
        }
    }
}
