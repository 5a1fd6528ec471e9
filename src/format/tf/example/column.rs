//! The values of one feature over a batch, and how those of a list are added to them.

use super::spec::DefaultValues;
use crate::base::error::{Error, Result, error};
use crate::format::tf::schema::example::ITEMS;
use crate::proto::{BYTES, FIXED32, VARINT, short_tag, varint};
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

const PACKED: u8 = short_tag(ITEMS, BYTES);

impl<'a> FeatureValues<'a> {
    /// With room for `len` values, but for no more than `bytes` of records can hold.
    pub(super) fn with_capacity(dtype: DType, len: usize, bytes: usize) -> Self {
        match dtype {
            DType::I64 => Self::Int64(Vec::with_capacity(len.min(bytes))),
            DType::F32 => Self::Float(Vec::with_capacity(len.min(bytes / 4))),
            _ => Self::Bytes(Vec::with_capacity(len.min(bytes / 2))),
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
    /// As in TensorFlow, numbers are the first packed run, or else must all be unpacked.
    #[inline]
    pub(super) fn add(&mut self, mut list: &'a [u8], expected: Option<usize>) -> Result<()> {
        let is_packed = list.first() == Some(&PACKED);
        match self {
            Self::Int64(values) if is_packed => {
                append_varints(take(&mut list, PACKED)?, values, expected)?
            }
            Self::Float(values) if is_packed => match take(&mut list, PACKED)?.as_chunks() {
                (&[one], []) => values.push(f32::from_le_bytes(one)),
                (run, []) => values.extend(run.iter().map(|&bytes| f32::from_le_bytes(bytes))),
                (_, rest) => {
                    return Err(error!(Malformed, "packed floats end inside a value").at(rest));
                }
            },
            Self::Int64(values) => {
                while !list.is_empty() {
                    take_tag(&mut list, short_tag(ITEMS, VARINT))?;
                    values.push(varint::take(&mut list)? as i64);
                }
            }
            Self::Float(values) => {
                while !list.is_empty() {
                    take_tag(&mut list, short_tag(ITEMS, FIXED32))?;
                    let (&bytes, rest) =
                        list.split_first_chunk().ok_or_else(|| unexpected(list))?;
                    values.push(f32::from_le_bytes(bytes));
                    list = rest;
                }
            }
            Self::Bytes(values) => {
                while !list.is_empty() {
                    values.push(take(&mut list, PACKED)?);
                }
            }
        }
        Ok(())
    }

    /// Adds `len` values, from a default that has as many or one.
    pub(super) fn add_default(&mut self, default: &'a DefaultValues, len: usize) {
        match (self, default) {
            (Self::Int64(values), DefaultValues::Int64(own)) => {
                values.extend(own.iter().cycle().take(len))
            }
            (Self::Float(values), DefaultValues::Float(own)) => {
                values.extend(own.iter().cycle().take(len))
            }
            (Self::Bytes(values), DefaultValues::Bytes(own)) => {
                values.extend(own.iter().map(|value| &**value).cycle().take(len));
            }
            (Self::Int64(_) | Self::Float(_) | Self::Bytes(_), _) => {
                unreachable!("the parser has checked the default's type")
            }
        }
    }
}

/// Takes a length-delimited field, which must be the next.
#[inline(always)]
pub(super) fn take<'a>(input: &mut &'a [u8], tag: u8) -> Result<&'a [u8]> {
    take_tag(input, tag).and_then(|()| varint::take_delimited(input))
}

#[inline(always)]
fn take_tag(input: &mut &[u8], tag: u8) -> Result<()> {
    match **input {
        [found, ref rest @ ..] if found == tag => {
            *input = rest;
            Ok(())
        }
        _ => Err(unexpected(input)),
    }
}

#[cold]
pub(super) fn unexpected(rest: &[u8]) -> Error {
    error!(Malformed, "this is not how a tf.train.Example goes on").at(rest)
}
