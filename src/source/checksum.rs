//! CRC-32C, stored masked as LevelDB and TensorFlow do it.

use crate::error::{Result, error};

/// A running checksum.
#[derive(Clone, Copy, Default)]
pub(crate) struct Crc(u32);

impl Crc {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut crc = Self::default();
        crc.update(bytes);
        crc
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.0 = crc32c::crc32c_append(self.0, bytes);
    }

    /// The sum of these bytes followed by `len` others, whose own sum is `next`.
    pub(crate) fn then(self, next: Self, len: usize) -> Self {
        Self(crc32c::crc32c_combine(self.0, next.0, len))
    }

    /// The value as it is stored. Masking keeps the CRC of data that holds CRCs meaningful.
    pub(crate) fn masked(self) -> u32 {
        self.0.rotate_right(15).wrapping_add(0xa282_ead8)
    }

    /// Refuses a `stored` value that differs. `what` is the thing that was summed.
    pub(crate) fn check(self, stored: u32, what: &str) -> Result<()> {
        match self.masked() {
            computed if computed == stored => Ok(()),
            computed => Err(error!(
                Checksum,
                "wrong checksum of {what}: {stored:08x} is stored, but the bytes give {computed:08x}"
            )),
        }
    }
}
