//! Values in a repeated protobuf field: packed, unpacked or both, and perhaps too few or too many.

use alloc::{sync::Arc, vec::Vec};

use crate::proto::{Fields, Parts, Value};
use crate::tensor::DType;

/// How one value of a repeated field is encoded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Encoding {
    Varint,
    Fixed32,
    Fixed64,
    Bytes,
    /// Like bytes, but the scanner of the tensor looks into each.
    Message,
}

impl Encoding {
    /// Whether each occurrence is one element, of any length.
    #[inline]
    pub(crate) fn is_delimited(self) -> bool {
        matches!(self, Self::Bytes | Self::Message)
    }

    /// Whether `value` is one value of this encoding, not packed.
    pub(crate) fn is_single(self, value: Value<'_>) -> bool {
        matches!(
            (self, value),
            (Self::Varint, Value::Varint(_))
                | (Self::Fixed32, Value::Fixed32(_))
                | (Self::Fixed64, Value::Fixed64(_))
                | (Self::Bytes, Value::Bytes(_))
        )
    }

    /// The tag of one unpacked value, if it fits a byte.
    #[inline]
    pub(crate) fn short_tag(self, number: u32) -> Option<u8> {
        let wire_type = match self {
            Self::Varint => 0,
            Self::Fixed64 => 1,
            Self::Bytes | Self::Message => 2,
            Self::Fixed32 => 5,
        };
        (number < 16).then_some((number as u8) << 3 | wire_type)
    }
}

/// What it means if the field holds another number of values than the tensor has elements.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Count {
    /// It is an error.
    Exact,
    /// It is an error, and each value is cut to a byte, which holds a bool or narrower elements.
    ExactBytes,
    /// TensorFlow's rule: the last value repeats, and a surplus is ignored.
    Fill,
}

/// A repeated field whose structure has been checked.
#[derive(Clone)]
pub(crate) struct Repeated<'a> {
    /// The only run, or else the message, which is scanned again for field `number`.
    pub(crate) bytes: &'a [u8],
    /// The other parts of a merged message.
    later: Option<Arc<Vec<&'a [u8]>>>,
    /// The bytes of all values; or the number of strings.
    pub(crate) stored: u64,
    /// 0 if `bytes` is the only run.
    pub(crate) number: u32,
    pub(crate) encoding: Encoding,
    pub(crate) count: Count,
}

impl<'a> Repeated<'a> {
    /// A field that is one packed run.
    #[inline]
    pub(crate) fn packed(run: &'a [u8], encoding: Encoding, count: Count) -> Self {
        Self { bytes: run, later: None, stored: run.len() as u64, number: 0, encoding, count }
    }

    /// A field that occurs several times in `message`.
    pub(crate) fn scattered(
        message: &Parts<'a>,
        number: u32,
        encoding: Encoding,
        stored: u64,
        count: Count,
    ) -> Self {
        let later = message.later();
        let later = (!later.is_empty()).then(|| Arc::new(later.iter().map(Fields::rest).collect()));
        Self { bytes: message.first(), later, stored, number, encoding, count }
    }

    /// How many of `len` elements surely have no stored value. Varints are not counted for this,
    /// so more of those may be missing.
    pub(crate) fn missing(&self, dtype: DType, len: u64) -> u64 {
        match (self.count, self.encoding, dtype.size()) {
            (Count::Exact | Count::ExactBytes, ..) => 0,
            (_, Encoding::Fixed32 | Encoding::Fixed64, Some(size)) => {
                len.saturating_sub(self.stored / size as u64)
            }
            _ => len.saturating_sub(self.stored),
        }
    }

    /// The length of the string that fills up a string tensor.
    pub(crate) fn filler_len(&self, dtype: DType) -> usize {
        match dtype {
            DType::String => self.occurrences().last().map_or(0, <[u8]>::len),
            _ => 0,
        }
    }

    pub(crate) fn occurrences(&self) -> Occurrences<'a> {
        Occurrences {
            fields: Fields::checked(if self.number == 0 { &[] } else { self.bytes }),
            later: self.later.clone(),
            next_part: 0,
            number: self.number,
            encoding: self.encoding,
        }
    }
}

/// The payload of each occurrence of a field: a packed run, a single value or a string.
#[derive(Clone)]
pub(crate) struct Occurrences<'a> {
    pub fields: Fields<'a>,
    later: Option<Arc<Vec<&'a [u8]>>>,
    next_part: usize,
    pub number: u32,
    pub encoding: Encoding,
}

impl<'a> Iterator for Occurrences<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.fields.take_short_bytes(self.number).or_else(|| self.search())
    }
}

impl<'a> Occurrences<'a> {
    #[inline(never)]
    fn search(&mut self) -> Option<&'a [u8]> {
        loop {
            let before = self.fields.rest();
            // The message has been scanned before, so this scan cannot fail.
            let Some((number, value)) = self.fields.next().ok()? else {
                self.fields = Fields::checked(self.later.as_ref()?.get(self.next_part)?);
                self.next_part += 1;
                continue;
            };
            if number == self.number
                && let Some(payload) = payload(self.encoding, value, before, self.fields.rest())
            {
                return Some(payload);
            }
        }
    }
}

/// The bytes of the values in a field, or `None` if it has the wrong wire type. `before` and
/// `after` are the rest of the message on either side of scanning the field.
#[inline(always)]
pub(crate) fn payload<'a>(
    encoding: Encoding,
    value: Value<'a>,
    before: &'a [u8],
    after: &[u8],
) -> Option<&'a [u8]> {
    match (encoding, value) {
        (_, Value::Bytes(bytes)) => Some(bytes),
        (Encoding::Fixed32, Value::Fixed32(bytes)) => Some(bytes),
        (Encoding::Fixed64, Value::Fixed64(bytes)) => Some(bytes),
        (Encoding::Varint, Value::Varint(_)) => {
            let field = &before[..before.len() - after.len()];
            Some(&field[field.iter().position(|&byte| byte < 0x80)? + 1..])
        }
        _ => None,
    }
}
