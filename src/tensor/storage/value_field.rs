//! Sizes up a repeated field while its message is scanned, without reading the values.

use super::repeated::payload;
use crate::base::error::{Result, error};
use crate::kernel;
use crate::proto::{Fields, Parts, Value};
use crate::tensor::decode::numbers::count_varints;
use crate::tensor::{ByteOrder, Count, DType, Data, Encoding, Repeated};

/// What a scan has seen of the typed fields of a tensor message.
///
/// The dtype, which tells the field that counts, may come last. Real messages have one typed
/// field, so only the first is measured, and [`Self::select`] scans again if that was wrong.
#[derive(Clone, Copy, Default)]
pub(crate) struct ValueField<'a> {
    /// The field being measured, or 0.
    number: u32,
    saw_others: bool,
    first_run: &'a [u8],
    /// The bytes of all values; or the number of strings.
    stored: u64,
}

impl<'a> ValueField<'a> {
    /// A field that is one run.
    pub(crate) fn of_run(run: &'a [u8]) -> Self {
        Self { first_run: run, stored: run.len() as u64, ..Self::default() }
    }

    /// One field of a message that is no tensor message.
    pub(crate) fn of_parts(number: u32, encoding: Encoding, message: &Parts<'a>) -> Result<Self> {
        let mut found = Self { number, ..Self::default() };
        for mut fields in message.iter() {
            while let (before, Some(field)) = (fields.rest(), fields.next()?) {
                if field.0 == number {
                    found.add(field, encoding, before, &mut fields)?;
                }
            }
        }
        Ok(found)
    }

    /// Notes a field that `fields` has just scanned, starting from `before`. Also steps over the
    /// unpacked values that follow it.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        (number, value): (u32, Value<'a>),
        encoding: Encoding,
        before: &'a [u8],
        fields: &mut Fields<'a>,
    ) -> Result<()> {
        let Some(run) = payload(encoding, value, before, fields.rest()) else { return Ok(()) };
        let mut stored = run.len() as u64;
        match encoding {
            Encoding::Bytes | Encoding::Message => stored = 1,
            Encoding::Fixed32 if !stored.is_multiple_of(4) => return Err(ragged(run, 4)),
            Encoding::Fixed64 if !stored.is_multiple_of(8) => return Err(ragged(run, 8)),
            Encoding::Varint if run.last() >= Some(&0x80) => _ = count_varints(run)?,
            _ => {}
        }
        if let Some(tag) = encoding.short_tag(number)
            && fields.rest().first() == Some(&tag)
        {
            let (len, more) = unpacked(fields.rest(), tag, encoding);
            fields.advance(len);
            stored += more as u64;
        }
        if self.number != 0 && self.number != number {
            self.saw_others = true;
        } else {
            if self.stored == 0 {
                self.first_run = run;
            }
            self.number = number;
            self.stored += stored;
        }
        Ok(())
    }

    /// Field `wanted`, or nothing if that is 0.
    ///
    /// Nobody will read the other typed fields, so their varints are checked here.
    #[inline(always)]
    pub(crate) fn select(
        self,
        wanted: u32,
        message: &Parts<'a>,
        encoding_of: fn(u32) -> Option<Encoding>,
    ) -> Result<Self> {
        if self.number == 0 || (self.number == wanted && !self.saw_others) {
            return Ok(self);
        }
        Self::rescan(wanted, message, encoding_of)
    }

    #[cold]
    fn rescan(
        wanted: u32,
        message: &Parts<'a>,
        encoding_of: fn(u32) -> Option<Encoding>,
    ) -> Result<Self> {
        let mut found = Self::default();
        for mut fields in message.iter() {
            while let (before, Some(field)) = (fields.rest(), fields.next()?) {
                match (field, encoding_of(field.0)) {
                    (_, Some(encoding)) if field.0 == wanted => {
                        found.add(field, encoding, before, &mut fields)?;
                    }
                    ((_, Value::Bytes(run)), Some(Encoding::Varint)) => _ = count_varints(run)?,
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    /// The number of values in this field of `message`. Varints have to be read for it.
    pub(crate) fn count(&self, message: &Parts<'a>, encoding: Encoding) -> Result<u64> {
        match encoding {
            Encoding::Bytes | Encoding::Message => Ok(self.stored),
            Encoding::Fixed32 => Ok(self.stored / 4),
            Encoding::Fixed64 => Ok(self.stored / 8),
            Encoding::Varint => {
                Repeated::scattered(message, self.number, encoding, 0, Count::Exact)
                    .occurrences()
                    .try_fold(0, |count, run| Ok(count + count_varints(run)? as u64))
            }
        }
    }

    /// The data of a tensor that takes `len` entries of `dtype` from this field of `message`.
    #[inline(always)]
    pub(crate) fn into_data(
        self,
        message: &Parts<'a>,
        encoding: Encoding,
        dtype: DType,
        len: u64,
        count: Count,
    ) -> Result<Data<'a>> {
        let size = dtype.size().unwrap_or(1) as u64;
        let fewest = if encoding == Encoding::Varint { len } else { len.saturating_mul(size) };
        let most = if encoding == Encoding::Varint { len.saturating_mul(10) } else { fewest };
        if count != Count::Fill && !(fewest..=most).contains(&self.stored) {
            return Err(miscount(self.stored < fewest).at(message.first()));
        }
        let is_one_run = !encoding.is_delimited() && self.stored == self.first_run.len() as u64;
        Ok(if len == 0 {
            Data::EMPTY
        } else if !is_one_run {
            Data::Repeated(Repeated::scattered(message, self.number, encoding, self.stored, count))
        } else if encoding != Encoding::Varint && self.stored >= fewest {
            Data::Raw(&self.first_run[..fewest as usize], ByteOrder::Little)
        } else {
            Data::Repeated(Repeated::packed(self.first_run, encoding, count))
        })
    }
}

/// Measures the values at the front of `input` that each have `tag`: the bytes of whole fields,
/// and what they add to `stored`. Stops before anything odd, which is left to the scanner.
#[inline(never)]
fn unpacked(input: &[u8], tag: u8, encoding: Encoding) -> (usize, usize) {
    let fixed = |size: usize| {
        let count = input.chunks_exact(1 + size).take_while(|field| field[0] == tag).count();
        (count * (1 + size), count * size)
    };
    match encoding {
        Encoding::Fixed32 => fixed(4),
        Encoding::Fixed64 => fixed(8),
        Encoding::Varint => {
            let found = kernel::skip_tagged(input, tag, usize::MAX);
            (found.bytes, found.bytes - found.values)
        }
        Encoding::Bytes => {
            let (mut fields, number) = (Fields::checked(input), u32::from(tag >> 3));
            let count = core::iter::from_fn(|| fields.take_short_bytes(number)).count();
            (input.len() - fields.rest().len(), count)
        }
        Encoding::Message => (0, 0),
    }
}

#[cold]
fn ragged(run: &[u8], size: usize) -> crate::base::error::Error {
    error!(Malformed, "a packed run of {size}-byte values has {} bytes", run.len()).at(run)
}

#[cold]
pub(crate) fn miscount(too_few: bool) -> crate::base::error::Error {
    let comparison = if too_few { "fewer" } else { "more" };
    error!(Malformed, "{comparison} values are stored than the shape has elements")
}
