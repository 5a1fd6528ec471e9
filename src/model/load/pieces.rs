//! Cuts large tensors into pieces for threads.

use std::num::NonZero;

use super::Load;
use super::workers::threads_for;
use crate::base::error::Result;
use crate::catalog::index::{Checksum, NumberedRow, Plan, Run};
use crate::catalog::{Buffers, Checks, Entry, PartialSums, Purpose};
use crate::io::{Extent, Source};
use crate::model::{Selection, Stream};
use crate::tensor::{ByteOrder, Cursor, Packing, Storage};

/// About the stored bytes of a piece, unless its source prefers more.
const PIECE: u64 = 8 << 20;
/// With more, the last piece spends most of its time on stepping over the others.
const MOST_VARINT_PIECES: usize = 8;

pub(super) type ReadPiece<'a> = dyn FnOnce(Cursor<'_>) -> Result<()> + Send + 'a;

/// A tensor, or some rows of a large one, and what one thread does with it.
pub(super) struct TensorPiece<'a> {
    from: Selection<'a>,
    read: Box<ReadPiece<'a>>,
    /// The size of its buffer.
    pub bytes: u64,
    /// The position of its tensor in the load, if it sums only its own part of that.
    array: Option<usize>,
}

/// How a tensor can be shared among threads.
enum Cut {
    /// Each piece reads only its own bytes.
    Anywhere,
    /// Each piece steps over the varints before it, in about an eighth of their decoding's time.
    OnceForEachThread,
}

/// Adds the pieces of `from`. `work` is given each one's number of elements, in order, and says
/// what to do with them and how many bytes that counts for.
pub(super) fn split<'a>(
    from: Selection<'a>,
    checksums: bool,
    load: &mut Load<'a>,
    mut work: impl FnMut(u64) -> (Box<ReadPiece<'a>>, u64),
) {
    let (entry, size) = (from.entry, from.dtype().size().unwrap_or(0) as u64);
    // Sums of parts can be joined only if the parts make up the whole.
    let joins_sums = from.is_whole() || load.leaves_sums;
    let array = (checksums && joins_sums).then_some(load.catalogs.len());
    load.catalogs.push(entry.catalog);
    let mut add = |from: Selection<'a>| {
        let (read, bytes) = work(from.len());
        load.pieces.push(TensorPiece { from, read, bytes, array });
    };
    let stored_bytes = from.len().saturating_mul(size);
    let outermost = from.shape().iter().position(|&size| size > 1).filter(|_| stored_bytes > PIECE);
    let Some((axis, cut)) = outermost.and_then(|axis| Some((axis, how_to_cut(&from, joins_sums)?)))
    else {
        return add(from);
    };
    let (rows, row_bytes) = (from.shape()[axis], stored_bytes / from.shape()[axis]);
    let mut starts: Vec<u64> = match cut {
        Cut::Anywhere => {
            let preferred = source_of(entry).map_or(0, |source| source.range_size() as u64);
            (0..rows).step_by((PIECE.max(preferred) / row_bytes).max(1) as usize).collect()
        }
        Cut::OnceForEachThread => {
            let threads = load.threads.map_or_else(|| threads_for(stored_bytes), NonZero::get);
            varint_starts(rows, threads.min(MOST_VARINT_PIECES) as i32)
        }
    };
    starts.push(rows);
    starts.dedup();
    starts.windows(2).for_each(|rows| add(from.narrow_unchecked(axis, rows[0]..rows[1])));
}

/// Each piece is an eighth shorter than the one before, which makes up for stepping over that.
fn varint_starts(rows: u64, pieces: i32) -> Vec<u64> {
    let share_before = |piece| 1.0 - 0.875_f64.powi(piece);
    (0..pieces).map(|it| (rows as f64 * share_before(it) / share_before(pieces)) as u64).collect()
}

/// `None` if each piece would decode what lies before it too, or sum all of the tensor.
fn how_to_cut(from: &Selection<'_>, joins_sums: bool) -> Option<Cut> {
    if from.computed().is_some() {
        return from.entries().all(|entry| entry.is_indexable()).then_some(Cut::Anywhere);
    }
    let (entry, tensor) = (from.entry, from.entry.numbered());
    let has_sum = |part: NumberedRow<'_>| {
        entry.assembler(Buffers::NOTHING, Purpose::Copy).due_sum(part).is_some()
    };
    match tensor.row.plan {
        // A source that waits for a network would send the same bytes to each thread.
        Plan::Run(Run { packing: Packing::Varints(_), .. }) => (!has_sum(tensor)
            && source_of(entry)?.concurrency().is_none())
        .then_some(Cut::OnceForEachThread),
        Plan::Run(_) | Plan::Sliced { .. } => {
            let is_indexable = |part: NumberedRow<'_>| match part.row.plan {
                Plan::Run(Run { packing: Packing::Elements(order), .. }) => {
                    joins_sums && order != ByteOrder::Bits || !has_sum(part)
                }
                _ => false,
            };
            entry.backing().index.leaves(tensor).all(is_indexable).then_some(Cut::Anywhere)
        }
        Plan::Coded { checksum: Checksum::None | Checksum::AtOpen, .. } => {
            source_of(entry)?.in_memory()?;
            (entry.layout().ok()?.storage() == Storage::Varints).then_some(Cut::OnceForEachThread)
        }
        Plan::Coded { .. } | Plan::Packed(_) | Plan::Sparse { .. } | Plan::Broken(_) => None,
    }
}

/// Where an entry's stored bytes begin.
fn first_extent(entry: Entry<'_>) -> Extent {
    let (index, tensor) = (&entry.backing().index, entry.numbered());
    match index.leaves(tensor).next().unwrap_or(tensor).row.plan {
        Plan::Run(run) => run.extent(),
        Plan::Coded { extents, .. } => index.covering(extents),
        Plan::Packed(position) => index.packed(position).extent,
        Plan::Sliced { .. } | Plan::Sparse { .. } | Plan::Broken(_) => Extent::NOTHING,
    }
}

fn source_of(entry: Entry<'_>) -> Option<&dyn Source> {
    entry.backing().files.source(first_extent(entry).file).ok()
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
        (std::ptr::from_ref(self.entry().backing()).addr(), first_extent(self.entry()))
    }

    /// The bytes to read, if this is all of a run that is not in memory.
    pub(super) fn whole_run(&self) -> Option<Extent> {
        let (entry, backing) = (self.entry(), self.entry().backing());
        let Plan::Run(run) = entry.numbered().row.plan else { return None };
        let extent = backing.index.sum_of(&run).map_or(run.extent(), |(summed, _)| summed);
        let is_distant = matches!(backing.at_hand(extent, Purpose::Copy), Ok(None));
        (is_distant && self.from.computed().is_none() && self.from.is_whole()).then_some(extent)
    }

    /// Fills the buffer, from `prefetched` if that has the piece's [whole run](Self::whole_run).
    pub(super) fn read(self, prefetched: Option<&Buffers>, sums: &PartialSums) -> Result<()> {
        let Self { from, read, array, .. } = self;
        let stream = Stream::checking_on_the_way(&from)?;
        let mut assembler =
            from.entry.assembler(prefetched.unwrap_or(&stream.buffers), Purpose::Copy);
        if let Some(array) = array {
            assembler.checks = Checks::PartialSums(sums, [array, from.entry.position()]);
        }
        read(from.cursor(assembler)?)
    }
}
