use std::iter::FusedIterator;
use std::mem;

use super::Record;
use super::framing::{CHECKSUM_LEN, HEADER_LEN, check_sum, fitting_length};
use crate::base::error::Result;
use crate::io::Crc;

/// The records of a TFRecord file that is in memory or mapped, or a batch of them.
///
/// A record with a wrong checksum is an error, after which the next one follows. After a damaged
/// length no record can be found, so that error is the last item.
///
/// ```
/// let file = std::fs::read("testdata/tf/tensors.tfrecord")?;
/// for record in tensorwire::tf::Records::new(&file) {
///     println!("{:?}", tensorwire::tf::decode_tensor(record?.bytes())?);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Records<'a> {
    pub(super) rest: &'a [u8],
    /// Of the next record.
    pub(super) number: u64,
    pub(super) offset: u64,
    /// How many there are, or 0 if that is not known.
    pub(super) count: usize,
    pub(super) checksums: bool,
}

impl<'a> Records<'a> {
    /// The records of a whole file.
    pub fn new(file: &'a [u8]) -> Self {
        Self { rest: file, number: 0, offset: 0, count: 0, checksums: true }
    }

    /// Whether to check the checksum of each record's bytes, as is the default.
    #[must_use]
    pub fn checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
    }

    /// Splits off the next `len` records, or those that are left. Only their lengths are read, so
    /// batches can be handed to other threads at little cost.
    ///
    /// A damaged length makes a batch of its own, which gives the error.
    pub fn next_batch(&mut self, len: usize) -> Option<Self> {
        let (start, mut count) = (self.clone(), 0);
        while count < len && !self.rest.is_empty() {
            match self.step() {
                Ok(_) => count += 1,
                Err(_) if count == 0 => {
                    return Some(Self { rest: mem::take(&mut self.rest), ..start });
                }
                Err(_) => break,
            }
        }
        let rest = &start.rest[..start.rest.len() - self.rest.len()];
        (count > 0).then_some(Self { rest, count, ..start })
    }

    /// About how many records there are, and their bytes.
    pub(crate) fn extent(&self) -> (usize, usize) {
        (self.count, self.rest.len())
    }

    /// The next record, and what follows its bytes. It stays where it is if it fails.
    #[inline]
    fn step(&mut self) -> Result<(Record<'a>, &'a [u8])> {
        let (number, offset) = (self.number, self.offset + HEADER_LEN as u64);
        let len = fitting_length(self.rest, self.rest.len() as u64);
        let len = len.map_err(|error| error.at_offset(self.offset).in_record(number))?;
        let (bytes, after) = self.rest[HEADER_LEN..].split_at(len as usize);
        (self.rest, self.number) = (&after[CHECKSUM_LEN..], number + 1);
        self.offset = offset + len + CHECKSUM_LEN as u64;
        self.count = self.count.saturating_sub(1);
        Ok((Record { bytes, number, offset }, after))
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        Some(self.step().inspect_err(|_| self.rest = &[]).and_then(|(record, after)| {
            if self.checksums {
                check_sum(Crc::of(record.bytes), after).map_err(|error| record.locate(error))?;
            }
            Ok(record)
        }))
    }
}

impl FusedIterator for Records<'_> {}

debug_as!(Records<'_>, |it| number: it.number, offset: it.offset);
