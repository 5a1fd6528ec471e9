use std::io::{self, Read};

use super::framing::{CHECKSUM_LEN, HEADER_LEN, check_room, check_sum, length};
use super::{Record, Records};
use crate::base::error::{Error, Result};
use crate::base::limits::{Limit, Limits};
use crate::io::{Crc, no_memory};

/// What is asked of the reader at a time: little enough to be in the cache when it is looked at.
const READ: usize = 128 << 10;

/// Reads the records of a TFRecord file from front to back, and holds one record or one batch.
///
/// It buffers by itself. For a compressed file, give it a decompressing reader.
///
/// ```
/// let file = std::fs::File::open("testdata/records/examples.tfrecord")?;
/// let mut reader = tensorwire::tf::RecordReader::new(file);
/// while let Some(record) = reader.next_record()? {
///     println!("{:?}", tensorwire::tf::Example::decode(record.bytes())?);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RecordReader<R> {
    pub(crate) reader: R,
    /// `buffer[start..end]` has been read, and not handed out.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Of the next record. Those with a wrong checksum count too.
    pub(crate) number: u64,
    offset: u64,
    checksums: bool,
    limits: Limits,
}

impl<R: Read> RecordReader<R> {
    /// Reads from the start of a file.
    pub fn new(reader: R) -> Self {
        let (buffer, limits) = Default::default();
        Self { reader, buffer, start: 0, end: 0, number: 0, offset: 0, checksums: true, limits }
    }

    /// As [`Records::checksums`].
    #[must_use]
    pub fn checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
    }

    /// Sets the limits. [`Limit::Memory`] bounds a record or a batch.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The next record.
    ///
    /// # Errors
    ///
    /// If its checksum is wrong; the next call goes on after it. If its length is damaged, it is
    /// cut short or past the limit, or the reader fails; the next call tries the same record.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        self.next_batch(1)?.and_then(|mut batch| batch.next()).transpose()
    }

    /// The next `len` records, or those that come before the end or before a damaged length.
    /// Their checksums are checked as they are gone through.
    ///
    /// # Errors
    ///
    /// As [`next_record`](Self::next_record), but for a wrong checksum.
    pub fn next_batch(&mut self, len: usize) -> Result<Option<Records<'_>>> {
        let (mut count, mut bytes) = (0, 0);
        while count < len {
            match self.buffer_record(bytes) {
                Ok(Some(end)) => (count, bytes) = (count + 1, end),
                Ok(None) => break,
                Err(error) if count > 0 && error.is_damage() => break,
                Err(error) => {
                    let offset = self.offset + bytes as u64;
                    return Err(error.at_offset(offset).in_record(self.number + count as u64));
                }
            }
        }
        let Self { number, offset, checksums, .. } = *self;
        let rest = &self.buffer[self.start..][..bytes];
        self.start += bytes;
        (self.number, self.offset) = (self.number + count as u64, self.offset + bytes as u64);
        Ok((count > 0).then_some(Records { rest, number, offset, count, checksums }))
    }

    /// Passes the next record in constant memory, however long it is, and returns its length.
    ///
    /// # Errors
    ///
    /// As [`next_record`](Self::next_record), but only after a wrong checksum can reading go on.
    pub fn skip_record(&mut self) -> Result<Option<u64>> {
        let (number, offset) = (self.number, self.offset);
        self.pass_record().map_err(|error| error.at_offset(offset).in_record(number))
    }

    fn pass_record(&mut self) -> Result<Option<u64>> {
        let Some(len) = self.length_at(0)? else { return Ok(None) };
        self.start += HEADER_LEN;
        let (mut crc, mut passed, start) = (Crc::default(), 0, self.offset + HEADER_LEN as u64);
        while passed < len && self.fill(1)? > 0 {
            let step = (len - passed).min((self.end - self.start) as u64) as usize;
            if self.checksums {
                crc.update(&self.buffer[self.start..][..step]);
            }
            (self.start, passed) = (self.start + step, passed + step as u64);
        }
        check_room(len, passed + self.fill(CHECKSUM_LEN)? as u64)?;
        let checked =
            if self.checksums { check_sum(crc, &self.buffer[self.start..]) } else { Ok(()) };
        self.start += CHECKSUM_LEN;
        (self.number, self.offset) = (self.number + 1, start + len + CHECKSUM_LEN as u64);
        checked.map(|()| Some(len)).map_err(|error| error.at_offset(start))
    }

    /// Buffers the record that starts after `before` bytes, and returns where it ends.
    fn buffer_record(&mut self, before: usize) -> Result<Option<usize>> {
        let Some(len) = self.length_at(before)? else { return Ok(None) };
        let what = if before == 0 { "the record" } else { "the batch" };
        self.limits.check(Limit::Memory, len.saturating_add(before as u64), what)?;
        let data = before + HEADER_LEN;
        let end = usize::try_from(len).unwrap_or(usize::MAX).saturating_add(data + CHECKSUM_LEN);
        check_room(len, (self.fill(end)? - data) as u64).map(|()| Some(end))
    }

    fn length_at(&mut self, before: usize) -> Result<Option<u64>> {
        let is_end = self.fill(before + HEADER_LEN)? == before;
        (!is_end).then(|| length(&self.buffer[self.start + before..self.end])).transpose()
    }

    /// Buffers `len` bytes unless the file ends first, and returns how many there are.
    #[inline]
    fn fill(&mut self, len: usize) -> Result<usize> {
        while self.end - self.start < len && self.read_more()? {}
        Ok(self.end - self.start)
    }

    /// The buffer grows as bytes arrive, never by what a record declares.
    fn read_more(&mut self) -> Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() - self.end < READ / 2 {
            let len = self.end + READ;
            let more = if len > self.buffer.capacity() { READ + self.end / 4 } else { 0 };
            self.buffer.try_reserve_exact(more).map_err(|_| no_memory(len as u64))?;
            self.buffer.resize(len, 0);
        }
        let room = (self.buffer.len() - self.end).min(READ);
        match self.reader.read(&mut self.buffer[self.end..][..room]) {
            Ok(len) => {
                self.end += len.min(room);
                Ok(len > 0)
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Ok(true),
            Err(cause) => Err(Error::io("read the file", cause)),
        }
    }
}

debug_as!(RecordReader<R> for R, |it| number: it.number, offset: it.offset);
