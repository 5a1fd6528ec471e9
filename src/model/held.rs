//! What has been read into memory for one tensor.

use alloc::vec::Vec;

use super::catalog::{Catalog, Purpose};
use crate::error::{Error, Result};
use crate::index::{Numbered, Packed, Plan};
use crate::limits::Limit;
use crate::source::{self, Extent, read_range};
use crate::tensor::Region;

#[derive(Default)]
pub(super) struct Held {
    /// In order, and none overlaps another.
    ranges: Vec<(Extent, Vec<u8>)>,
    unpacked: Option<Vec<u8>>,
}

impl Held {
    pub(super) const NOTHING: &Self = &Self { ranges: Vec::new(), unpacked: None };

    /// Reads what `purpose` needs in memory, of the parts of a tensor that touch `region`.
    pub(super) fn gather(
        catalog: &Catalog,
        tensor: Numbered<'_>,
        region: Option<&Region>,
        purpose: Purpose,
    ) -> Result<Self> {
        match tensor.record.plan {
            Plan::Packed(position) => Self::unpack(catalog, tensor, catalog.index.packed(position)),
            _ => Self::read(catalog, missing(catalog, tensor, region, purpose)?),
        }
    }

    fn unpack(catalog: &Catalog, tensor: Numbered<'_>, packed: &Packed) -> Result<Self> {
        let (extent, shape) = (packed.extent, catalog.index.shape(tensor.record));
        catalog.files.check(extent)?;
        let gain = packed.unpacked_len.saturating_sub(extent.len);
        let place = |error: Error| error.at_offset(extent.offset);
        catalog.limits.check(Limit::Expansion, gain, "unpacking the values").map_err(place)?;
        let source = catalog.files.source(extent.file)?;
        source.will_read(&[extent.range()]);
        let unpacked = (packed.unpack)(packed, source, tensor.record.dtype, shape);
        let unpacked = unpacked.map_err(place)?;
        Ok(Self { ranges: Vec::new(), unpacked: Some(unpacked) })
    }

    pub(super) fn unpacked(&self) -> &[u8] {
        self.unpacked.as_deref().expect("a packed tensor is gathered before it is read")
    }

    /// Reads extents that lie inside their files. Bytes that several share are read once.
    pub(super) fn read(catalog: &Catalog, mut extents: Vec<Extent>) -> Result<Self> {
        extents.sort_unstable();
        extents.dedup_by(|next, kept| {
            let overlaps = next.file == kept.file && next.offset < kept.end();
            if overlaps {
                kept.len = kept.len.max(next.end() - kept.offset);
            }
            overlaps
        });
        let read = |extent: Extent| {
            let source = catalog.files.source(extent.file)?;
            source.will_read(&[extent.range()]);
            let bytes = read_range(source, extent.range());
            Ok((
                extent,
                bytes.map_err(|e| e.in_file(catalog.files.path(extent.file)))?.into_owned(),
            ))
        };
        Ok(Self { ranges: extents.into_iter().map(read).collect::<Result<_>>()?, unpacked: None })
    }

    #[inline]
    pub(super) fn get(&self, wanted: Extent) -> Option<&[u8]> {
        let start = (wanted.file, wanted.offset);
        let earlier = self.ranges.partition_point(|(held, _)| (held.file, held.offset) <= start);
        let (held, bytes) =
            self.ranges[..earlier].last().filter(|(held, _)| held.file == wanted.file)?;
        source::slice(bytes, wanted.offset - held.offset..wanted.end() - held.offset)
    }
}

/// The extents that [`Held::gather`] reads.
pub(super) fn missing(
    catalog: &Catalog,
    tensor: Numbered<'_>,
    region: Option<&Region>,
    purpose: Purpose,
) -> Result<Vec<Extent>> {
    let (index, mut missing) = (&catalog.index, Vec::new());
    let mut note = |part: Numbered<'_>, can_stream: bool| {
        let extent = match &part.record.plan {
            Plan::Run(run) if can_stream && run.extent().len > 0 => return Ok(()),
            Plan::Run(run) => index.sum_of(run).map_or(run.extent(), |(summed, _)| summed),
            Plan::Coded { extents, .. } => index.covering(*extents),
            Plan::Packed(_) => return Ok(()),
            Plan::Sliced { .. } | Plan::Sparse { .. } | Plan::Broken(_) => return Ok(()),
        };
        missing.extend(catalog.at_hand(extent, purpose)?.is_none().then_some(extent));
        Ok(())
    };
    let can_stream = purpose == Purpose::Copy;
    // The whole includes the empty slices.
    let region = region.filter(|region| region.shape() != index.shape(tensor.record));
    let is_touched = |slice: &Numbered<'_>| {
        region.is_none_or(|region| index.region(slice.record).overlap(region).is_some())
    };
    match tensor.record.plan {
        Plan::Sliced { parts, .. } => {
            index.parts(parts).filter(is_touched).try_for_each(|slice| note(slice, can_stream))
        }
        // The indices are read more than once, and the values in their order.
        Plan::Sparse { parts } => index.parts(parts).try_for_each(|part| note(part, false)),
        Plan::Run(_) | Plan::Coded { .. } | Plan::Packed(_) | Plan::Broken(_) => {
            note(tensor, can_stream)
        }
    }
    .map(|()| missing)
}
