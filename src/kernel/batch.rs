//! The first pass over varints: where each starts, and whether any is too long.

use core::mem::MaybeUninit;

use super::Progress;
use super::isa::{AHEAD, Isa};

/// The bytes that one 64-bit mask describes.
pub(super) const BLOCK: usize = 64;
/// The bytes that may be loaded from where a varint starts.
pub(super) const REACH: usize = 16;
/// A block, and the bytes after it into which its last varint may run.
pub(super) const WINDOW: usize = BLOCK + REACH;
/// The most blocks in a batch: few enough that both passes stay in the first-level cache.
pub(super) const BLOCKS: usize = 32;
/// The most bytes in a varint.
pub(super) const LONGEST: usize = 10;

/// Some well-formed varints, at least one, and what is known of them before they are decoded.
pub(super) struct Batch<'a> {
    /// The blocks, and [`REACH`] bytes more.
    input: &'a [u8],
    starts: &'a [u64],
    size: Progress,
    short: bool,
}

/// Where a batch keeps a mask for each block.
pub(super) struct Masks {
    /// A zero, for the boundary at which the batch starts, and then the top bits.
    continued: [u64; 1 + BLOCKS],
    starts: [u64; BLOCKS],
}

impl Masks {
    pub(super) const EMPTY: Masks = Masks { continued: [0; _], starts: [0; _] };
}

impl<'a> Batch<'a> {
    /// Surveys up to `max` varints from the front of `input`, which holds a [`WINDOW`] at least.
    /// Gives `None` if it saw one that is too long, be it among those or just after.
    #[inline(always)]
    pub(super) fn survey(
        isa: impl Isa,
        input: &'a [u8],
        max: usize,
        Masks { continued, starts }: &'a mut Masks,
    ) -> Option<Self> {
        let whole = input[..input.len() - REACH].as_chunks().0;
        let mut blocks = whole.len().min(BLOCKS).min(max.div_ceil(BLOCK / LONGEST));
        let mut values = 0;
        for (mask, block) in continued[1..].iter_mut().zip(&whole[..blocks]) {
            isa.prefetch(block.as_ptr().wrapping_add(AHEAD));
            *mask = isa.top_bits(block);
            values += mask.count_zeros() as usize;
        }

        // Give back what was not asked for.
        while blocks > 0 && values - continued[blocks].count_zeros() as usize >= max {
            values -= continued[blocks].count_zeros() as usize;
            blocks -= 1;
        }
        let mut ends = !continued[blocks];
        if values > max {
            ends = lowest_bits(ends, ends.count_ones() as usize - (values - max));
            values = max;
        }
        if blocks == 0 || ends == 0 {
            return None;
        }
        let size = Progress { bytes: blocks * BLOCK - ends.leading_zeros() as usize, values };

        let starts = &mut starts[..blocks];
        let (mut long, mut overlong) = (0, 0);
        for ((starts, &before), &mask) in starts.iter_mut().zip(&*continued).zip(&continued[1..]) {
            *starts = !(mask << 1 | before >> 63);
            let runs = Runs::find(before, mask);
            long |= runs.of_four;
            overlong |= runs.of_ten;
        }
        let input = &input[..blocks * BLOCK + REACH];
        (overlong == 0).then_some(Batch { input, starts, size, short: long == 0 })
    }

    #[inline(always)]
    pub(super) fn size(&self) -> Progress {
        self.size
    }

    /// The varints, and at least [`REACH`] bytes more.
    #[inline(always)]
    pub(super) fn input(&self) -> &'a [u8] {
        self.input
    }

    /// Whether every varint is known to have four bytes at most.
    #[inline(always)]
    pub(super) fn is_short(&self) -> bool {
        self.short
    }

    /// For each block, the bytes at which a varint starts. The last may mark some past the batch.
    #[inline(always)]
    pub(super) fn starts(&self) -> &'a [u64] {
        self.starts
    }

    /// Calls `decode` with each block's window, its starts, and the place of its first `N`-byte
    /// value, which has room for [`BLOCK`] of them.
    #[allow(dead_code, reason = "only vector back ends call it, and some targets have none")]
    #[inline(always)]
    pub(super) fn for_each_block<const N: usize>(
        &self,
        mut out: &mut [MaybeUninit<u8>],
        mut decode: impl FnMut(&[u8; WINDOW], &u64, &mut [MaybeUninit<u8>]),
    ) {
        let mut input = self.input;
        for starts in self.starts {
            let window = input.first_chunk().expect("a batch has a window for each block");
            decode(window, starts, &mut out[..BLOCK * N]);
            input = &input[BLOCK..];
            out = &mut out[starts.count_ones() as usize * N..];
        }
    }
}

/// Runs of continuation bits that end in a block. Each field is zero if there is no such run.
pub(super) struct Runs {
    pub of_four: u64,
    pub of_ten: u64,
}

impl Runs {
    /// Looks at the top bits of a block, and of the block `before` it.
    #[inline(always)]
    pub(super) fn find(before: u64, mask: u64) -> Runs {
        let (inside, across) = (Runs::within(mask), Runs::within(before >> 55 | mask << 9));
        Runs { of_four: inside.of_four | across.of_four, of_ten: inside.of_ten | across.of_ten }
    }

    #[inline(always)]
    fn within(mask: u64) -> Runs {
        let of_two = mask & mask >> 1;
        let of_four = of_two & of_two >> 2;
        Runs { of_four, of_ten: of_four & of_four >> 4 & of_two >> 8 }
    }
}

/// The lowest `count` of the bits that are set in `mask`.
#[inline(always)]
fn lowest_bits(mask: u64, count: usize) -> u64 {
    mask ^ (0..count).fold(mask, |rest, _| rest & (rest - 1))
}
