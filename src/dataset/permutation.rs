//! The order that a seed gives to the numbers below a length, with no table.
//!
//! Saved states rest on this order, so it must never change.

/// A Feistel network over the next power of two. A result that is too large goes through it again.
#[derive(Clone, Copy)]
pub(super) struct Permutation {
    len: u64,
    keys: [u64; 8],
    low_bits: u32,
    high_bits: u32,
}

impl Permutation {
    pub(super) fn new(len: u64, seed: u64) -> Self {
        // With fewer bits, some orders would be more likely than others.
        let bits = (u64::BITS - len.saturating_sub(1).leading_zeros()).max(8);
        let keys = std::array::from_fn(|round| mix(mix(seed).wrapping_add(round as u64)));
        Self { len, keys, low_bits: bits / 2, high_bits: bits - bits / 2 }
    }

    /// `position` is below the length.
    pub(super) fn get(&self, mut position: u64) -> u64 {
        let (low_mask, high_mask) = ((1 << self.low_bits) - 1, (1 << self.high_bits) - 1);
        loop {
            let (mut high, mut low) = (position >> self.low_bits, position & low_mask);
            for [first, second] in self.keys.as_chunks().0 {
                high ^= mix(low ^ first) & high_mask;
                low ^= mix(high ^ second) & low_mask;
            }
            position = high << self.low_bits | low;
            if position < self.len {
                return position;
            }
        }
    }
}

/// One step of SplitMix64.
pub(super) fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

#[test]
fn each_order_of_four_is_about_as_likely() {
    let mut counts = std::collections::HashMap::new();
    for seed in 0..24_000 {
        *counts.entry([0, 1, 2, 3].map(|at| Permutation::new(4, seed).get(at))).or_insert(0) += 1;
    }
    // The standard deviation is 31.
    assert!(counts.len() == 24 && counts.values().all(|count| (870..1130).contains(count)));
}
