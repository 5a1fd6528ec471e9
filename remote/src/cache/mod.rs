//! Decides which ranges to fetch, and holds them until they are read. It makes no request itself.
//!
//! The library announces the values that it is about to read, so those are fetched exactly, merged
//! or split into blocks, and several ahead. Any other read is of a file's structure. If such reads
//! keep hopping forward over gaps that are quicker to read than to skip, the cache *speculates*: it
//! fetches all that lies ahead, gaps included.

mod plan;
mod range_map;
mod speed;
mod spill;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, slice};

use self::plan::{Plan, Step};
use self::range_map::{Address, RangeMap};
pub use self::speed::Speed;
use self::spill::Spill;
use crate::fault::{Fault, Result};
use crate::object::Identity;
use crate::settings::Settings;

/// The least that a read of structure fetches, and the widest gap between values that is merged.
const LEAST_FETCH: u64 = 64 << 10;
/// Structure is read more than once, so a block of up to this size stays after it has been read.
const LARGEST_REREAD: u64 = 256 << 10;
const MOST_BLOCKS: usize = 1024;
/// A block that stays unread for so long no longer counts against the read-ahead budget.
const STALE: Duration = Duration::from_secs(10);
const HOPS_BEFORE_SPECULATION: u32 = 3;

/// Where the bytes of a block arrive.
pub type Slot = Arc<OnceLock<Result<Vec<u8>>>>;

/// A request that the caller must make.
pub struct Fetch {
    pub range: Range<u64>,
    slot: Slot,
}

impl Fetch {
    pub fn finish(self, bytes: Result<Vec<u8>>) {
        _ = self.slot.set(bytes);
    }
}

impl Drop for Fetch {
    /// Wakes the block's readers even if the request's task has died.
    fn drop(&mut self) {
        self.slot.get_or_init(|| Err(Fault::other("the request was lost")));
    }
}

pub enum Lookup {
    /// So many bytes have been copied to the buffer.
    Copied(usize),
    /// The bytes are, or will be, in the block that starts at this offset.
    InBlock(u64, Slot),
}

/// A range that is in memory, or on its way.
struct Block {
    slot: Slot,
    step: Option<Step>,
    last_used: Instant,
    /// Whether it was fetched ahead, and still waits for its first read.
    is_ahead: bool,
    bytes_read: u64,
}

/// A run of reads of an object's structure, each a short gap after the last.
#[derive(Default)]
struct Scan {
    covered: Range<u64>,
    hops: u32,
}

pub struct Cache {
    range_size: u64,
    concurrency: usize,
    blocks: RangeMap<Block>,
    plan: Plan,
    spill: Spill,
    scans: HashMap<usize, Scan>,
}

impl Cache {
    pub fn new(&Settings { range_size, concurrency, .. }: &Settings) -> Self {
        let (blocks, plan, spill, scans) = Default::default();
        Self { range_size, concurrency, blocks, plan, spill, scans }
    }

    /// Stores the start of an object, which its first request has read.
    pub fn insert_head(&mut self, object: &Identity, head: Vec<u8>) {
        let (address, end) = ((object.id, 0), head.len() as u64);
        if end > 0 && self.covering(address).is_none() && self.next_covered(address) >= end {
            self.start(address, end, None).finish(Ok(head));
        }
    }

    /// Plans the ranges that the library is about to read, in place of any speculation.
    pub fn announce(&mut self, object: &Identity, ranges: &[Range<u64>]) {
        self.plan.cancel_speculation(object.id);
        self.scans.remove(&object.id);
        self.plan_batch(object, ranges, false);
    }

    /// Where the bytes from `offset` on are, and the requests to make for them and ahead of them.
    /// A gap of up to `widest_gap` bytes is quicker to read than to skip.
    pub fn find(
        &mut self,
        object: &Identity,
        offset: u64,
        buffer: &mut [u8],
        widest_gap: u64,
    ) -> io::Result<(Lookup, Vec<Fetch>)> {
        let (address, mut fetches) = ((object.id, offset), Vec::new());
        if let Some(len) = self.spill.read(address, buffer)? {
            return Ok((Lookup::Copied(len), fetches));
        }
        if self.covering(address).is_none() {
            self.plan_unannounced(object, offset..offset + buffer.len() as u64, widest_gap);
        }
        if let Some(block) = self.plan.ranges.at(address) {
            fetches.extend(self.start_planned((object.id, block.start)));
        }
        let start = self.blocks.at(address).expect("the range has just been started").start;
        let (_, block) =
            self.blocks.0.get_mut(&(object.id, start)).expect("it has just been found");
        let (slot, step) = (block.slot.clone(), block.step.filter(|_| block.is_ahead));
        (block.last_used, block.is_ahead) = (Instant::now(), false);
        if let Some(step) = step {
            self.fetch_ahead(step, &mut fetches);
        }
        Ok((Lookup::InBlock(start, slot), fetches))
    }

    /// Notes that `len` bytes of a block were read, or with `None` that its request has failed.
    /// Drops a failed block, so that the next read tries again, and a large one that is used up.
    pub fn finish_read(&mut self, object: &Identity, start: u64, len: Option<usize>) {
        let Some((end, block)) = self.blocks.0.get_mut(&(object.id, start)) else { return };
        block.bytes_read += len.unwrap_or(0) as u64;
        if len.is_none() || *end - start > LARGEST_REREAD && block.bytes_read >= *end - start {
            self.blocks.0.remove(&(object.id, start));
        }
    }

    fn plan_unannounced(&mut self, object: &Identity, wanted: Range<u64>, widest_gap: u64) {
        if object.version.size <= object.head {
            return self.plan_batch(object, slice::from_ref(&(0..object.head)), false);
        }
        let scan = self.scans.entry(object.id).or_default();
        let gap = wanted.start.checked_sub(scan.covered.end);
        match gap.is_some_and(|gap| gap <= widest_gap) {
            true => scan.hops += 1,
            false => *scan = Scan { covered: wanted.start..wanted.start, hops: 0 },
        }
        let ahead = match scan.hops.checked_sub(HOPS_BEFORE_SPECULATION) {
            None => 0,
            // The first speculation is small: until it has been timed, the link may be slow.
            Some(0) => (8 * (wanted.start - scan.covered.start)).min(8 * self.range_size),
            Some(_) => (wanted.start - scan.covered.start).saturating_mul(8),
        };
        scan.covered.end = wanted.end.max(wanted.start.saturating_add(ahead.max(LEAST_FETCH)));
        let range = wanted.start..scan.covered.end;
        self.plan_batch(object, &[range], ahead > 0);
    }

    /// Plans the parts of `ranges` that are not in memory, spilled or planned already.
    fn plan_batch(&mut self, object: &Identity, ranges: &[Range<u64>], is_speculative: bool) {
        /// Bounds the plan, since a server can declare any size. The rest is planned when it is read.
        const LONGEST_BATCH: u64 = 1 << 18;
        let mut merged = Vec::<Range<u64>>::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last)
                    if (last.end..=last.end.saturating_add(LEAST_FETCH)).contains(&range.start) =>
                {
                    last.end = range.end
                }
                _ => merged.push(range.clone()),
            }
        }
        let mut step = self.plan.new_batch(is_speculative);
        for Range { mut start, end } in merged {
            let end = end.min(object.version.size);
            while start < end && step.position < LONGEST_BATCH {
                if let Some(covered) = self.covering((object.id, start)) {
                    start = covered.end;
                    continue;
                }
                let free_until = self.next_covered((object.id, start)).min(end);
                let stop = free_until.min(start.saturating_add(self.range_size));
                self.plan.add(object.id, start..stop, step);
                (start, step.position) = (stop, step.position + 1);
            }
        }
    }

    /// The range around `address` that is in memory, planned or spilled.
    fn covering(&self, address: Address) -> Option<Range<u64>> {
        let planned = || self.plan.ranges.at(address);
        self.blocks.at(address).or_else(planned).or_else(|| self.spill.ranges.at(address))
    }

    /// Where the next such range starts.
    fn next_covered(&self, address: Address) -> u64 {
        let planned = self.plan.ranges.next_start(address);
        self.blocks.next_start(address).min(planned).min(self.spill.ranges.next_start(address))
    }

    /// Starts the ranges after `step` in its batch, until the unread blocks fill the budget.
    fn fetch_ahead(&mut self, step: Step, fetches: &mut Vec<Fetch>) {
        let (mut count, mut bytes) = (0, 0);
        for (&(_, start), (end, block)) in self.blocks.0.iter_mut().filter(|(_, it)| it.1.is_ahead)
        {
            // A scan has hopped over this block, and will not come back.
            let is_passed =
                step.is_speculative && block.step.is_some_and(|it| it.is_speculative && it < step);
            block.is_ahead =
                !is_passed && (block.slot.get().is_none() || block.last_used.elapsed() < STALE);
            if block.is_ahead {
                (count, bytes) = (count + 1, bytes + (*end - start));
            }
        }
        while let Some(next) = self.plan.after(step)
            && count < 4 * self.concurrency
            && bytes < self.budget()
            && let Some(fetch) = self.start_planned(next)
        {
            (count, bytes) = (count + 1, bytes + (fetch.range.end - fetch.range.start));
            fetches.push(fetch);
        }
    }

    /// The bytes that may be fetched ahead. As many again may be kept after they were read.
    fn budget(&self) -> u64 {
        self.range_size * self.concurrency as u64
    }

    fn start_planned(&mut self, address: Address) -> Option<Fetch> {
        let (end, step) = self.plan.take(address)?;
        Some(self.start(address, end, Some(step)))
    }

    fn start(&mut self, address: Address, end: u64, step: Option<Step>) -> Fetch {
        self.evict();
        let is_ahead = step.is_some();
        let block = Block {
            slot: Slot::default(),
            step,
            last_used: Instant::now(),
            is_ahead,
            bytes_read: 0,
        };
        let fetch = Fetch { range: address.1..end, slot: block.slot.clone() };
        self.blocks.0.insert(address, (end, block));
        fetch
    }

    /// Drops blocks that have been read, least recently used first, until they fit in the budget.
    fn evict(&mut self) {
        loop {
            let behind =
                self.blocks.0.iter().filter(|(_, (_, it))| !it.is_ahead && it.slot.get().is_some());
            let bytes: u64 = behind.clone().map(|(&(_, start), (end, _))| end - start).sum();
            let is_full = bytes > self.budget() || self.blocks.0.len() > MOST_BLOCKS;
            let Some((&oldest, _)) =
                behind.min_by_key(|(_, (_, it))| it.last_used).filter(|_| is_full)
            else {
                return;
            };
            let (_, block) = self.blocks.0.remove(&oldest).expect("it has just been found");
            if let Some(Ok(bytes)) =
                block.slot.get().filter(|_| block.step.is_some_and(|it| it.is_speculative))
            {
                // If the disk is full, the block is fetched again when it is needed.
                _ = self.spill.add(oldest, bytes);
            }
        }
    }
}
