//! Numbers in one run of bytes: the forms that can be read in pieces.

use crate::tensor::{ByteOrder, Count, Data, Encoding, Repeated, Storage};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Packing {
    /// Exactly the elements, back to back.
    Elements(ByteOrder),
    /// Packed varints.
    Varints(Count),
}

impl Packing {
    #[inline]
    pub(crate) fn data(self, run: &[u8]) -> Data<'_> {
        match self {
            Self::Elements(order) => Data::Raw(run, order),
            Self::Varints(count) => Data::Repeated(Repeated::packed(run, Encoding::Varint, count)),
        }
    }

    /// How many of `len` elements surely have no value among `stored` bytes.
    pub(crate) fn missing(self, stored: u64, len: u64) -> u64 {
        if self == Self::Varints(Count::Fill) { len.saturating_sub(stored) } else { 0 }
    }

    pub(crate) fn storage(self, stored: u64, len: u64) -> Storage {
        match self {
            Self::Elements(ByteOrder::Little | ByteOrder::Bits) => Storage::Contiguous,
            Self::Elements(ByteOrder::Big) => Storage::BigEndian,
            Self::Varints(_) if self.missing(stored, len) > 0 => Storage::Fill,
            Self::Varints(_) => Storage::Varints,
        }
    }
}
