//! CRC-32C, stored masked as LevelDB and TensorFlow do it; and the CRC-32 of a zip archive.

use crate::base::error::{Result, error};
use crate::kernel;

/// From here on, bytes are unlikely to be in the cache.
const LONG: usize = 1 << 20;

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
    #[cfg(any(feature = "archives", feature = "numpy"))]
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

    /// Begins the sum of one piece of the bytes, in which all others count as zeros.
    pub(crate) fn begin_piece(self) -> SumCheck {
        SumCheck { stored: self, so_far: !0 }
    }

    /// The product of two polynomials, modulo this CRC's own. The highest bit is x^0.
    fn multiply(self, a: u32, mut b: u32) -> u32 {
        let polynomial = match self {
            Self::Masked(_) => 0x82f6_3b78,
            #[cfg(any(feature = "archives", feature = "numpy"))]
            Self::Zip(_) => 0xedb8_8320,
        };
        let mut product = 0;
        for bit in (0..32).rev() {
            product ^= b * (a >> bit & 1);
            b = (b >> 1) ^ (polynomial * (b & 1));
        }
        product
    }

    pub(crate) fn check(self, bytes: &[u8]) -> Result<()> {
        let mut check = self.begin();
        check.update(bytes);
        check.finish()
    }
}

impl SumCheck {
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        let bytes = self.update_in_lanes(bytes).unwrap_or(bytes);
        self.so_far = match self.stored {
            StoredSum::Masked(_) => crc32c::crc32c_append(self.so_far, bytes),
            #[cfg(any(feature = "archives", feature = "numpy"))]
            StoredSum::Zip(_) => {
                let mut crc = crc32fast::Hasher::new_with_initial(self.so_far);
                crc.update(bytes);
                crc.finalize()
            }
        };
    }

    /// Sums most of a long input, and gives the rest. Joining the lanes takes some microseconds.
    #[inline]
    fn update_in_lanes<'b>(&mut self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        let (StoredSum::Masked(_), LONG..) = (self.stored, bytes.len()) else { return None };
        let (lines, len) = (bytes.as_chunks().0, bytes.len() / 64 / 4);
        for piece in kernel::crc32c_lanes([0, 1, 2, 3].map(|lane| &lines[lane * len..][..len]))? {
            self.skip(64 * len as u64);
            self.join(piece);
        }
        Some(&bytes[4 * 64 * len..])
    }

    /// Sums `len` zeros, in logarithmic time: each multiplies the CRC's register by x^8.
    pub(crate) fn skip(&mut self, mut len: u64) {
        let mut power = 1 << (31 - 8);
        while len > 0 && self.piece() != 0 {
            if len & 1 == 1 {
                self.so_far = !self.stored.multiply(self.piece(), power);
            }
            (power, len) = (self.stored.multiply(power, power), len >> 1);
        }
    }

    /// The sum of [a piece](StoredSum::begin_piece). A CRC is linear, so pieces join by XOR.
    pub(crate) fn piece(&self) -> u32 {
        !self.so_far
    }

    /// Adds pieces whose bytes have been [skipped](Self::skip).
    pub(crate) fn join(&mut self, pieces: u32) {
        self.so_far ^= pieces;
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.stored {
            StoredSum::Masked(stored) => Crc(self.so_far).check(stored, "the values"),
            #[cfg(any(feature = "archives", feature = "numpy"))]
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

#[test]
fn a_long_input_has_the_sum_that_the_crate_gives() {
    let mut bytes = vec![0; LONG + 1000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    for (start, len) in [(0, LONG - 1), (0, LONG), (3, LONG + 255), (64, LONG + 321)] {
        let bytes = &bytes[..start + len];
        let mut check = StoredSum::Masked(Crc::of(bytes).masked()).begin();
        check.update(&bytes[..start]);
        check.update(&bytes[start..]);
        check.finish().unwrap();
    }
}
