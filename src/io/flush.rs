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

use std::io::{self, Read};

const CONTENTS: &[u8; 16] = b"tensorwire probe";

/// What continues a flushed stream.
pub(super) struct Probe(Vec<u8>);

impl Probe {
    /// The probe for a stream with these last bytes, unless no flush ends so.
    pub(super) fn after(tail: [u8; 4]) -> Option<Self> {
        let kept_back = match (tail, u32::from_le_bytes(tail).leading_zeros()) {
            ([0, 0, 0xff, 0xff], _) => 0,
            (_, zeros @ 1..=8) => 8 - zeros,
            _ => return None,
        };
        // A stored block starts with three zero bits, and goes on at the next byte.
        let zeros = vec![0; (kept_back + 3).div_ceil(8) as usize];
        let len = CONTENTS.len() as u16;
        Some(Self([&zeros[..], &len.to_le_bytes(), &(!len).to_le_bytes(), CONTENTS].concat()))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether the probe's contents are the next thing that `decoder` gives.
    pub(super) fn comes_out_of(mut decoder: impl Read) -> io::Result<bool> {
        let mut next = [0; CONTENTS.len()];
        decoder.read_exact(&mut next).map(|()| next == *CONTENTS)
    }
}
