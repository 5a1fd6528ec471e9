//! From an npy file, alone or in an archive, to its plan.

use super::header::{ItemType, NpyHeader};
use super::unpack;
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::catalog::index::{Builder, Checksum, Listing, Packed, Plan, Run};
use crate::io::zip::{self, Contents};
use crate::io::{Extent, FileId, Source, StoredSum};
use crate::tensor::{ByteOrder, DType, Dims, Packing, Storage};

/// Deflate makes at most 258 bytes of two bits.
const BEST_RATIO: u64 = 1032;

pub(super) struct Array {
    extent: Extent,
    /// The declared length of the npy file.
    len: u64,
    sum: Option<StoredSum>,
    is_deflated: bool,
    header: NpyHeader,
    dims: Dims,
}

impl Array {
    /// Reads the header, and no values.
    pub(super) fn read(file: &dyn Source, contents: &Contents, limits: &Limits) -> Result<Self> {
        let Contents { stored, is_deflated, len, sum } = contents.clone();
        let extent =
            Extent { file: FileId::ROOT, offset: stored.start, len: stored.end - stored.start };
        let read = || -> Result<Self> {
            let is_deflated = is_deflated?;
            let header = NpyHeader::read(&mut zip::read(file, stored, is_deflated, 512), |_| {})?;
            let mut dims = Dims::default();
            header.shape.iter().try_for_each(|&size| dims.push(size, limits))?;
            Ok(Self { extent, len, sum, is_deflated, header, dims })
        };
        read().map_err(|error| error.at_offset(extent.offset))
    }

    /// Where the header ends in the file, if it can be told from the values.
    pub(super) fn framing_end(&self) -> u64 {
        self.extent.offset + if self.is_deflated { 0 } else { self.header.len }
    }

    pub(super) fn add_to(self, index: &mut Builder, name: &[u8]) -> Result<()> {
        let dtype = self.header.item.as_ref().map_or(DType::Unknown, |item| item.dtype);
        let plan = match self.header.item.clone().and_then(|item| Ok((item, self.len(item)?))) {
            Ok((item, len)) => self.plan(index, item, len)?,
            Err(error) => index.broken(error.at_offset(self.extent.offset))?,
        };
        index.add(Listing::new(&[name], dtype, &self.dims).outside_checkpoint(), plan)
    }

    /// The number of elements, if the member has just the bytes for them.
    fn len(&self, item: ItemType) -> Result<u64> {
        let (len, extent, declared) = (self.dims.element_count()?, self.extent, self.len);
        let possible = if self.is_deflated {
            0..=extent.len.saturating_mul(BEST_RATIO)
        } else {
            extent.len..=extent.len
        };
        if !possible.contains(&declared) {
            return Err(error!(
                Malformed,
                "a member of {} bytes cannot hold the {declared} that it declares", extent.len
            ));
        }
        let needed = u128::from(len) * u128::from(item.size);
        if needed + u128::from(self.header.len) != declared.into() {
            let (shape, stored) = (&self.header.shape, declared.saturating_sub(self.header.len));
            return Err(error!(
                Malformed,
                "{} of shape {shape:?} takes {needed} bytes, but {stored} are stored", item.dtype
            ));
        }
        Ok(len)
    }

    fn plan(&self, index: &mut Builder, item: ItemType, len: u64) -> Result<Plan> {
        let &Self { extent, sum, .. } = self;
        let is_transposed =
            self.header.is_column_major && unpack::has_two_orders(&self.header.shape);
        let storage = match item.dtype {
            _ if self.is_deflated => Storage::Compressed,
            DType::String => Storage::Padded,
            _ if is_transposed => Storage::ColumnMajor,
            _ => {
                let values = Extent { offset: self.framing_end(), len: len * item.size, ..extent };
                let order = if item.is_big_endian && item.size > 1 {
                    ByteOrder::Big
                } else {
                    ByteOrder::Little
                };
                let checksum =
                    sum.map_or(Ok(Checksum::None), |sum| index.enclosing(extent, sum))?;
                return Ok(Plan::Run(Run::new(values, Packing::Elements(order), checksum)));
            }
        };
        let unpacked_len = unpack::most_bytes(item, len);
        index.packed(Packed { extent, storage, unpacked_len, sum, unpack: unpack::array })
    }
}
