use std::fmt;

use crate::base::text::Name;
use crate::{DType, Missing, Selection};

/// One way in which the output is not simply the input. It displays safely, and serializes so.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Note<'m> {
    /// The tensor has this name, since its own is taken or not allowed.
    Renamed(Selection<'m>, String),
    /// The tensor has this dtype, which holds all its values.
    Widened(Selection<'m>, DType, Reason),
    /// The cast to this dtype made a finite value infinite.
    Overflowed(Selection<'m>, DType),
    /// The cast to this dtype rounded a value to zero.
    Flushed(Selection<'m>, DType),
    /// The tensor was left out.
    Skipped(Selection<'m>, Reason),
    /// The input lacks something.
    Missing(Missing),
}

/// Why a tensor was not written as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The format with this name lacks the dtype.
    NotIn(&'static str, DType),
    /// safetensors has the dtype, and [`keep_dtypes`](super::Converter::keep_dtypes) keeps it.
    Rare(DType),
    /// safetensors has the dtype, but not for so many elements.
    PartOfAByte(DType),
    /// NumPy does not allow the rank.
    TooManyAxes,
    /// It is an object graph, which names the old keys.
    KeysChanged,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotIn(format, dtype) => write!(f, "{format} has no {dtype}"),
            Self::Rare(dtype) => write!(f, "not every reader of safetensors knows {dtype}"),
            Self::PartOfAByte(dtype) => write!(f, "in safetensors, {dtype} must fill whole bytes"),
            Self::TooManyAxes => f.write_str("too many axes for NumPy"),
            Self::KeysChanged => f.write_str(
                "the keys have changed, so TensorFlow can restore by name but not by object",
            ),
        }
    }
}

impl fmt::Display for Note<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Renamed(tensor, name) => write!(f, "renamed {tensor} to {}", Name(name)),
            Self::Widened(tensor, to, reason) => write!(f, "widened {tensor} to {to}: {reason}"),
            Self::Overflowed(tensor, to) => write!(f, "{tensor} overflows {to} to infinity"),
            Self::Flushed(tensor, to) => write!(f, "{tensor} underflows {to} to zero"),
            Self::Skipped(tensor, reason) => write!(f, "skipped {tensor}: {reason}"),
            Self::Missing(missing) => missing.fmt(f),
        }
    }
}

impl serde::Serialize for Note<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}
