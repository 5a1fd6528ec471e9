//! The byte ranges of a tensor, for callers that do their own I/O.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::index::{NumberedRow, Plan};
use super::read::buffers;
use super::{Entry, Purpose, named};
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::io::Extent;
use crate::tensor::Region;

/// Bytes of one file that hold values of an [`Entry`]. See [`Entry::ranges`].
#[derive(Clone, Debug)]
pub struct StoredRange<'m> {
    file: Option<&'m Path>,
    bytes: Range<u64>,
    region: Region,
    bits_per_element: Option<u32>,
}

impl<'m> StoredRange<'m> {
    /// The file, unless the model is just bytes in memory.
    pub fn file(&self) -> Option<&'m Path> {
        self.file
    }

    /// Where the bytes are in it.
    pub fn bytes(&self) -> Range<u64> {
        self.bytes.clone()
    }

    /// The elements that they stand for: a range along each axis. That is all of them, unless this
    /// is a slice of a partitioned variable.
    pub fn elements(&self) -> impl ExactSizeIterator<Item = Range<u64>> {
        self.region.ranges()
    }

    /// As [`Raw::bits_per_element`](crate::Raw::bits_per_element), if the bytes are just those
    /// elements, row-major and little-endian. `None` if they have to be decoded.
    pub fn bits_per_element(&self) -> Option<u32> {
        self.bits_per_element
    }
}

impl<'m> Entry<'m> {
    /// Every range of a file that reading the values takes, each known to lie inside its file.
    ///
    /// Most entries have one, which is just the elements. Whoever reads it so checks no checksum.
    ///
    /// ```
    /// let model = tensorwire::Model::open("testdata/mlp.onnx")?;
    /// let [range] = &model.find("fc1.bias")?.ranges()?[..] else { panic!("several ranges") };
    /// assert_eq!((range.bytes().count(), range.bits_per_element()), (32 * 4, Some(32)));
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`layout`](Self::layout).
    pub fn ranges(&self) -> Result<Vec<StoredRange<'m>>> {
        let (index, whole) = (&self.backing().index, Region::whole(self.shape()));
        let mut ranges = Vec::new();
        match self.numbered().row.plan {
            Plan::Sliced { parts, .. } => self.footprint(self.numbered()).and_then(|_| {
                let mut slices = index.parts(parts);
                slices.try_for_each(|slice| {
                    self.add_ranges(slice, &index.region(slice.row), &mut ranges)
                })
            }),
            Plan::Sparse { parts } => index.parts(parts).try_for_each(|part| {
                self.add_ranges(part, &whole, &mut ranges)?;
                ranges.iter_mut().for_each(|range| range.bits_per_element = None);
                Ok(())
            }),
            Plan::Run(_) | Plan::Coded { .. } | Plan::Packed(_) | Plan::Broken(_) => {
                self.add_ranges(self.numbered(), &whole, &mut ranges)
            }
        }
        .map_err(|e| self.locate(e))?;
        Ok(ranges)
    }

    fn add_ranges(
        &self,
        part: NumberedRow<'m>,
        region: &Region,
        ranges: &mut Vec<StoredRange<'m>>,
    ) -> Result<()> {
        let (backing, footprint) = (self.backing(), self.footprint(part)?);
        let compressed = backing.files.compressed(footprint.stored.file);
        let bits_per_element = footprint.bits.filter(|_| compressed.is_none());
        let stored = [compressed.unwrap_or(footprint.stored)];
        let extents = match part.row.plan {
            Plan::Coded { extents, .. } if footprint.bits.is_none() && compressed.is_none() => {
                backing.index.extents(extents)
            }
            Plan::Run(_) | Plan::Coded { .. } | Plan::Packed(_) => &stored,
            Plan::Sliced { .. } | Plan::Sparse { .. } | Plan::Broken(_) => &[],
        };
        let range = |extent: &Extent| StoredRange {
            file: named(backing.files.path(extent.file)),
            bytes: extent.range(),
            region: region.clone(),
            bits_per_element,
        };
        ranges.extend(extents.iter().filter(|extent| extent.len > 0).map(range));
        Ok(())
    }
}

impl Catalog {
    /// Tells the sources that all values of these entries are about to be read, in this order.
    pub(crate) fn will_read<'m>(&'m self, entries: impl IntoIterator<Item = Entry<'m>>) {
        if self.root().concurrency().is_none() {
            return;
        }
        let (backing, mut ranges) = (&*self.backing, BTreeMap::<_, Vec<_>>::new());
        let needed =
            |entry: Entry<'m>| buffers::missing(backing, entry.numbered(), None, Purpose::Borrow);
        for extent in entries.into_iter().flat_map(needed).flatten() {
            ranges.entry(extent.file).or_default().push(extent.range());
        }
        for (file, ranges) in ranges {
            backing.files.source(file).iter().for_each(|source| source.will_read(&ranges));
        }
    }
}
