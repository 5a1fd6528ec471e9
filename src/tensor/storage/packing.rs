//! Numbers in one run of bytes: the forms that can be read in pieces.

use crate::proto::outline::CutValues;
use crate::tensor::DType;
use crate::tensor::{ByteOrder, Count, Data, Encoding, Repeated, Storage};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Packing {
    /// Exactly the elements, back to back.
    Elements(ByteOrder),
    /// Packed varints.
    Varints(Count),
}

impl Packing {
    /// The packing of values that an outline left out, as `len` entries of `dtype`. `None` if anything about them is unusual.
    pub(crate) fn of_cut(
        values: CutValues,
        encoding: Encoding,
        dtype: DType,
        len: u64,
        count: Count,
    ) -> Option<Self> {
        let size = dtype.size()? as u64;
        match encoding {
            Encoding::Fixed32 | Encoding::Fixed64 => {
                (len.checked_mul(size)? == values.len).then_some(Self::Elements(ByteOrder::Little))
            }
            Encoding::Varint => {
                let fits =
                    count == Count::Fill || (len..=len.saturating_mul(10)).contains(&values.len);
                (fits && len > 0 && values.ends_a_varint).then_some(Self::Varints(count))
            }
            Encoding::Bytes | Encoding::Message => None,
        }
    }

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
