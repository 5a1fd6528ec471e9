//! Cuts large tensors into pieces for threads, and puts their checksums together again.

use alloc::{boxed::Box, vec::Vec};
use core::sync::atomic::Ordering;
use std::sync::OnceLock;

use crate::error::Result;
use crate::index::{Checksum, Numbered, Plan};
use crate::model::assemble::{Assembler, Checks};
use crate::model::catalog::Purpose;
use crate::model::held::Held;
use crate::model::selection::Fill;
use crate::model::{Entry, Selection};
use crate::source::{Crc, Extent, FileId, Source};
use crate::tensor::{Cursor, Packing};

/// About the stored bytes of a piece, unless its source prefers more.
const PIECE: u64 = 8 << 20;

type FillPiece<'a> = dyn FnOnce(&mut Cursor<'_>) -> Result<usize> + Send + 'a;

/// A tensor, or some rows of a large one, and the buffer that one thread fills with it.
pub(super) struct TensorPiece<'a> {
    from: Selection<'a>,
    fill: Box<FillPiece<'a>>,
    /// The size of its buffer.
    pub bytes: u64,
    /// Which split sum it counts towards, and as which piece of it.
    sum: Option<(usize, usize)>,
}

/// The checksum of a tensor that several threads read.
pub(super) struct SplitSum<'a> {
    entry: Entry<'a>,
    extent: Extent,
    stored: u32,
    /// The length and the sum of each piece.
    pieces: Vec<(usize, OnceLock<Crc>)>,
}

/// Adds the pieces of `from`, whose elements fill `out`.
pub(super) fn split<'a, T: Send>(
    from: Selection<'a>,
    mut out: &'a mut [T],
    fill: Fill<T>,
    pieces: &mut Vec<TensorPiece<'a>>,
    sums: &mut Vec<SplitSum<'a>>,
) {
    let mut add = |from, out: &'a mut [T], sum| {
        let bytes = size_of_val(out) as u64;
        pieces.push(TensorPiece {
            from,
            fill: Box::new(move |cursor| fill(cursor, out)),
            bytes,
            sum,
        });
    };
    let (entry, size) = (from.entry, from.dtype().size().unwrap_or(0) as u64);
    let stored_bytes = from.region.len().saturating_mul(size);
    let outermost = from.shape().iter().position(|&size| size > 1).filter(|_| stored_bytes > PIECE);
    let Some((axis, mut sum)) = outermost.and_then(|axis| Some((axis, how_to_split(&from)?)))
    else {
        return add(from, out, None);
    };
    let preferred = source_of(entry).map_or(0, |source| source.range_size() as u64);
    let (rows, row_bytes) = (from.shape()[axis], stored_bytes / from.shape()[axis]);
    let (step, row_len) = ((PIECE.max(preferred) / row_bytes).max(1), out.len() / rows as usize);
    for start in (0..rows).step_by(step as usize) {
        let end = rows.min(start + step);
        let head = out.split_off_mut(..(end - start) as usize * row_len).unwrap_or_default();
        let slot = sum.as_mut().map(|sum| {
            sum.pieces.push((((end - start) * row_bytes) as usize, OnceLock::new()));
            (sums.len(), sum.pieces.len() - 1)
        });
        add(Selection { region: from.region.narrow(axis, start..end), ..from }, head, slot);
    }
    sums.extend(sum);
}

/// `None` if each piece would read what lies before it too. Else the sum that pieces must share.
fn how_to_split<'a>(from: &Selection<'a>) -> Option<Option<SplitSum<'a>>> {
    if let Some(weight) = from.weight {
        return weight.entries().all(|entry| entry.is_indexable()).then_some(None);
    }
    let (entry, index) = (from.entry, &from.entry.catalog().index);
    let assembler = entry.assembler(Held::NOTHING, Purpose::Copy);
    // For a run of elements, the sum that is due.
    let due_sum = |part: Numbered<'a>| match part.record.plan {
        Plan::Run(run) if matches!(run.packing, Packing::Elements(_)) => {
            Some(index.sum_of(&run).filter(|_| assembler.is_sum_due(part)))
        }
        Plan::Run(_) | Plan::Coded { .. } | Plan::Packed(_) => None,
        Plan::Sliced { .. } | Plan::Sparse { .. } | Plan::Broken(_) => None,
    };
    match entry.numbered().record.plan {
        Plan::Sliced { parts, .. } => {
            index.parts(parts).all(|slice| matches!(due_sum(slice), Some(None))).then_some(None)
        }
        Plan::Run(run) => match due_sum(entry.numbered())? {
            None => Some(None),
            Some((extent, _)) => {
                let Checksum::Own(stored) = run.checksum else { return None };
                let is_all = from.shape() == entry.shape();
                is_all.then(|| Some(SplitSum { entry, extent, stored, pieces: Vec::new() }))
            }
        },
        Plan::Coded { .. } | Plan::Packed(_) | Plan::Sparse { .. } | Plan::Broken(_) => None,
    }
}

/// Where an entry's stored bytes begin.
fn first_extent(entry: Entry<'_>) -> Extent {
    let (index, mut record) = (&entry.catalog().index, entry.numbered().record);
    if let Plan::Sliced { parts, .. } | Plan::Sparse { parts } = record.plan {
        record = index.parts(parts).next().map_or(record, |first| first.record);
    }
    match record.plan {
        Plan::Run(run) => run.extent(),
        Plan::Coded { extents, .. } => index.covering(extents),
        Plan::Packed(position) => index.packed(position).extent,
        Plan::Sliced { .. } | Plan::Sparse { .. } | Plan::Broken(_) => {
            Extent { file: FileId::ROOT, offset: 0, len: 0 }
        }
    }
}

fn source_of(entry: Entry<'_>) -> Option<&dyn Source> {
    entry.catalog().files.source(first_extent(entry).file).ok()
}

impl<'a> TensorPiece<'a> {
    pub(super) fn entry(&self) -> Entry<'a> {
        self.from.entry
    }

    pub(super) fn source(&self) -> Option<&'a dyn Source> {
        source_of(self.entry())
    }

    /// What sorts pieces by model and by their place in its files.
    pub(super) fn place(&self) -> (usize, Extent) {
        (core::ptr::from_ref(self.entry().catalog()).addr(), first_extent(self.entry()))
    }

    /// The bytes to read, if this is all of a run that is not in memory.
    pub(super) fn whole_run(&self) -> Option<Extent> {
        let (entry, catalog) = (self.entry(), self.entry().catalog());
        let Plan::Run(run) = entry.numbered().record.plan else { return None };
        let extent = catalog.index.sum_of(&run).map_or(run.extent(), |(summed, _)| summed);
        let is_distant = matches!(catalog.at_hand(extent, Purpose::Copy), Ok(None));
        (is_distant && self.from.weight.is_none() && self.from.shape() == entry.shape())
            .then_some(extent)
    }

    /// Fills the buffer, from `prefetched` if that has the piece's [whole run](Self::whole_run).
    pub(super) fn read(self, prefetched: Option<&Held>, sums: &[SplitSum<'_>]) -> Result<()> {
        let Self { from, fill, sum, .. } = self;
        if prefetched.is_none() && sum.is_none() {
            return fill(&mut from.stream()?.cursor()?).map(drop);
        }
        let mut assembler: Assembler<'_> =
            from.entry.assembler(prefetched.unwrap_or(Held::NOTHING), Purpose::Copy);
        if let Some((sum, piece)) = sum {
            assembler.checks = Checks::PartialSum(&sums[sum].pieces[piece].1);
        }
        fill(&mut from.cursor(assembler)?).map(drop)
    }
}

impl SplitSum<'_> {
    /// Call this once every piece has been read.
    pub(super) fn check(&self) -> Result<()> {
        let join = |all: Crc, (len, sum): &(usize, OnceLock<Crc>)| {
            all.then(*sum.get().expect("each piece reports its sum"), *len)
        };
        let (entry, Extent { file, offset, .. }) = (self.entry, self.extent);
        let checked =
            self.pieces.iter().fold(Crc::default(), join).check(self.stored, "the values");
        entry.catalog().passed(entry.numbered()).store(checked.is_ok(), Ordering::Relaxed);
        checked.map_err(|e| {
            entry.locate(e.at_offset(offset).in_file(entry.catalog().files.path(file)))
        })
    }
}
