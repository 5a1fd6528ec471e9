//! The mechanism behind the public messages. The tensor scanners do not go through it.
//!
//! `message!` declares a struct and routes each field number to a field. The field's Rust type
//! does the rest: an [`Item`] is one value on the wire, and a [`Field`] holds items in one of
//! protobuf's ways. Measuring, encoding and printing are [`Visitor`]s of the same walk.

mod decoder;
mod encoder;
mod field;
mod item;
mod macros;
mod number;
mod payload;
mod raw;
mod sizes;
mod stream;
mod text;

use alloc::{string::String, vec::Vec};
use core::fmt::{Debug, Display};
use core::hash::Hash;
#[cfg(feature = "std")]
use std::io;

pub(crate) use decoder::{BadText, Decoder};
pub(crate) use field::Field;
pub(crate) use item::{Item, Label, Visitor};
pub(crate) use macros::{enumeration, message, oneof};
pub(crate) use payload::{Payload, constructors, output_methods};
pub use raw::RawFields;
pub(crate) use sizes::Sizes;
pub use stream::Delimited;
pub(crate) use text::print;

use crate::base::error::Result;
use crate::base::limits::Limits;
#[cfg(feature = "std")]
use crate::proto::writer::IoOutput;
use crate::proto::writer::Output;
use crate::tensor::NewPages;
use encoder::Lengths;

/// A protobuf message whose strings and bytes borrow from input that lives for `'a`.
///
/// Sealed: the messages are in [`tf`](crate::tf) and [`onnx`](crate::onnx). Each is a struct with
/// public fields; start from `default()` to build one. Each keeps unknown fields and enum numbers,
/// compares and hashes floats by their bits, displays in protobuf's text format, and has an
/// `into_owned` method that ends the borrow.
///
/// ```
/// use tensorwire::Message;
/// use tensorwire::tf::{DataType, TensorDescription};
///
/// let mut description = TensorDescription::default();
/// description.dtype = DataType::FLOAT;
/// description.shape = Some([-1].into_iter().collect());
///
/// let bytes = description.to_vec();
/// assert_eq!(TensorDescription::decode(&bytes)?, description);
/// assert_eq!(description.to_text(), "dtype: DT_FLOAT\nshape {\n  dim {\n    size: -1\n  }\n}\n");
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[expect(private_bounds, reason = "it seals the trait")]
pub trait Message<'a>: Body<'a> + Clone + Debug + Default + Display + Eq + Hash {
    /// The full protobuf name, such as `tensorflow.TensorInfo`.
    const NAME: &'static str;

    /// Decodes a message that takes up all of `bytes`, under the default limits.
    fn decode(bytes: &'a [u8]) -> Result<Self> {
        Self::decode_with(bytes, &Limits::new())
    }

    /// Decodes a message that takes up all of `bytes`.
    ///
    /// [`Limit::Depth`](crate::Limit::Depth) bounds its nesting, and
    /// [`Limit::Memory`](crate::Limit::Memory) what it may allocate beyond the size of `bytes`.
    /// Lists of numbers are exempt, because each number is stored.
    fn decode_with(bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        decode(bytes, limits).map_err(|error| error.within(bytes))
    }

    /// Iterates over a stream in which each message follows its length, a varint.
    fn decode_delimited(stream: &'a [u8]) -> Delimited<'a, Self> {
        Self::decode_delimited_with(stream, &Limits::new())
    }

    /// Iterates over a length-delimited stream. The limits apply to each message.
    fn decode_delimited_with(stream: &'a [u8], limits: &Limits) -> Delimited<'a, Self> {
        Delimited::new(stream, limits)
    }

    /// Merges `other` into this message, as decoding their joined encodings would.
    ///
    /// What `other` sets replaces a single value, merges into a message, and extends a list.
    fn merge(&mut self, other: Self) {
        self.merge_fields(other);
    }

    /// Decodes `bytes` on top of this message, under the default limits.
    ///
    /// After an error the message holds some of their fields.
    fn merge_encoded(&mut self, bytes: &'a [u8]) -> Result<()> {
        let mut decoder = Decoder::new(bytes, &Limits::new(), Self::BAD_TEXT);
        self.read_fields(&mut decoder).map_err(|error| error.within(bytes))
    }

    /// The number of bytes that [`encode`](Self::encode) writes.
    fn encoded_len(&self) -> usize {
        Lengths::of(self).total()
    }

    /// The encoded message.
    fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes
    }

    /// Appends the encoded message to `out`: known fields by number, then unknown ones.
    fn encode(&self, out: &mut Vec<u8>) {
        let lengths = Lengths::of(self);
        make_room(out, lengths.total());
        lengths.encode(self, out);
    }

    /// Appends the message's length and then the message to `out`.
    fn encode_delimited(&self, out: &mut Vec<u8>) {
        let lengths = Lengths::of(self);
        out.varint(lengths.total() as u64);
        make_room(out, lengths.total());
        lengths.encode(self, out);
    }

    /// Writes the encoded message. `out` needs no buffer, and is not flushed.
    #[cfg(feature = "std")]
    fn write_to(&self, out: impl io::Write) -> io::Result<()> {
        IoOutput::write(out, |out| Lengths::of(self).encode(self, out))
    }

    /// Writes the message's length and then the message.
    #[cfg(feature = "std")]
    fn write_delimited_to(&self, out: impl io::Write) -> io::Result<()> {
        let lengths = Lengths::of(self);
        IoOutput::write(out, |out| {
            out.varint(lengths.total() as u64);
            lengths.encode(self, out);
        })
    }

    /// The message in protobuf's text format, as it displays. Control characters are escaped.
    fn to_text(&self) -> String {
        alloc::format!("{self}")
    }
}

/// What `message!` derives from a list of fields.
pub(crate) trait Body<'a>: Sized {
    /// This message, borrowing nothing.
    type Static;
    /// How the message's syntax treats a string that is not UTF-8.
    const BAD_TEXT: BadText;

    /// Merges in the fields that `decoder` has left.
    fn read_fields(&mut self, decoder: &mut Decoder<'a>) -> Result<()>;
    fn merge_fields(&mut self, other: Self);
    /// Visits the fields that are set, by number, and then the unknown ones.
    fn visit_fields(&self, visitor: &mut impl Visitor);
    fn detach_fields(self) -> Self::Static;
}

/// Decodes a message, and leaves it to the caller to place an error in the whole input.
fn decode<'a, M: Message<'a>>(bytes: &'a [u8], limits: &Limits) -> Result<M> {
    let mut message = M::default();
    message.read_fields(&mut Decoder::new(bytes, limits, M::BAD_TEXT))?;
    Ok(message)
}

/// Lets `out` take `len` more bytes without growing.
#[inline]
pub(crate) fn make_room(out: &mut Vec<u8>, len: usize) {
    if out.capacity() - out.len() < len {
        out.reserve(len);
        let room = &out.spare_capacity_mut()[..len];
        NewPages::of(room).prepare(room);
    }
}
