//! Cuts large tensors into pieces for threads, and puts their checksums together again.

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use super::Load;
use super::workers::threads_for;
use crate::base::error::Result;
use crate::catalog::index::{Checksum, Numbered, Plan};
use crate::catalog::{Assembler, Buffers, Checks, Entry, Purpose};
use crate::io::{Crc, Extent, FileId, Source};
use crate::model::Selection;
use crate::tensor::{Cursor, Packing, Storage};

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

/// How a tensor can be shared among threads.
enum Cut<'a> {
    /// Each piece reads only its own bytes. They may have a sum to share.
    Anywhere(Option<SplitSum<'a>>),
    /// Each piece steps over the varints before it, in about an eighth of their decoding's time.
    OnceForEachThread,
}

/// Adds the pieces of `from`. `work` is given each one's number of elements, in order, and says
/// what to do with them and how many bytes that counts for.
pub(super) fn split<'a>(
    from: Selection<'a>,
    checks: Checks<'a>,
    load: &mut Load<'a>,
    mut work: impl FnMut(u64) -> (Box<ReadPiece<'a>>, u64),
) {
    let mut add = |from: Selection<'a>, sum| {
        let (read, bytes) = work(from.region.len());
        load.pieces.push(TensorPiece { from, read, bytes, sum });
    };
    let (entry, size) = (from.entry, from.dtype().size().unwrap_or(0) as u64);
    let stored_bytes = from.region.len().saturating_mul(size);
    let outermost = from.shape().iter().position(|&size| size > 1).filter(|_| stored_bytes > PIECE);
    let Some((axis, cut)) = outermost.and_then(|axis| Some((axis, how_to_cut(&from, checks)?)))
    else {
        return add(from, None);
    };
    let (rows, row_bytes) = (from.shape()[axis], stored_bytes / from.shape()[axis]);
    let (mut starts, mut sum): (Vec<u64>, _) = match cut {
        Cut::Anywhere(sum) => {
            let preferred = source_of(entry).map_or(0, |source| source.range_size() as u64);
            ((0..rows).step_by((PIECE.max(preferred) / row_bytes).max(1) as usize).collect(), sum)
        }
        Cut::OnceForEachThread => {
            let threads = load.threads.map_or_else(|| threads_for(stored_bytes), NonZero::get);
            (varint_starts(rows, threads.min(MOST_VARINT_PIECES) as i32), None)
        }
    };
    starts.push(rows);
    starts.dedup();
    for (&start, &end) in starts.iter().zip(&starts[1..]) {
        let slot = sum.as_mut().map(|sum| {
            sum.pieces.push((((end - start) * row_bytes) as usize, OnceLock::new()));
            (load.sums.len(), sum.pieces.len() - 1)
        });
        add(Selection { region: from.region.narrow(axis, start..end), ..from }, slot);
    }
    load.sums.extend(sum);
}

/// Each piece is an eighth shorter than the one before, which makes up for stepping over that.
fn varint_starts(rows: u64, pieces: i32) -> Vec<u64> {
    let share_before = |piece| 1.0 - 0.875_f64.powi(piece);
    (0..pieces).map(|it| (rows as f64 * share_before(it) / share_before(pieces)) as u64).collect()
}

/// `None` if each piece would decode what lies before it too.
fn how_to_cut<'a>(from: &Selection<'a>, checks: Checks<'a>) -> Option<Cut<'a>> {
    if let Some(weight) = from.weight {
        return weight.entries().all(|entry| entry.is_indexable()).then_some(Cut::Anywhere(None));
    }
    let (entry, index) = (from.entry, &from.entry.backing().index);
    let assembler = Assembler { checks, ..entry.assembler(Buffers::NOTHING, Purpose::Copy) };
    let due_sum = |part, run| index.sum_of(run).filter(|_| assembler.is_sum_due(part));
    match &entry.numbered().record.plan {
        &Plan::Sliced { parts, .. } => {
            let is_indexable = |slice: Numbered<'a>| {
                matches!(&slice.record.plan, Plan::Run(run)
                    if matches!(run.packing, Packing::Elements(_)) && due_sum(slice, run).is_none())
            };
            index.parts(parts).all(is_indexable).then_some(Cut::Anywhere(None))
        }
        Plan::Run(run) => match (run.packing, due_sum(entry.numbered(), run)) {
            (Packing::Elements(_), None) => Some(Cut::Anywhere(None)),
            (Packing::Elements(_), Some((extent, _))) => {
                let Checksum::Own(stored) = run.checksum else { return None };
                let sum = SplitSum { entry, extent, stored, pieces: Vec::new() };
                (from.shape() == entry.shape()).then_some(Cut::Anywhere(Some(sum)))
            }
            // A source that waits for a network would send the same bytes to each thread.
            (Packing::Varints(_), None) => {
                source_of(entry)?.concurrency().is_none().then_some(Cut::OnceForEachThread)
            }
            (Packing::Varints(_), Some(_)) => None,
        },
        Plan::Coded { checksum: Checksum::None | Checksum::AtOpen, .. } => {
            source_of(entry)?.in_memory()?;
            (entry.layout().ok()?.storage() == Storage::Varints).then_some(Cut::OnceForEachThread)
        }
        Plan::Coded { .. } | Plan::Packed(_) | Plan::Sparse { .. } | Plan::Broken(_) => None,
    }
}

/// Where an entry's stored bytes begin.
fn first_extent(entry: Entry<'_>) -> Extent {
    let (index, mut record) = (&entry.backing().index, entry.numbered().record);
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
        let Plan::Run(run) = entry.numbered().record.plan else { return None };
        let extent = backing.index.sum_of(&run).map_or(run.extent(), |(summed, _)| summed);
        let is_distant = matches!(backing.at_hand(extent, Purpose::Copy), Ok(None));
        (is_distant && self.from.weight.is_none() && self.from.shape() == entry.shape())
            .then_some(extent)
    }

    /// Fills the buffer, from `prefetched` if that has the piece's [whole run](Self::whole_run).
    pub(super) fn read(self, prefetched: Option<&Buffers>, sums: &[SplitSum<'_>]) -> Result<()> {
        let Self { from, read, sum, .. } = self;
        if prefetched.is_none() && sum.is_none() {
            return read(from.stream()?.cursor()?);
        }
        let mut assembler: Assembler<'_> =
            from.entry.assembler(prefetched.unwrap_or(Buffers::NOTHING), Purpose::Copy);
        if let Some((sum, piece)) = sum {
            assembler.checks = Checks::PartialSum(&sums[sum].pieces[piece].1);
        }
        read(from.cursor(assembler)?)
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
        entry.backing().passed(entry.numbered()).store(checked.is_ok(), Ordering::Relaxed);
        checked.map_err(|e| {
            entry.locate(e.at_offset(offset).in_file(entry.backing().files.path(file)))
        })
    }
}
