//! Tells a deflate stream that was flushed but never closed from one that was cut short.
//!
//! A flush ends the current block and adds an empty one. So after a flush another block can
//! follow, and after a cut almost never: a probe is such a block, with known contents.
//!
//! ```text
//! sync or full flush   ... 00 00 ff ff       an empty stored block
//! partial flush        ... 0 1 0 0000000     an empty fixed block, lowest bit first, of which
//!                                            the writer keeps back what does not fill a byte
//! ```
//!
//! TensorFlow's writer flushes partially.

use flate2::{Decompress, FlushDecompress};

const CONTENTS: &[u8; 16] = b"tensorwire probe";

/// Whether `stream`, whose input ended in `tail`, stands at a flush. It is of no use afterwards.
pub(super) fn ends_in_flush(stream: &mut Decompress, tail: [u8; 4]) -> bool {
    let kept_back = match (tail, u32::from_le_bytes(tail).leading_zeros()) {
        ([0, 0, 0xff, 0xff], _) => 0,
        (_, zeros @ 1..=8) => 8 - zeros,
        _ => return false,
    };
    // A stored block starts with three zero bits, and goes on at the next byte.
    let zeros = vec![0; (kept_back + 3).div_ceil(8) as usize];
    let (len, mut next) = (CONTENTS.len() as u16, [0; CONTENTS.len()]);
    let probe = [&zeros[..], &len.to_le_bytes(), &(!len).to_le_bytes(), CONTENTS].concat();
    stream.decompress(&probe, &mut next, FlushDecompress::None).is_ok() && next == *CONTENTS
}
