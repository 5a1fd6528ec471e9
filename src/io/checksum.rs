//! CRC-32C, stored masked as LevelDB and TensorFlow do it; and the CRC-32 of a zip archive.

use crate::base::error::{Result, error};

/// A running CRC-32C.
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
        compare(stored, self.masked(), what)
    }
}

/// A checksum in a file.
#[derive(Clone, Copy)]
pub(crate) enum StoredSum {
    Masked(u32),
    #[cfg(feature = "numpy")]
    Zip(u32),
}

/// A [`StoredSum`], and what the bytes so far give.
pub(crate) struct SumCheck {
    stored: StoredSum,
    so_far: u32,
}

impl StoredSum {
    pub(crate) fn begin(self) -> SumCheck {
        SumCheck { stored: self, so_far: 0 }
    }

    pub(crate) fn check(self, bytes: &[u8]) -> Result<()> {
        let mut check = self.begin();
        check.update(bytes);
        check.finish()
    }
}

impl SumCheck {
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.so_far = match self.stored {
            StoredSum::Masked(_) => crc32c::crc32c_append(self.so_far, bytes),
            #[cfg(feature = "numpy")]
            StoredSum::Zip(_) => {
                let mut crc = crc32fast::Hasher::new_with_initial(self.so_far);
                crc.update(bytes);
                crc.finalize()
            }
        };
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.stored {
            StoredSum::Masked(stored) => Crc(self.so_far).check(stored, "the values"),
            #[cfg(feature = "numpy")]
            StoredSum::Zip(stored) => compare(stored, self.so_far, "the values"),
        }
    }
}

#[inline]
fn compare(stored: u32, computed: u32, what: &str) -> Result<()> {
    if stored == computed {
        return Ok(());
    }
    Err(error!(
        Checksum,
        "wrong checksum of {what}: {stored:08x} is stored, but the bytes give {computed:08x}"
    ))
}
