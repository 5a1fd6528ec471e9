//! The values of one feature over a batch, and how those of a list are added to them.

use super::spec::DefaultValues;
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::format::tf::schema::example::{INT64_LIST, ITEMS};
use crate::proto::{BYTES, FIXED32, Fields, VARINT, short_tag, varint};
use crate::tensor::{DType, append_varints};

/// One feature of a batch of records.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column<'a> {
    /// The feature's name.
    pub name: &'a str,
    /// The values of all records, one after the other.
    pub values: FeatureValues<'a>,
    /// Their shape: the number of records and then the fixed shape; or, if ragged, their number.
    pub shape: Vec<u64>,
    /// If it is ragged, record `i` has the values from `row_splits[i]` up to `row_splits[i + 1]`.
    pub row_splits: Option<Vec<i64>>,
}

/// Values of one of the three types that a feature can have.
#[derive(Clone, Debug, PartialEq)]
pub enum FeatureValues<'a> {
    /// Those of an `Int64List`.
    Int64(Vec<i64>),
    /// Those of a `FloatList`.
    Float(Vec<f32>),
    /// Those of a `BytesList`, borrowed from the records.
    Bytes(Vec<&'a [u8]>),
}

const DELIMITED: u8 = short_tag(ITEMS, BYTES);
const ONE_INT: u8 = short_tag(ITEMS, VARINT);
const ONE_FLOAT: u8 = short_tag(ITEMS, FIXED32);

impl<'a> FeatureValues<'a> {
    /// With room for `len` values, but for no more than `bytes` of records can hold.
    pub(super) fn with_capacity(dtype: DType, len: usize, bytes: usize) -> Self {
        fn reserved<T>(len: usize) -> Vec<T> {
            let mut values = Vec::new();
            // It is only a guess, so the values may still fit if this much does not.
            _ = values.try_reserve_exact(len);
            values
        }
        match dtype {
            DType::I64 => Self::Int64(reserved(len.min(bytes))),
            DType::F32 => Self::Float(reserved(len.min(bytes / 4))),
            _ => Self::Bytes(reserved(len.min(bytes / 2))),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Int64(values) => values.len(),
            Self::Float(values) => values.len(),
            Self::Bytes(values) => values.len(),
        }
    }

    /// Adds the values of a list of this type, of which there are probably `expected`.
    ///
    /// Packed runs and single numbers are joined, as protobuf says. TensorFlow's parser would drop
    /// all that follows the first run.
    #[inline(always)]
    pub(super) fn add(&mut self, list: &'a [u8], expected: Option<usize>) -> Result<()> {
        // Most lists are one field, and a loop here would slow those.
        match self.add_field(list, expected)? {
            [] => Ok(()),
            rest => self.add_fields(rest, expected),
        }
    }

    #[inline(never)]
    fn add_fields(&mut self, mut list: &'a [u8], expected: Option<usize>) -> Result<()> {
        while !list.is_empty() {
            list = self.add_field(list, expected)?;
        }
        Ok(())
    }

    /// Adds the values in the first field, if there is one, and gives the rest of the list.
    #[inline(always)]
    fn add_field(&mut self, mut list: &'a [u8], expected: Option<usize>) -> Result<&'a [u8]> {
        if let [tag, ref rest @ ..] = *list {
            let field = std::mem::replace(&mut list, rest);
            match (&mut *self, tag) {
                (Self::Int64(values), DELIMITED) => {
                    append_varints(varint::take_delimited(&mut list)?, values, expected)?
                }
                (Self::Float(values), DELIMITED) => match varint::take_delimited(&mut list)?
                    .as_chunks()
                {
                    (&[one], []) => values.push(f32::from_le_bytes(one)),
                    (run, []) => values.extend(run.iter().map(|&bytes| f32::from_le_bytes(bytes))),
                    (_, rest) => {
                        return Err(error!(Malformed, "packed floats end inside a value").at(rest));
                    }
                },
                (Self::Bytes(values), DELIMITED) => values.push(varint::take_delimited(&mut list)?),
                (Self::Int64(values), ONE_INT) => values.push(varint::take(&mut list)? as i64),
                (Self::Float(values), ONE_FLOAT) => {
                    let (&bytes, rest) =
                        rest.split_first_chunk().ok_or_else(|| unexpected(rest))?;
                    values.push(f32::from_le_bytes(bytes));
                    list = rest;
                }
                _ => list = after_unknown(field)?,
            }
        }
        Ok(list)
    }

    /// Adds `len` values, from a default that has as many or one.
    pub(super) fn add_default(&mut self, default: &'a DefaultValues, len: usize) -> Result<()> {
        fn fill<T>(
            values: &mut Vec<T>,
            own: impl Iterator<Item = T> + Clone,
            len: usize,
        ) -> Result<()> {
            let reserved = values.try_reserve(len).map(|()| values.extend(own.cycle().take(len)));
            reserved
                .map_err(|_| error!(OutOfMemory, "no memory for {len} more values of its default"))
        }
        match (self, default) {
            (Self::Int64(all), DefaultValues::Int64(own)) => fill(all, own.iter().copied(), len),
            (Self::Float(all), DefaultValues::Float(own)) => fill(all, own.iter().copied(), len),
            (Self::Bytes(all), DefaultValues::Bytes(own)) => {
                fill(all, own.iter().map(|it| &**it), len)
            }
            _ => unreachable!("the parser has checked the default's type"),
        }
    }
}

/// Takes a length-delimited field, which must be the next.
#[inline(always)]
pub(super) fn take<'a>(input: &mut &'a [u8], tag: u8) -> Result<&'a [u8]> {
    match **input {
        [found, ref rest @ ..] if found == tag => *input = rest,
        _ => return Err(unexpected(input)),
    }
    varint::take_delimited(input)
}

/// Steps over the next field of a feature or a list, unless its number says that it has values.
#[cold]
pub(super) fn after_unknown(input: &[u8]) -> Result<&[u8]> {
    let mut fields = Fields::new(input, &Limits::new());
    match fields.next()? {
        Some((number, _)) if number > INT64_LIST => Ok(fields.rest()),
        _ => Err(unexpected(input)),
    }
}

#[cold]
pub(super) fn unexpected(rest: &[u8]) -> Error {
    error!(Malformed, "this is not how a tf.train.Example goes on").at(rest)
}
