//! The forms in which values are stored, and what each costs to read.

#[cfg(feature = "std")]
pub(super) mod coverage;
#[cfg(feature = "std")]
pub(super) mod packing;
pub(super) mod repeated;
pub(super) mod sliced;
pub(super) mod sparse;
pub(super) mod value_field;

use alloc::sync::Arc;

use self::sliced::Sliced;
use super::{Encoding, Repeated, Sparse, Tensor};

/// Where a tensor's values are.
#[derive(Clone)]
pub(crate) enum Data<'a> {
    /// Exactly the elements, back to back.
    Raw(&'a [u8], ByteOrder),
    /// A repeated protobuf field.
    Repeated(Repeated<'a>),
    /// Strings and their lengths, in one run of bytes.
    Framed(&'a [u8], Framing),
    Sparse(Arc<Sparse<'a>>),
    Sliced(Arc<Sliced<'a>>),
}

impl<'a> Data<'a> {
    /// The data of any tensor without elements.
    pub(crate) const EMPTY: Self = Self::Raw(&[], ByteOrder::Little);

    /// Where the values begin, for errors.
    pub(crate) fn start(&self) -> &'a [u8] {
        match self {
            Self::Raw(bytes, _) | Self::Framed(bytes, _) => bytes,
            Self::Repeated(field) => field.bytes,
            Self::Sparse(sparse) => sparse.values().data.start(),
            Self::Sliced(sliced) => sliced.parts().next().map_or(&[], |part| part.data.start()),
        }
    }
}

/// The order of the bytes, or bits, of raw elements.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ByteOrder {
    /// Little-endian. A type narrower than a byte takes a whole one.
    Little,
    Big,
    /// One stream of bits, lowest first, for a type narrower than a byte.
    Bits,
}

/// Where the length of each string is. All but the last form have varints.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Framing {
    /// All lengths, `gap` other bytes, then all strings.
    LengthsFirst { gap: usize },
    /// For each string: its length, the string, and `gap` other bytes.
    Interleaved { gap: usize },
    /// Each string follows its length, a little-endian `u32`.
    FourByteLengths,
}

named_enum! {
    /// How a tensor's values are stored, which decides whether they can be borrowed.
    enum Storage {
        /// One run of little-endian elements, which [`Tensor::view`] and [`Tensor::raw`] borrow.
        Contiguous = "contiguous",
        /// Strings or messages, which [`Tensor::strings`] borrows.
        Strings = "strings",
        /// Varints, which have to be decoded. TensorFlow may have left out a repeating tail.
        Varints = "varints",
        /// Floats in several runs, or each under a tag of its own.
        Scattered = "scattered",
        /// Fewer values than elements: the last one repeats, or all are zero.
        Fill = "fill",
        /// One run of big-endian elements.
        BigEndian = "big-endian",
        /// Slices of a partitioned variable.
        Partitioned = "partitioned",
        /// Values and their indices; see [`Tensor::sparse`].
        Sparse = "sparse",
        /// Compressed by itself, as in an npz file. Reading it unpacks it whole, and the
        /// [`Tensor`] then has the storage of the result. So it is with the next two.
        Compressed = "compressed",
        /// Elements in Fortran's order, in which the first axis varies fastest.
        ColumnMajor = "column-major",
        /// NumPy's strings, each padded to one width.
        Padded = "padded",
    }
}

impl Storage {
    /// Whether every element can be borrowed from the input.
    pub(crate) const fn is_zero_copy(self) -> bool {
        matches!(self, Self::Contiguous | Self::Strings)
    }

    /// Completes "values that are …".
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Varints => "encoded as varints",
            Self::Scattered => "scattered over several runs",
            Self::Fill => "a fill (fewer are stored than there are elements)",
            other => other.name(),
        }
    }
}

/// A tensor's stored bytes, untyped: for uploading quantized weights as they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Raw<'a> {
    bytes: &'a [u8],
    bits_per_element: u32,
}

impl<'a> Raw<'a> {
    pub(crate) fn new(bytes: &'a [u8], bits_per_element: u32) -> Self {
        Self { bytes, bits_per_element }
    }

    /// The elements in row-major order, little-endian, as they lie in the input.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The distance from one element to the next.
    ///
    /// For `int4` it is 4 in ONNX, which packs elements from the lowest bit up, and 8 in
    /// TensorFlow, which leaves the high bits of each byte unspecified.
    pub fn bits_per_element(&self) -> u32 {
        self.bits_per_element
    }
}

debug_as!(Raw<'_>, |it| len: it.bytes.len(), bits_per_element: it.bits_per_element);

/// The canonical bytes of a string's length.
pub(crate) const LENGTH_SIZE: usize = size_of::<u64>();

impl Tensor<'_> {
    /// How the values are stored.
    pub fn storage(&self) -> Storage {
        match &self.data {
            Data::Sparse(_) => Storage::Sparse,
            Data::Sliced(_) => Storage::Partitioned,
            Data::Repeated(field) if field.missing(self.dtype, self.len()) > 0 => Storage::Fill,
            _ if self.dtype.size().is_none() => Storage::Strings,
            Data::Repeated(field) if field.encoding == Encoding::Varint => Storage::Varints,
            Data::Repeated(_) => Storage::Scattered,
            Data::Raw(_, ByteOrder::Big) => Storage::BigEndian,
            Data::Raw(..) | Data::Framed(..) => Storage::Contiguous,
        }
    }

    /// The canonical bytes that no stored bytes stand behind.
    pub(crate) fn expansion(&self) -> u64 {
        let size = self.dtype.size().unwrap_or(LENGTH_SIZE) as u64;
        match &self.data {
            Data::Raw(..) | Data::Framed(..) => 0,
            Data::Repeated(field) => match field.missing(self.dtype, self.len()) {
                0 => 0,
                missing => missing.saturating_mul(size + field.filler_len(self.dtype) as u64),
            },
            Data::Sparse(sparse) => {
                let zeros = self.len().saturating_sub(sparse.values().len());
                zeros.saturating_mul(size).saturating_add(sparse.values().expansion())
            }
            Data::Sliced(sliced) => sliced.shared_bytes(),
        }
    }

    /// Where the values begin in their file.
    pub(crate) fn offset(&self) -> Option<u64> {
        let (start, input) = (self.data.start(), self.origin.input);
        let offset = start.as_ptr().addr().checked_sub(input.as_ptr().addr())?;
        (offset <= input.len()).then_some(self.origin.start + offset as u64)
    }

    /// The bytes that the values take in the input. For strings, those of their message.
    pub fn stored_bytes(&self) -> u64 {
        match &self.data {
            Data::Repeated(field) if !field.encoding.is_delimited() => field.stored,
            Data::Sparse(sparse) => {
                sparse.values().stored_bytes() + sparse.indices().stored_bytes()
            }
            Data::Sliced(sliced) => sliced.parts().map(Self::stored_bytes).sum(),
            data => data.start().len() as u64,
        }
    }
}
