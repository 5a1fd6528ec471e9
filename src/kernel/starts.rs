//! From masks of starts to their positions, eight bytes at a time and without a branch.

use core::mem::MaybeUninit;

use super::batch::{BLOCK, BLOCKS, Batch, REACH};

/// The most varints that a back end takes from a [`StartList`] in one step.
const GROUP: usize = 8;

/// For each mask of eight starts, a row of `LEN` bytes. No row crosses a cache line.
#[repr(align(64))]
pub(super) struct Shuffles<const LEN: usize>(pub [[u8; LEN]; 256]);

impl<const LEN: usize> Shuffles<LEN> {
    /// Each row has eight lanes. If the mask's `k`th start is `i`, lane `k` holds the byte indices
    /// from `i * stride` on. So with lanes of two and a stride of 2, `0b101` gives `0 1 4 5 ..`.
    pub(super) const fn new(stride: usize) -> Self {
        let mut rows = [[0; LEN]; 256];
        let mut mask = 0;
        while mask < 256 {
            let (mut rest, mut at) = (mask, 0);
            while rest != 0 {
                let byte = at % (LEN / 8);
                rows[mask][at] = (usize::trailing_zeros(rest) as usize * stride + byte) as u8;
                at += 1;
                if at % (LEN / 8) == 0 {
                    rest &= rest - 1;
                }
            }
            mask += 1;
        }
        Shuffles(rows)
    }
}

/// The positions of the starts, which as a shuffle packs the bytes that are there.
pub(super) static POSITIONS: Shuffles<8> = Shuffles::new(1);

/// [`POSITIONS`] in the width of a [`StartList`], each less the number of its lane. The base that
/// they are added to makes up for that. With equal lanes, it would be broadcast again in every step.
static WIDE_POSITIONS: [[u16; 8]; 256] = {
    let mut rows = [[0; 8]; 256];
    let mut at = 0;
    while at < 8 * 256 {
        rows[at / 8][at % 8] = (POSITIONS.0[at / 8][at % 8] as u16).wrapping_sub(at as u16 % 8);
        at += 1;
    }
    rows
};

/// The mask of each eight bytes of a block. Loading a byte takes one instruction, and shifting it
/// out of a register three.
#[inline(always)]
pub(super) fn masks_of(starts: &u64) -> [usize; 8] {
    let bytes: &[u8; 8] = bytemuck::cast_ref(starts);
    core::array::from_fn(|i| bytes[if cfg!(target_endian = "big") { 7 - i } else { i }].into())
}

/// The number of starts, for CPUs that have no instruction to count them.
pub(super) static COUNTS: [u8; 256] = {
    let mut counts = [0; 256];
    let mut mask = 0;
    while mask < 256 {
        counts[mask] = mask.count_ones() as u8;
        mask += 1;
    }
    counts
};

/// Room for the position of every varint in a batch.
pub(super) struct StartList([MaybeUninit<u16>; BLOCKS * BLOCK + GROUP]);

impl StartList {
    #[inline(always)]
    pub(super) fn new() -> Self {
        StartList([const { MaybeUninit::uninit() }; _])
    }

    /// The [`REACH`] bytes from the start of each varint of `batch`, in groups of `G`. The last
    /// group is filled up with other bytes of the batch.
    #[inline(always)]
    pub(super) fn groups<'a, const G: usize>(
        &mut self,
        batch: &Batch<'a>,
    ) -> impl Iterator<Item = [&'a [u8; REACH]; G]> {
        const { assert!(G <= GROUP) };
        let (input, size) = (batch.input(), batch.size());
        let listed = self.fill(batch);
        self.0[listed..][..GROUP].fill(MaybeUninit::new(0));
        let starts = &self.0[..listed + GROUP][..size.values.next_multiple_of(G)];
        starts.as_chunks::<G>().0.iter().map(move |group| {
            // SAFETY: the first `listed + GROUP` starts were just written. Each is inside a block
            // of the batch, and `input` holds `REACH` bytes after the last block.
            group.map(|start| unsafe { &*input.as_ptr().add(start.assume_init().into()).cast() })
        })
    }

    #[inline(always)]
    fn fill(&mut self, batch: &Batch<'_>) -> usize {
        let (mut listed, mut base) = (0, [0, 1, 2, 3, 4, 5, 6, 7u16]);
        for starts in batch.starts() {
            let slots = &mut self.0[listed..][..BLOCK];
            let mut count = 0;
            for mask in masks_of(starts) {
                // SAFETY: each of the eight steps moves on by eight slots at most.
                let slots = unsafe { slots.get_unchecked_mut(count..count + 8) };
                for i in 0..8 {
                    slots[i].write(base[i].wrapping_add(WIDE_POSITIONS[mask][i]));
                    base[i] += 8;
                }
                count += usize::from(COUNTS[mask]);
            }
            listed += count;
        }
        listed
    }
}
