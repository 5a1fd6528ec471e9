//! A caller's elements on their way into a TensorProto of either format.

use alloc::vec::Vec;
use core::fmt;

use crate::base::error::{Result, error};
use crate::proto::writer::{Counter, Lend, MAX_MESSAGE, Output};
use crate::tensor::{DType, Element};

/// A dtype and its elements. Each constructor checks that a shape holds exactly as many.
#[derive(Clone)]
pub(crate) struct Payload<'a> {
    pub dtype: DType,
    elements: Elements<'a>,
}

#[derive(Clone)]
enum Elements<'a> {
    /// Numbers of this many bytes in the host's order. Canonical bytes count as numbers of one.
    Numbers(&'a [u8], usize),
    /// One element in each byte, of which this many bits are written.
    Bits(&'a [u8], usize),
    Strings(Vec<&'a [u8]>),
}

impl<'a> Payload<'a> {
    #[inline]
    pub(crate) fn from_slice<T: Element>(values: &'a [T], shape: &[u64]) -> Result<Self> {
        let elements = Elements::Numbers(bytemuck::cast_slice(values), T::DTYPE.word_size());
        Self { dtype: T::DTYPE, elements }.checked(shape, values.len())
    }

    /// From canonical bytes. With `pack`, types narrower than a byte become a stream of bits.
    pub(crate) fn from_bytes(
        dtype: DType,
        bytes: &'a [u8],
        shape: &[u64],
        pack: bool,
    ) -> Result<Self> {
        let (Some(bits), Some(size)) = (dtype.bits(), dtype.size()) else {
            return Err(error!(Mismatch, "elements of {dtype} have no fixed size"));
        };
        if !bytes.len().is_multiple_of(size) {
            return Err(error!(Mismatch, "{} bytes are no whole number of {dtype}", bytes.len()));
        }
        let used = if dtype == DType::Bool { 1 } else { bits };
        // Folding has no early exit, so it is vectorized.
        if used < 8 && bytes.iter().fold(0, |all, byte| all | byte) >> used != 0 {
            let at = bytes.iter().take_while(|&byte| byte >> used == 0).count();
            let (byte, most) = (bytes[at], (1 << used) - 1);
            return Err(error!(Mismatch, "byte {at} is {byte}, but {dtype} takes 0 to {most}"));
        }
        let elements = match pack && bits < 8 {
            true => Elements::Bits(bytes, bits as usize),
            false => Elements::Numbers(bytes, 1),
        };
        Self { dtype, elements }.checked(shape, bytes.len() / size)
    }

    pub(crate) fn from_strings<S: AsRef<[u8]> + ?Sized + 'a>(
        strings: impl IntoIterator<Item = &'a S>,
        shape: &[u64],
    ) -> Result<Self> {
        let strings: Vec<_> = strings.into_iter().map(S::as_ref).collect();
        let count = strings.len();
        Self { dtype: DType::String, elements: Elements::Strings(strings) }.checked(shape, count)
    }

    #[inline]
    fn checked(self, shape: &[u64], count: usize) -> Result<Self> {
        // Readers refuse a size or a product from the left that passes `i64::MAX`, even before a 0.
        let times = |product: i64, &size: &u64| product.checked_mul(size.try_into().ok()?);
        if shape.iter().try_fold(1, times) != Some(count as i64) {
            return Err(error!(Mismatch, "the shape {shape:?} does not hold {count} elements"));
        }
        let len = self.len().unwrap_or_else(|| Counter::measure(|size| self.write(1, size)));
        if len > MAX_MESSAGE {
            return Err(error!(
                Unsupported,
                "protobuf messages end at 2 GiB: this has {len} bytes"
            ));
        }
        Ok(self)
    }

    /// The bytes of the one field that holds all elements. Strings have a field each.
    #[inline]
    pub(crate) fn len(&self) -> Option<usize> {
        match self.elements {
            Elements::Numbers(bytes, _) => Some(bytes.len()),
            Elements::Bits(bytes, bits) => {
                Some((bytes.len() as u64 * bits as u64).div_ceil(8) as _)
            }
            Elements::Strings(_) => None,
        }
    }

    /// Writes the padding that aligns the payload, if field `number` would start at `offset`.
    pub(crate) fn pad(&self, number: u32, offset: usize, out: &mut impl Output) {
        if let Some(len @ 1..) = self.len() {
            out.padding(offset + Counter::measure(|head| head.head(number, len)));
        }
    }

    /// Writes the elements as field `number`.
    #[inline(always)]
    pub(crate) fn write(&self, number: u32, out: &mut impl Lend<'a>) {
        if let Some(len) = self.len() {
            out.head(number, len);
        }
        match &self.elements {
            Elements::Numbers(bytes, width) => out.lend(bytes, *width),
            Elements::Bits(bytes, bits) => out.low_bits(bytes, *bits),
            Elements::Strings(all) => {
                for string in all {
                    out.head(number, string.len());
                    out.lend(string, 1);
                }
            }
        }
    }

    /// Likewise, but strings share one field too, each after its length as four bytes.
    pub(crate) fn write_raw(&self, number: u32, out: &mut impl Lend<'a>) {
        let Elements::Strings(all) = &self.elements else { return self.write(number, out) };
        out.head(number, all.iter().map(|string| 4 + string.len()).sum());
        for string in all {
            out.put(&(string.len() as u32).to_le_bytes());
            out.lend(string, 1);
        }
    }
}

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.dtype)
    }
}

/// The public ways into a writer that has a function `with(Payload, &[u64])`.
macro_rules! constructors {
    (packs_bits: $packs_bits:literal) => {
        /// A tensor of row-major `values`.
        #[inline(always)]
        pub fn new<T: $crate::tensor::Element>(values: &'a [T], shape: &[u64]) -> Result<Self> {
            Self::with(Payload::from_slice(values, shape)?, shape)
        }

        /// A tensor of any fixed-size dtype that the format has, from little-endian elements.
        ///
        /// A bool is 0 or 1. An element narrower than a byte takes one, whose high bits are zero.
        pub fn from_bytes(dtype: DType, bytes: &'a [u8], shape: &[u64]) -> Result<Self> {
            Self::with(Payload::from_bytes(dtype, bytes, shape, $packs_bits)?, shape)
        }

        /// A string tensor, from references to `str`, `String`, `[u8]` or the like.
        pub fn from_strings<S: AsRef<[u8]> + ?Sized + 'a>(
            strings: impl IntoIterator<Item = &'a S>,
            shape: &[u64],
        ) -> Result<Self> {
            Self::with(Payload::from_strings(strings, shape)?, shape)
        }
    };
}
pub(crate) use constructors;

/// The public ways out of a writer that has a method `write(&self, &mut impl Output)`.
macro_rules! output_methods {
    () => {
        /// The number of bytes that [`encode`](Self::encode) writes.
        #[inline]
        pub fn encoded_len(&self) -> usize {
            $crate::proto::writer::Counter::measure(|counter| self.write(counter))
        }

        /// The encoded message.
        #[inline]
        pub fn to_vec(&self) -> alloc::vec::Vec<u8> {
            let mut bytes = alloc::vec::Vec::new();
            self.encode(&mut bytes);
            bytes
        }

        /// Appends the encoded message to `out`, which grows at most once.
        #[inline]
        pub fn encode(&self, out: &mut alloc::vec::Vec<u8>) {
            $crate::format::message::make_room(out, self.encoded_len());
            self.write(out);
        }

        /// Writes the encoded message. `out` needs no buffer, and is not flushed.
        #[cfg(feature = "std")]
        pub fn write_to(&self, out: impl std::io::Write) -> std::io::Result<()> {
            $crate::proto::writer::IoOutput::write(out, |out| self.write(out))
        }
    };
}
pub(crate) use output_methods;
