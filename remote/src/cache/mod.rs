//! Decides which ranges to fetch, and holds them until they are read. It makes no request itself.
//!
//! The library announces the values that it is about to read, so those are fetched exactly, merged
//! or split into blocks, and several ahead. Any other read is of a file's structure. If such reads
//! keep hopping forward over gaps that arrive sooner than a request is answered, the gaps are read
//! through: a *guess*.

mod blocks;
mod plan;
mod saved;
mod speed;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, slice};

use self::blocks::{Blocks, Place};
use self::plan::{Plan, Turn};
use self::saved::Saved;
pub use self::speed::Speed;
use crate::fault::Fault;
use crate::object::Identity;
use crate::settings::Settings;

/// The least that a read of structure fetches, and the widest gap between values that is merged.
const SMALL: u64 = 64 << 10;
/// Structure is read more than once, so a chunk of up to this size stays after it has been read.
const KEPT: u64 = 256 << 10;
const MOST_CHUNKS: usize = 1024;
/// A chunk that nobody has come for in this time no longer holds others back.
const STALE: Duration = Duration::from_secs(10);
const HOPS_BEFORE_A_GUESS: u32 = 3;

pub type Slot = Arc<OnceLock<Result<Vec<u8>, Fault>>>;

/// A request that the caller must make.
pub struct Fetch {
    pub range: Range<u64>,
    pub slot: Slot,
}

pub enum Found {
    /// So many bytes are in the buffer.
    Read(usize),
    /// They are, or will be, in the chunk that starts at this offset.
    In(u64, Slot),
}

/// A block in memory, or on its way.
struct Chunk {
    slot: Slot,
    turn: Option<Turn>,
    used: Instant,
    /// Whether nobody has come for it yet.
    is_ahead: bool,
    served: u64,
}

/// Reads of structure that go forward.
#[derive(Default)]
struct Walk {
    covered: Range<u64>,
    hops: u32,
}

pub struct Cache {
    range_size: u64,
    concurrency: usize,
    chunks: Blocks<Chunk>,
    plan: Plan,
    saved: Saved,
    walks: HashMap<usize, Walk>,
}

impl Cache {
    pub fn new(&Settings { range_size, concurrency, .. }: &Settings) -> Self {
        let (chunks, plan, saved, walks) = Default::default();
        Self { range_size, concurrency, chunks, plan, saved, walks }
    }

    /// Takes the start of an object, which its first request has read.
    pub fn keep(&mut self, object: &Identity, head: Vec<u8>) {
        let (place, end) = ((object.number, 0), head.len() as u64);
        if end > 0 && self.free_until(place).is_ok_and(|free| free >= end) {
            let fetch = self.start(place, end, None, false);
            _ = fetch.slot.set(Ok(head));
        }
    }

    pub fn expect(&mut self, object: &Identity, ranges: &[Range<u64>]) {
        self.plan.forget_guesses(object.number);
        self.walks.remove(&object.number);
        self.add_row(object, ranges, false);
    }

    /// Where the bytes from `offset` on are, and what has to be fetched for them and after them.
    pub fn find(
        &mut self,
        object: &Identity,
        offset: u64,
        buffer: &mut [u8],
        worth_a_request: u64,
    ) -> io::Result<(Found, Vec<Fetch>)> {
        let (place, mut fetches) = ((object.number, offset), Vec::new());
        if let Some(len) = self.saved.read(place, buffer)? {
            return Ok((Found::Read(len), fetches));
        }
        if self.free_until(place).is_ok() {
            self.plan_unannounced(object, offset..offset + buffer.len() as u64, worth_a_request);
        }
        if let Some(block) = self.plan.blocks.at(place) {
            fetches.extend(self.start_planned((object.number, block.start)));
        }
        let start = self.chunks.at(place).expect("every byte is held, saved or planned").start;
        let (_, chunk) =
            self.chunks.0.get_mut(&(object.number, start)).expect("it has just been found");
        let (slot, turn) = (chunk.slot.clone(), chunk.turn.filter(|_| chunk.is_ahead));
        (chunk.used, chunk.is_ahead) = (Instant::now(), false);
        if let Some(turn) = turn {
            self.fetch_ahead(turn, &mut fetches);
        }
        Ok((Found::In(start, slot), fetches))
    }

    /// Notes that `len` bytes of a chunk were read, or that it has failed and may be tried again.
    pub fn served(&mut self, object: &Identity, start: u64, len: Option<usize>) {
        let Some((end, chunk)) = self.chunks.0.get_mut(&(object.number, start)) else { return };
        chunk.served += len.unwrap_or(0) as u64;
        if len.is_none() || *end - start > KEPT && chunk.served >= *end - start {
            self.chunks.0.remove(&(object.number, start));
        }
    }

    fn plan_unannounced(&mut self, object: &Identity, wanted: Range<u64>, worth_a_request: u64) {
        if object.version.size <= object.head {
            return self.add_row(object, slice::from_ref(&(0..object.head)), false);
        }
        let walk = self.walks.entry(object.number).or_default();
        let gap = wanted.start.checked_sub(walk.covered.end);
        match gap.is_some_and(|gap| gap <= worth_a_request) {
            true => walk.hops += 1,
            false => *walk = Walk { covered: wanted.start..wanted.start, hops: 0 },
        }
        let ahead = match walk.hops.checked_sub(HOPS_BEFORE_A_GUESS) {
            None => 0,
            // The first guess also shows how fast the link is.
            Some(0) => (8 * (wanted.start - walk.covered.start)).min(8 * self.range_size),
            Some(_) => (wanted.start - walk.covered.start).saturating_mul(8),
        };
        walk.covered.end = wanted.end.max(wanted.start.saturating_add(ahead.max(SMALL)));
        let range = wanted.start..walk.covered.end;
        self.add_row(object, &[range], ahead > 0);
    }

    /// Plans what is not held, saved or planned already.
    fn add_row(&mut self, object: &Identity, ranges: &[Range<u64>], is_guess: bool) {
        /// A size is only what a server declares. The rest of a longer row is planned when it comes.
        const LONGEST_ROW: u64 = 1 << 18;
        let mut merged = Vec::<Range<u64>>::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last)
                    if (last.end..=last.end.saturating_add(SMALL)).contains(&range.start) =>
                {
                    last.end = range.end
                }
                _ => merged.push(range.clone()),
            }
        }
        let mut turn = self.plan.new_row(is_guess);
        for Range { mut start, end } in merged {
            while start < end.min(object.version.size) && turn.position < LONGEST_ROW {
                start = self.free_until((object.number, start)).map_or_else(
                    |taken_until| taken_until,
                    |free| {
                        let stop = free
                            .min(end)
                            .min(object.version.size)
                            .min(start.saturating_add(self.range_size));
                        self.plan.add(object.number, start..stop, turn);
                        turn.position += 1;
                        stop
                    },
                );
            }
        }
    }

    /// Where the next block starts; or, as an error, where the one at `place` ends.
    fn free_until(&self, place: Place) -> Result<u64, u64> {
        let (chunks, planned, saved) = (&self.chunks, &self.plan.blocks, &self.saved.blocks);
        match chunks.at(place).or_else(|| planned.at(place)).or_else(|| saved.at(place)) {
            Some(block) => Err(block.end),
            None => Ok(chunks
                .next_start(place)
                .min(planned.next_start(place))
                .min(saved.next_start(place))),
        }
    }

    /// Keeps as many bytes on their way, or waiting, as there may be requests at once.
    fn fetch_ahead(&mut self, turn: Turn, fetches: &mut Vec<Fetch>) {
        let (mut count, mut bytes) = (0, 0);
        for (&(_, start), (end, chunk)) in self.chunks.0.iter_mut().filter(|(_, it)| it.1.is_ahead)
        {
            let is_passed = turn.is_guess && chunk.turn.is_some_and(|it| it.is_guess && it < turn);
            chunk.is_ahead =
                !is_passed && (chunk.slot.get().is_none() || chunk.used.elapsed() < STALE);
            if chunk.is_ahead {
                (count, bytes) = (count + 1, bytes + (*end - start));
            }
        }
        while let Some(next) = self.plan.after(turn)
            && count < 4 * self.concurrency
            && bytes < self.budget()
            && let Some(fetch) = self.start_planned(next)
        {
            (count, bytes) = (count + 1, bytes + (fetch.range.end - fetch.range.start));
            fetches.push(fetch);
        }
    }

    fn budget(&self) -> u64 {
        self.range_size * self.concurrency as u64
    }

    fn start_planned(&mut self, place: Place) -> Option<Fetch> {
        let (end, turn) = self.plan.take(place)?;
        Some(self.start(place, end, Some(turn), true))
    }

    fn start(&mut self, place: Place, end: u64, turn: Option<Turn>, is_ahead: bool) -> Fetch {
        self.make_room();
        let chunk =
            Chunk { slot: Slot::default(), turn, used: Instant::now(), is_ahead, served: 0 };
        let fetch = Fetch { range: place.1..end, slot: chunk.slot.clone() };
        self.chunks.0.insert(place, (end, chunk));
        fetch
    }

    /// Those that have been come for may take as much again as those ahead. The oldest go first.
    fn make_room(&mut self) {
        loop {
            let behind =
                self.chunks.0.iter().filter(|(_, (_, it))| !it.is_ahead && it.slot.get().is_some());
            let bytes: u64 = behind.clone().map(|(&(_, start), (end, _))| end - start).sum();
            let is_full = bytes > self.budget() || self.chunks.0.len() > MOST_CHUNKS;
            let Some((&oldest, _)) = behind.min_by_key(|(_, (_, it))| it.used).filter(|_| is_full)
            else {
                return;
            };
            let (_, chunk) = self.chunks.0.remove(&oldest).expect("it has just been found");
            if let Some(Ok(bytes)) =
                chunk.slot.get().filter(|_| chunk.turn.is_some_and(|it| it.is_guess))
            {
                // With no room on the disk, they are fetched again.
                _ = self.saved.add(oldest, bytes);
            }
        }
    }
}
