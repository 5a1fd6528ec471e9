//! Reads from front to back a tensor that can only be computed a region at a time.

use alloc::{boxed::Box, vec::Vec};

use crate::base::error::Result;
use crate::tensor::{Region, Sink};

/// A tensor that is made from others.
pub(crate) trait RegionSource: Send + Sync {
    /// Fills `out` with the canonical bytes of a region that is not empty.
    fn write(&mut self, region: &Region, out: &mut [u8]) -> Result<()>;

    /// How many bytes it pays to compute at once.
    fn band_len(&self) -> usize;
}

/// Cuts a region into bands: smaller regions whose elements follow each other.
pub(crate) struct Bands<'a> {
    tensor: Box<dyn RegionSource + 'a>,
    region: Region,
    /// The bytes of one element.
    size: usize,
    /// The next element of the region to compute.
    next: u64,
    /// The last band, if it was more than was asked for, and how much of it is used up.
    band: Vec<u8>,
    used: usize,
}

impl<'a> Bands<'a> {
    pub(crate) fn new(tensor: Box<dyn RegionSource + 'a>, region: Region, size: usize) -> Self {
        Self { tensor, region, size, next: 0, band: Vec::new(), used: 0 }
    }

    /// The bytes of an element, and the number of elements.
    pub(super) fn dimensions(&self) -> (usize, u64) {
        (self.size, self.region.len())
    }

    pub(super) fn read(&mut self, sink: &mut Sink<'_>, count: usize) -> Result<()> {
        let mut len = count * self.size;
        while len > 0 {
            if self.used == self.band.len() {
                let band = self.band_within(len.max(self.tensor.band_len()) / self.size);
                let band_len = band.len() as usize * self.size;
                self.next += band.len();
                if band_len <= len && !sink.holds_bools() {
                    self.tensor.write(&band, sink.claim(band_len))?;
                    len -= band_len;
                    continue;
                }
                self.band.resize(band_len, 0);
                self.used = 0;
                self.tensor.write(&band, &mut self.band)?;
            }
            let bytes = &self.band[self.used..];
            let bytes = &bytes[..bytes.len().min(len)];
            sink.extend(bytes);
            (self.used, len) = (self.used + bytes.len(), len - bytes.len());
        }
        Ok(())
    }

    pub(super) fn skip(&mut self, count: u64) {
        let at_hand = count.min(((self.band.len() - self.used) / self.size) as u64);
        self.used += at_hand as usize * self.size;
        self.next += count - at_hand;
    }

    /// The largest band that starts at the next element and has no more than `most`.
    fn band_within(&self, most: usize) -> Region {
        let (mut band, mut stride) = (self.region.clone(), self.region.len());
        for (axis, &size) in self.region.shape().iter().enumerate() {
            stride /= size;
            let index = self.next / stride % size;
            if self.next.is_multiple_of(stride) && stride <= most as u64 {
                return band.narrow(axis, index..index + (most as u64 / stride).min(size - index));
            }
            band = band.narrow(axis, index..index + 1);
        }
        band
    }
}
