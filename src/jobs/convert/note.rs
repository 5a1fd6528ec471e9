use std::fmt;

use crate::base::text::Name;
use crate::{DType, Selection};

/// One way in which a tensor of the output is not simply that of the input. It displays safely.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Note<'m> {
    /// The tensor of the input.
    pub item: Selection<'m>,
    /// What became of it.
    pub change: Change,
}

/// What became of a tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// It has this name, since its own is taken or not allowed.
    Renamed(String),
    /// It has this dtype, which holds all its values.
    Widened(DType, Reason),
    /// The cast to this dtype made a finite value infinite.
    Overflowed(DType),
    /// The cast to this dtype made a value zero.
    Flushed(DType),
    /// It was left out.
    Skipped(Reason),
}

/// Why a tensor was not written as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The format with this name lacks the dtype.
    NotIn(&'static str),
    /// safetensors has the dtype, and [`keep_dtypes`](super::Converter::keep_dtypes) keeps it.
    Rare,
    /// safetensors has the dtype, but only for tensors that fill whole bytes.
    PartOfAByte,
    /// NumPy does not allow the rank.
    TooManyAxes,
    /// It is an object graph, and the keys that it names have changed.
    KeysChanged,
}

impl fmt::Display for Note<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tensor, stored) = (&self.item, self.item.dtype().unquantized());
        let reason = match &self.change {
            Change::Renamed(name) => return write!(f, "renamed {tensor} to {}", Name(name)),
            Change::Overflowed(to) => return write!(f, "{tensor} overflows {to} to infinity"),
            Change::Flushed(to) => return write!(f, "{tensor} underflows {to} to zero"),
            Change::Widened(to, reason) => write!(f, "widened {tensor} to {to}: ").map(|()| reason),
            Change::Skipped(reason) => write!(f, "skipped {tensor}: ").map(|()| reason),
        };
        match reason? {
            Reason::NotIn(format) => write!(f, "{format} has no {stored}"),
            Reason::Rare => write!(f, "not every reader of safetensors knows {stored}"),
            Reason::PartOfAByte => write!(f, "in safetensors, {stored} must fill whole bytes"),
            Reason::TooManyAxes => f.write_str("too many axes for NumPy"),
            Reason::KeysChanged => f.write_str(
                "the keys have changed, so TensorFlow can restore by name but not by object",
            ),
        }
    }
}
