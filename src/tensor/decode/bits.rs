//! Spreads a stream of 2-, 4- or 6-bit elements out to one byte each, or makes bools of bytes.

use core::mem::MaybeUninit;

use super::reader::Reader;
use crate::base::error::Result;
use crate::tensor::Sink;

pub(crate) struct Unpacker<'a> {
    /// The packed bytes.
    bytes: Reader<'a>,
    width: u32,
    /// Bits that have been read but not handed out, and how many they are.
    pending: u32,
    pending_len: u32,
}

impl<'a> Unpacker<'a> {
    pub(crate) fn new(bytes: Reader<'a>, width: u32) -> Self {
        Self { bytes, width, pending: 0, pending_len: 0 }
    }

    pub(crate) fn read(&mut self, sink: &mut Sink<'_>, mut count: usize) -> Result<()> {
        const STEP: usize = 4096;
        let mut scratch = [MaybeUninit::uninit(); STEP];
        while count > 0 {
            let step = count.min(STEP);
            let bits = (step as u32 * self.width).saturating_sub(self.pending_len);
            let mut packed = Sink::uninit::<u8>(&mut scratch);
            self.bytes.read(&mut packed, bits.div_ceil(8) as usize)?;
            self.unpack(packed.filled(), sink, step);
            count -= step;
        }
        Ok(())
    }

    pub(crate) fn skip(&mut self, count: u64) -> Result<()> {
        // Eight elements are a whole number of bytes, so skipping them keeps the phase. Reading at
        // least one more afterwards flushes the pending bits, which are then stale.
        let groups = count.saturating_sub(4) / 8;
        self.bytes.skip(groups * u64::from(self.width))?;
        let mut scratch = [0u8; 12];
        self.read(&mut Sink::over(&mut scratch), (count - 8 * groups) as usize)
    }

    /// `packed` has just the bytes that `count` more elements need.
    fn unpack(&mut self, mut packed: &[u8], sink: &mut Sink<'_>, mut count: usize) {
        while count > 0 {
            if self.pending_len == 0 && count >= 4 {
                let (used, written) = match self.width {
                    2 => unpack_groups::<1, 4>(packed, sink, count),
                    4 => unpack_groups::<1, 2>(packed, sink, count),
                    6 => unpack_groups::<3, 4>(packed, sink, count),
                    _ => unpack_groups::<1, 1>(packed, sink, count),
                };
                (packed, count) = (&packed[used..], count - written);
                continue;
            }
            if self.pending_len < self.width {
                self.pending |= u32::from(packed[0]) << self.pending_len;
                (packed, self.pending_len) = (&packed[1..], self.pending_len + 8);
            }
            sink.extend(&[(self.pending & ((1 << self.width) - 1)) as u8]);
            (self.pending, self.pending_len) =
                (self.pending >> self.width, self.pending_len - self.width);
            count -= 1;
        }
    }
}

/// Turns groups of `BYTES` bytes into `ELEMENTS` elements. Returns bytes used and elements written.
fn unpack_groups<const BYTES: usize, const ELEMENTS: usize>(
    packed: &[u8],
    sink: &mut Sink<'_>,
    count: usize,
) -> (usize, usize) {
    let width = 8 * BYTES / ELEMENTS;
    let groups = &packed.as_chunks::<BYTES>().0[..count / ELEMENTS];
    sink.extend_with::<ELEMENTS>(groups.iter().map(|group| {
        let bits = group.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        core::array::from_fn(|i| (bits >> (i * width) & ((1 << width) - 1)) as u8)
    }));
    (groups.len() * BYTES, groups.len() * ELEMENTS)
}
