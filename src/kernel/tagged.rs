//! Unpacked repeated fields: the same one-byte tag before every varint.
//!
//! A tag is a varint too, so tags and values take turns to end. The parity of the ends so far
//! tells them apart:
//!
//! ```text
//! bytes        50   AC 02   50   7F   50   80 01
//! ends          1    0  1    1    1    1    0  1
//! odd           1    1  0    1    0    1    1  0     an odd number of ends, up to and with this
//! odd == ends   1    0  0    1    0    1    0  0     where the tag must be
//! ```

use super::batch::{BLOCK, Runs};
use super::isa::Isa;
use super::{Progress, varints};

/// Most fields, such as dimensions, have fewer values than this, and never reach a vector.
const FEW: usize = 6;

/// See [`super::skip_tagged`].
#[inline]
pub(super) fn skip(isa: impl Isa, input: &[u8], tag: u8, max: usize) -> Progress {
    debug_assert!(tag < 0x80);
    let mut done = skip_pairs(input, tag, max.min(FEW));
    if done.values == FEW {
        done += isa.vectorized(
            #[inline(always)]
            || skip_blocks(isa, &input[done.bytes..], tag, max - done.values),
        );
        done += skip_pairs(&input[done.bytes..], tag, max - done.values);
    }
    done
}

fn skip_pairs(input: &[u8], tag: u8, max: usize) -> Progress {
    let mut done = Progress::default();
    while done.values < max
        && let Some(value) = input[done.bytes..].strip_prefix(&[tag])
        && let Some((_, len)) = varints::first_varint(value)
    {
        done += Progress { bytes: 1 + len, values: 1 };
    }
    done
}

/// Skips the pairs that end before the first block with anything else in it.
#[inline(always)]
fn skip_blocks(isa: impl Isa, input: &[u8], tag: u8, max: usize) -> Progress {
    let mut done = Progress::default();
    let (mut before, mut odd_before) = (0, 0);
    for (i, block) in input.as_chunks().0.iter().enumerate() {
        let continued = isa.top_bits(block);
        let ends = !continued;
        let odd = running_parity(ends) ^ odd_before;
        let (tags, value_ends) = (!(odd ^ ends), ends & !odd);
        let bad = tags & !isa.equal_bits(block, tag) | Runs::find(before, continued).of_ten;
        let values = done.values + value_ends.count_ones() as usize;
        if bad != 0 || values > max {
            break;
        }
        done = Progress { bytes: (i + 1) * BLOCK - value_ends.leading_zeros() as usize, values };
        (before, odd_before) = (continued, (odd >> 63).wrapping_neg());
    }
    done
}

/// Bit `i` is the parity of bits `0..=i`.
#[inline(always)]
fn running_parity(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(mask, |parity, shift| parity ^ parity << shift)
}
