//! What has been read into memory for one tensor.

use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::catalog::index::{NumberedRow, Packed, Plan};
use crate::catalog::{Backing, Purpose};
use crate::io::{Extent, read_range};
use crate::tensor::Region;

#[derive(Default)]
pub(crate) struct Buffers {
    /// In order, and none overlaps another.
    ranges: Vec<(Extent, Vec<u8>)>,
    unpacked: Option<(Vec<u8>, Result<()>)>,
}

impl Buffers {
    pub(crate) const NOTHING: &Self = &Self { ranges: Vec::new(), unpacked: None };

    /// Reads what `purpose` needs in memory, of the parts of a tensor that touch `region`.
    pub(crate) fn gather(
        backing: &Backing,
        tensor: NumberedRow<'_>,
        region: Option<&Region>,
        purpose: Purpose,
    ) -> Result<Self> {
        match tensor.row.plan {
            Plan::Packed(position) => Self::unpack(backing, tensor, backing.index.packed(position)),
            _ => Self::read(backing, missing(backing, tensor, region, purpose)?),
        }
    }

    fn unpack(backing: &Backing, tensor: NumberedRow<'_>, packed: &Packed) -> Result<Self> {
        let (extent, shape) = (packed.extent, backing.index.shape(tensor.row));
        backing.files.check(extent)?;
        let gain = packed.unpacked_len.saturating_sub(extent.len);
        let place = |error: Error| error.at_offset(extent.offset);
        backing.limits.check(Limit::Expansion, gain, "unpacking the values").map_err(place)?;
        let source = backing.files.source(extent.file)?;
        source.will_read(&[extent.range()]);
        let unpacked = (packed.unpack)(packed, source, tensor.row.dtype, shape);
        let unpacked = unpacked.map(|(bytes, sum)| (bytes, sum.map_err(place))).map_err(place)?;
        Ok(Self { ranges: Vec::new(), unpacked: Some(unpacked) })
    }

    /// The bytes of a packed tensor, and whether they fit its checksum.
    pub(crate) fn unpacked(&self) -> &(Vec<u8>, Result<()>) {
        self.unpacked.as_ref().expect("a packed tensor is gathered before it is read")
    }

    /// Reads extents that lie inside their files. Bytes that several share are read once.
    pub(crate) fn read(backing: &Backing, mut extents: Vec<Extent>) -> Result<Self> {
        extents.sort_unstable();
        extents.dedup_by(|next, kept| {
            let overlaps = next.file == kept.file && next.offset < kept.end();
            if overlaps {
                kept.len = kept.len.max(next.end() - kept.offset);
            }
            overlaps
        });
        let read = |extent: Extent| {
            let source = backing.files.source(extent.file)?;
            source.will_read(&[extent.range()]);
            let bytes = read_range(source, extent.range());
            Ok((
                extent,
                bytes.map_err(|e| e.in_file(backing.files.path(extent.file)))?.into_owned(),
            ))
        };
        Ok(Self { ranges: extents.into_iter().map(read).collect::<Result<_>>()?, unpacked: None })
    }

    #[inline]
    pub(crate) fn get(&self, wanted: Extent) -> Option<&[u8]> {
        let start = (wanted.file, wanted.offset);
        let earlier = self.ranges.partition_point(|(read, _)| (read.file, read.offset) <= start);
        let (read, bytes) =
            self.ranges[..earlier].last().filter(|(read, _)| read.file == wanted.file)?;
        crate::io::slice(bytes, wanted.offset - read.offset..wanted.end() - read.offset)
    }
}

/// The extents that [`Buffers::gather`] reads.
pub(crate) fn missing(
    backing: &Backing,
    tensor: NumberedRow<'_>,
    region: Option<&Region>,
    purpose: Purpose,
) -> Result<Vec<Extent>> {
    let (index, mut missing) = (&backing.index, Vec::new());
    let mut note = |part: NumberedRow<'_>, can_stream: bool| {
        let extent = match &part.row.plan {
            Plan::Run(run) if can_stream && run.extent().len > 0 => return Ok(()),
            Plan::Run(run) => index.sum_of(run).map_or(run.extent(), |(summed, _)| summed),
            Plan::Coded { extents, .. } => index.covering(*extents),
            _ => return Ok(()),
        };
        missing.extend(backing.at_hand(extent, purpose)?.is_none().then_some(extent));
        Ok(())
    };
    let can_stream = purpose == Purpose::Copy;
    // The whole includes the empty slices.
    let region = region.filter(|region| region.shape() != index.shape(tensor.row));
    let is_touched = |slice: &NumberedRow<'_>| {
        region.is_none_or(|region| index.region(slice.row).overlap(region).is_some())
    };
    match tensor.row.plan {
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
