//! Whether the next 2 MiB should be one huge page or small ones.
//!
//! Nothing tells whether a huge page will be slow, so each is timed, and after a slow one small
//! pages are taken for a while. A loop that frees each buffer before long is the exception: it gets
//! its own pages back, so most of its rounds have quick huge ones.

use std::mem::replace;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::HUGE_PAGE;

/// How long Linux waits before it offers free pages to its host.
const KEPT_FOR: Duration = Duration::from_secs(2);
/// About what 2 MiB of small pages take, until they have been timed.
const USUAL_SMALL: Duration = Duration::from_micros(800);
/// After a slow huge page, small ones are taken for this many times as long as it has lost.
const PAUSE_PER_LOSS: f32 = 16.0;
/// The most times that small pages are taken in a row, since huge ones may become quick again.
const LONGEST_PAUSE: u32 = 512;

/// How to get the next 2 MiB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub(super) is_small: bool,
    /// Advice waits for every thread that is getting pages, so it is given only when it changes.
    pub(super) needs_advice: bool,
}

/// Decides between one huge page and 2 MiB of small ones, by what each has cost lately.
pub(super) struct Choice {
    /// How many more times to take small pages.
    small_left: u32,
    /// The least that the next pause lasts. One slow page may be an accident, but several are not.
    next_pause: u32,
    huge_cost: Duration,
    small_cost: Duration,
    /// The addresses of the last buffers. A loop may free one only once it has filled the next.
    recent: [Range<usize>; 2],
    /// When the last buffer was made, or a page was timed.
    last_use: Option<Instant>,
    /// How many buffers in a row have had the addresses of a recent one.
    repeats: u32,
    /// The buffer that was last advised, and whether to have small pages.
    advised: (usize, bool),
    /// The pages that were lately begun. Several small arrays share a page, which counts once.
    begun: [usize; 64],
}

impl Choice {
    pub(super) const NEW: Self = Self {
        small_left: 0,
        next_pause: 0,
        huge_cost: Duration::ZERO,
        small_cost: USUAL_SMALL,
        recent: [0..0, 0..0],
        last_use: None,
        repeats: 0,
        advised: (0, false),
        begun: [0; 64],
    };

    /// Notes a new buffer, and tells whether a loop seems to be using the same memory again.
    pub(super) fn begin_buffer(&mut self, buffer: Range<usize>, now: Instant) -> bool {
        let overlaps = |old: &Range<usize>| old.start < buffer.end && buffer.start < old.end;
        let is_soon = self.last_use.replace(now).is_some_and(|then| now - then < KEPT_FOR);
        let is_repeat = is_soon && self.recent.iter().any(overlaps);
        self.repeats = if is_repeat { self.repeats.saturating_add(1) } else { 0 };
        (self.advised, self.begun) = ((buffer.start, false), [0; 64]);
        self.recent = [buffer, self.recent[0].clone()];
        self.repeats >= 2
    }

    /// Gives nothing if this page of the buffer has been begun before.
    pub(super) fn begin_page(&mut self, buffer: usize, page: usize) -> Option<Step> {
        let slot = page / HUGE_PAGE % self.begun.len();
        (replace(&mut self.begun[slot], page) != page).then(|| {
            let is_small = self.takes_small();
            let needs_advice = replace(&mut self.advised, (buffer, is_small)) != (buffer, is_small);
            Step { is_small, needs_advice }
        })
    }

    fn takes_small(&mut self) -> bool {
        self.small_left.checked_sub(1).map(|left| self.small_left = left).is_some()
    }

    pub(super) fn record(&mut self, is_small: bool, time: Range<Instant>) {
        let cost = time.end - time.start;
        self.last_use = Some(time.end);
        if is_small {
            self.small_cost = (self.small_cost + cost.max(USUAL_SMALL)) / 2;
            // The host has taken the small pages too.
            if self.small_cost > self.huge_cost {
                self.small_left = 0;
            }
        } else if cost > self.small_cost {
            let pause = PAUSE_PER_LOSS * (cost - self.small_cost).div_duration_f32(self.small_cost);
            self.small_left = (pause as u32).max(self.next_pause).min(LONGEST_PAUSE);
            (self.huge_cost, self.next_pause) = (cost, 4 * self.small_left);
        } else {
            self.next_pause /= 2;
            // Otherwise one slow spell of small pages would excuse slow huge ones for ever.
            self.small_cost = (15 * self.small_cost + USUAL_SMALL) / 16;
        }
    }
}

#[test]
fn it_stays_near_the_cheaper_size_as_the_costs_change() {
    let (mut choice, now) = (Choice::NEW, Instant::now());
    for (huge, small) in [(90, 700), (5000, 700), (2500, 5000), (5000, 700), (90, 700)] {
        let mut take = || {
            let is_small = choice.takes_small();
            let cost = if is_small { small } else { huge };
            choice.record(is_small, now..now + Duration::from_micros(cost));
            cost
        };
        let total: u64 = (0..50_000).map(|_| take()).sum();
        assert!(total < 50_000 * huge.min(small) * 11 / 10, "{huge} {small}: {total}");
    }
}

#[test]
fn only_a_quick_loop_over_the_same_addresses_recycles() {
    let recycled = |starts: [usize; 5], seconds: u32| {
        let (mut choice, mut now) = (Choice::NEW, Instant::now());
        starts.map(|start| {
            now += Duration::from_secs(1) * seconds;
            choice.begin_buffer(start..start + 10, now)
        })
    };
    assert_eq!(recycled([5, 5, 8, 5, 5], 1), [false, false, true, true, true]);
    assert_eq!(recycled([5, 50, 5, 50, 5], 1), [false, false, false, true, true]);
    assert_eq!(recycled([10, 20, 30, 40, 50], 1), [false; 5]);
    assert_eq!(recycled([5; 5], 3), [false; 5]);
}

#[test]
fn a_page_counts_once_and_advice_is_given_when_the_size_changes() {
    let (mut choice, now) = (Choice::NEW, Instant::now());
    let step = |is_small, needs_advice| Some(Step { is_small, needs_advice });
    choice.begin_buffer(HUGE_PAGE..999 * HUGE_PAGE, now);
    assert_eq!(choice.begin_page(HUGE_PAGE, HUGE_PAGE), step(false, false));
    choice.record(false, now..now + 99 * USUAL_SMALL);
    for page in 0..=LONGEST_PAUSE {
        let is_small = page < LONGEST_PAUSE;
        let mut begin = || choice.begin_page(HUGE_PAGE, (2 + page as usize) * HUGE_PAGE);
        assert_eq!([begin(), begin()], [step(is_small, page == 0 || !is_small), None]);
    }
}
