//! How and where a tensor is stored, and what reading it costs, from its plan alone.

use std::path::Path;

use super::index::{Checksum, NumberedRow, Packed, Plan};
use super::{Assembler, Buffers, Checks, Entry, Purpose, named};
use crate::base::error::Result;
use crate::io::Extent;
use crate::tensor::{ByteOrder, Packing, Region, Storage, covered, element_count};

/// How and where the values of an [`Entry`] are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<'m> {
    storage: Storage,
    stored_bytes: u64,
    file: Option<&'m Path>,
    offset: u64,
    has_checksum: bool,
    coverage: Option<u64>,
}

impl<'m> Layout<'m> {
    /// The form of the values.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// The bytes that the values take in the files, with any indices and string lengths.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// The file in which the values begin, unless the model is just bytes in memory.
    pub fn file(&self) -> Option<&'m Path> {
        self.file
    }

    /// Where in that file they begin; or where their compressed block does.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether a checksum covers the values. Checkpoints, TFRecords and npz have one; protobufs do not.
    pub fn has_checksum(&self) -> bool {
        self.has_checksum
    }

    /// How many elements are stored, if the slices of a partitioned variable leave some out.
    ///
    /// TensorFlow saves an optimizer's slot so, for one part of a variable. [`Entry::ranges`] tells
    /// where the slices lie, and [`Entry::narrow`] reads them. Reading the whole is an error.
    pub fn coverage(&self) -> Option<u64> {
        self.coverage
    }
}

/// What a tensor takes in its files, and what it takes to read.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub storage: Storage,
    /// Where the values begin, and the bytes of all of them.
    pub stored: Extent,
    /// The distance between elements in bits, if those bytes are just little-endian elements.
    pub bits: Option<u32>,
    pub has_checksum: bool,
    pub coverage: Option<u64>,
    /// The canonical bytes that no stored bytes stand behind.
    pub expansion: u64,
    /// The bytes that even a pass over the stored values makes beyond them.
    pub inflation: u64,
    /// The work that the stored bytes do not show, in bytes that would take as long.
    pub overhead: u64,
}

/// About what a step of a route, or of a sort, costs.
const STEP: u64 = 64;
/// The canonical bytes of a string's length.
const PER_STRING: u64 = 8;

impl<'m> Entry<'m> {
    /// How and where the values are stored. Brings no file into memory, and reads no values unless
    /// they are scattered over a message that is not in memory.
    ///
    /// # Errors
    ///
    /// As [`tensor`](Self::tensor), but for damage among the values.
    pub fn layout(&self) -> Result<Layout<'m>> {
        let Footprint { storage, stored, has_checksum, coverage, .. } =
            self.footprint(self.numbered()).map_err(|e| self.locate(e))?;
        let files = &self.backing().files;
        let offset = files.compressed(stored.file).unwrap_or(stored).offset;
        let file = named(files.path(stored.file));
        Ok(Layout { storage, stored_bytes: stored.len, file, offset, has_checksum, coverage })
    }

    /// Of this entry's row, or of one of its parts.
    pub(crate) fn footprint(&self, tensor: NumberedRow<'m>) -> Result<Footprint> {
        let (backing, row) = (self.backing(), tensor.row);
        let (index, shape) = (&backing.index, backing.index.shape(row));
        let len = element_count(shape);
        let size = row.dtype.size().map_or(PER_STRING, |size| size as u64);
        match row.plan {
            Plan::Run(run) => {
                let stored = run.extent();
                backing.files.check(stored)?;
                Ok(Footprint {
                    bits: match run.packing {
                        Packing::Elements(ByteOrder::Little) => Some(8 * size as u32),
                        Packing::Elements(ByteOrder::Bits) => row.dtype.bits(),
                        Packing::Elements(ByteOrder::Big) | Packing::Varints(_) => None,
                    },
                    expansion: run.packing.missing(stored.len, len).saturating_mul(size),
                    ..Footprint::new(run.packing.storage(stored.len, len), stored, run.checksum)
                })
            }
            Plan::Coded { codec, extents, checksum } if codec.is_framed => {
                let stored = index.covering(extents);
                backing.files.check(stored)?;
                let overhead = len.saturating_mul(PER_STRING);
                Ok(Footprint { overhead, ..Footprint::new(Storage::Strings, stored, checksum) })
            }
            Plan::Coded { extents, checksum, .. } => {
                let buffers = Buffers::gather(backing, tensor, None, Purpose::Copy)?;
                let assembler = self.assembler(&buffers, Purpose::Copy);
                let decoded = Assembler { checks: Checks::Sizes, ..assembler }.tensor(tensor)?;
                let message = index.covering(extents);
                let offset = decoded.offset().unwrap_or(message.offset);
                let stored = Extent { offset, len: decoded.stored_bytes(), ..message };
                Ok(Footprint {
                    bits: decoded.raw().map(|raw| raw.bits_per_element()),
                    expansion: decoded.expansion(),
                    overhead: if decoded.is_framed() { len.saturating_mul(PER_STRING) } else { 0 },
                    ..Footprint::new(decoded.storage(), stored, checksum)
                })
            }
            Plan::Packed(position) => {
                let &Packed { extent, storage, unpacked_len, sum, .. } = index.packed(position);
                backing.files.check(extent)?;
                Ok(Footprint {
                    has_checksum: sum.is_some(),
                    inflation: unpacked_len.saturating_sub(extent.len),
                    ..Footprint::new(storage, extent, Checksum::None)
                })
            }
            Plan::Sliced { parts, may_have_gaps } => {
                let slices = index.parts(parts).map(|slice| (index.region(slice.row), slice));
                let (mut regions, mut sum) = (Vec::new(), None::<Footprint>);
                for (region, slice) in slices {
                    let mut footprint = self.footprint(slice)?;
                    if region.len() > 0 {
                        let steps = region.len() / region.run_len(shape);
                        footprint.overhead =
                            footprint.overhead.saturating_add(steps.saturating_mul(STEP));
                        regions.push(region);
                    }
                    sum = Some(sum.map_or(footprint, |sum| sum.and(footprint)));
                }
                let coverage = Some(covered(&regions, shape)?).filter(|&count| count < len);
                if coverage.is_some() && !may_have_gaps {
                    let assembler = self.assembler(Buffers::NOTHING, Purpose::Copy);
                    assembler.slices_in(&Region::whole(shape), parts, false)?;
                }
                let nothing = Footprint::new(Storage::Strings, Extent::NOTHING, Checksum::AtOpen);
                let mut sum = sum.unwrap_or(nothing);
                if regions.len() > 1 || coverage.is_some() {
                    sum.storage = Storage::Partitioned;
                } else if regions.is_empty() && row.dtype.size().is_some() {
                    sum.storage = Storage::Contiguous;
                }
                let gaps = coverage.map_or(0, |stored| (len - stored).saturating_mul(size));
                Ok(Footprint { coverage, expansion: sum.expansion.saturating_add(gaps), ..sum })
            }
            Plan::Sparse { parts } => {
                let [values, indices] = index.sparse_parts(parts);
                let [stored, numbers] =
                    [values, indices].map(|part| element_count(index.shape(part.row)));
                let sum = self.footprint(values)?.and(self.footprint(indices)?);
                Ok(Footprint {
                    storage: Storage::Sparse,
                    expansion: len.saturating_sub(stored).saturating_mul(size),
                    overhead: numbers.saturating_mul(STEP),
                    ..sum
                })
            }
            Plan::Broken(fault) => Err(index.fault(fault)),
        }
    }
}

impl Footprint {
    fn new(storage: Storage, stored: Extent, checksum: Checksum) -> Self {
        let has_checksum = checksum != Checksum::None;
        Self {
            storage,
            stored,
            bits: None,
            has_checksum,
            coverage: None,
            expansion: 0,
            inflation: 0,
            overhead: 0,
        }
    }

    /// Of this and another part together. The first with any bytes says what they are, and where.
    fn and(self, other: Self) -> Self {
        let first = if self.stored.len == 0 && other.stored.len > 0 { other } else { self };
        Self {
            stored: Extent {
                len: self.stored.len.saturating_add(other.stored.len),
                ..first.stored
            },
            expansion: self.expansion.saturating_add(other.expansion),
            overhead: self.overhead.saturating_add(other.overhead),
            ..first
        }
    }
}
