//! How to read a tensor: which bytes, how they are encoded, and what checks them.

use super::Span;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::io::{Extent, FileId, Source, StoredSum};
use crate::proto::Parts;
use crate::tensor::{ByteOrder, DType, Origin, Packing, Shape, Storage, Tensor};

#[derive(Clone, Copy)]
pub(crate) enum Plan {
    Run(Run),
    /// Bytes that only their format can decode, all at once. `extents` lie in one file, in order.
    Coded {
        codec: &'static Codec,
        extents: Span,
        checksum: Checksum,
    },
    /// Its position among the index's [`Packed`] tensors.
    Packed(u32),
    /// The slices of a partitioned variable, among the index's parts.
    Sliced {
        parts: Span,
        may_have_gaps: bool,
    },
    /// The values and then the indices, among the index's parts.
    Sparse {
        parts: Span,
    },
    /// The position of the reason among the index's faults.
    Broken(u32),
}

/// One range of numbers, which can be read in pieces. Its size suits the dtype and the shape.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    // An `Extent`, spelled out so that its padding can hold the rest.
    file: FileId,
    offset: u64,
    len: u64,
    pub packing: Packing,
    pub checksum: Checksum,
}

impl Run {
    #[inline]
    pub(crate) fn new(extent: Extent, packing: Packing, checksum: Checksum) -> Self {
        Self { file: extent.file, offset: extent.offset, len: extent.len, packing, checksum }
    }

    /// Elements in a byte order, with no checksum.
    #[inline]
    pub(crate) fn elements(extent: Extent, order: ByteOrder) -> Self {
        Self::new(extent, Packing::Elements(order), Checksum::None)
    }

    #[inline]
    pub(crate) fn extent(&self) -> Extent {
        Extent { file: self.file, offset: self.offset, len: self.len }
    }
}

/// Bytes that no tensor can borrow, and which are unpacked whole into new memory.
pub(crate) struct Packed {
    pub extent: Extent,
    pub storage: Storage,
    /// The most that the unpacked bytes take.
    pub unpacked_len: u64,
    /// Of what the extent decompresses to.
    pub sum: Option<StoredSum>,
    pub unpack: Unpack,
}

/// Gives little-endian elements, or each string after its varint length; and whether any sum fits.
type Unpack = fn(&Packed, &dyn Source, DType, &[u64]) -> Result<(Vec<u8>, Result<()>)>;

/// What covers a tensor's bytes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Checksum {
    None,
    /// A sum that was checked when the model was opened.
    AtOpen,
    /// The masked CRC-32C of exactly these bytes.
    Own(u32),
    /// The sum of a record around them: its position among the index's enclosing sums.
    Enclosing(u32),
}

/// A format's own decoder, for what is not one [`Run`].
pub(crate) struct Codec {
    /// Says how the values are stored, and reads none of them.
    pub decode: for<'a> fn(&Coded<'a, '_>) -> Result<Tensor<'a>>,
    /// Checks the stored bytes that a tensor trusts from then on, such as the lengths of strings.
    pub check: fn(&Tensor<'_>, &Limits) -> Result<()>,
    /// Compares the bytes with a [`Checksum::Own`]. `None` if the format stores no such sum.
    pub check_sum: Option<CheckSum>,
    /// Whether the bytes are strings and their lengths and nothing else, so that describing the
    /// tensor need not read them.
    pub is_framed: bool,
}

type CheckSum = fn(&Coded<'_, '_>, u32) -> Result<()>;

impl Codec {
    /// Of a protobuf message that has no checksum.
    pub(crate) const fn of(decode: for<'a> fn(&Coded<'a, '_>) -> Result<Tensor<'a>>) -> Self {
        let check = |tensor: &Tensor<'_>, _: &Limits| tensor.check_structure();
        Self { decode, check, check_sum: None, is_framed: false }
    }
}

/// What a [`Codec`] is given.
pub(crate) struct Coded<'a, 'l> {
    /// The bytes of the plan's extents. Only a merged protobuf message has several.
    pub message: Parts<'a>,
    pub dtype: DType,
    pub shape: Shape,
    pub origin: Origin<'a>,
    pub limits: &'l Limits,
}
