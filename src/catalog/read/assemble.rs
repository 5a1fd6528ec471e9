//! From a plan to a [`Tensor`], whose bytes are in memory.

use std::sync::atomic::Ordering;

use super::PartialSums;
use crate::base::error::{Error, Result, error};
use crate::catalog::index::{Checksum, Codec, Coded, NumberedRow, Packed, Plan, Run, Span};
use crate::catalog::{Backing, Buffers, Purpose};
use crate::io::{Extent, FileId, StoredSum, slice};
use crate::proto::{Fields, Parts};
use crate::tensor::{ByteOrder, Data, Framing, Origin, Region, Shape, Tensor, covered};

/// How much of a tensor is checked while it is put together or read.
#[derive(Clone, Copy)]
pub(crate) enum Checks<'a> {
    /// No stored value is looked at: it has been before, or none will be read.
    Sizes,
    /// The stored bytes that describe others, such as the lengths of strings.
    Structure,
    /// Those, and each checksum that has not passed yet.
    NewSums,
    AllSums,
    /// As `NewSums`, but of plain numbers only the part that is read is summed. Its sum goes here,
    /// under the position of the array in its load and that of the entry.
    PartialSums(&'a PartialSums, [usize; 2]),
}

#[derive(Clone, Copy)]
pub(crate) struct Assembler<'a> {
    pub backing: &'a Backing,
    /// What [`Buffers::gather`] has read for the same purpose.
    pub buffers: &'a Buffers,
    pub purpose: Purpose,
    pub checks: Checks<'a>,
    /// The entry's name, for errors.
    pub name: &'a str,
}

/// The slices of a variable that are not empty, and where each lies.
pub(crate) type Slices<'a> = (Vec<Region>, Vec<NumberedRow<'a>>);

impl<'a> Assembler<'a> {
    #[inline]
    pub(crate) fn tensor(&self, tensor: NumberedRow<'a>) -> Result<Tensor<'a>> {
        let (row, index) = (tensor.row, &self.backing.index);
        match &row.plan {
            Plan::Run(run) => self.run(tensor, run),
            Plan::Coded { codec, extents, checksum } => {
                self.coded(tensor, codec, *extents, *checksum)
            }
            &Plan::Packed(position) => self.unpacked(tensor, index.packed(position)),
            &Plan::Sliced { parts, may_have_gaps } => {
                let whole = Region::whole(index.shape(row));
                let (regions, slices) = self.slices_in(&whole, parts, may_have_gaps)?;
                self.check_empty_slices(parts)?;
                let slices = slices.into_iter().map(|slice| self.tensor(slice));
                let slices = (regions, slices.collect::<Result<_>>()?);
                let (origin, limits) = (self.origin(FileId::ROOT), &self.backing.limits);
                Ok(Tensor::from_slices(row.dtype, self.shape(tensor)?, slices, origin, limits))
            }
            &Plan::Sparse { parts } => {
                let [values, indices] = index.sparse_parts(parts).map(|part| self.tensor(part));
                let sparse = Tensor::sparse_unchecked(values?, indices?, self.shape(tensor)?)?;
                if !matches!(self.checks, Checks::Sizes) {
                    sparse.check_structure()?;
                }
                Ok(sparse)
            }
            &Plan::Broken(fault) => Err(index.fault(fault)),
        }
    }

    /// The slices that touch `region`. It is an error unless they cover all of it, once.
    pub(crate) fn slices_in(
        &self,
        region: &Region,
        parts: Span,
        may_have_gaps: bool,
    ) -> Result<Slices<'a>> {
        let (mut regions, mut slices, mut touched) = (Vec::new(), Vec::new(), Vec::new());
        for slice in self.backing.index.parts(parts) {
            let own = self.backing.index.region(slice.row);
            if let Some(common) = own.overlap(region) {
                touched.push(common.relative_to(region));
                regions.push(own);
                slices.push(slice);
            }
        }
        match covered(&touched, region.shape())? {
            count if count == region.len() => Ok((regions, slices)),
            count => Err(self.gap(count, region.len(), parts, may_have_gaps)),
        }
    }

    /// They give no value, but damage in one is damage in the whole.
    pub(crate) fn check_empty_slices(&self, parts: Span) -> Result<()> {
        let index = &self.backing.index;
        let mut empty = index.parts(parts).filter(|slice| index.shape(slice.row).contains(&0));
        empty.try_for_each(|slice| self.tensor(slice).map(drop))
    }

    #[cold]
    fn gap(&self, covered: u64, len: u64, parts: Span, may_have_gaps: bool) -> Error {
        let index = &self.backing.index;
        match index.parts(parts).next().filter(|_| may_have_gaps) {
            Some(first) => error!(
                Mismatch,
                "the slices cover {covered} of {len} elements; a part that is stored, such as {:?}, \
                 can be read as a slice",
                index.region(first.row)
            ),
            None => error!(Malformed, "the slices cover {covered} of {len} elements"),
        }
    }

    /// A run that lies in a file in memory, if it has no check left to pass.
    #[inline(always)]
    pub(crate) fn checked_run(&self, tensor: NumberedRow<'a>) -> Option<Tensor<'a>> {
        let (Plan::Run(run), files) = (&tensor.row.plan, &self.backing.files) else { return None };
        let extent = run.extent();
        let is_due = match run.checksum {
            _ if matches!(self.checks, Checks::Sizes | Checks::Structure) => false,
            Checksum::None => !files.is_verified(extent.file),
            Checksum::AtOpen => false,
            Checksum::Own(_) | Checksum::Enclosing(_) => self.is_sum_due(tensor),
        };
        if is_due || extent.len == 0 || files.compressed(extent.file).is_some() {
            return None;
        }
        let bytes = slice(files.opened(extent.file)?.lend().ok()??, extent.range())?;
        let origin = Origin { input: bytes, start: extent.offset, ..self.origin(extent.file) };
        let (dtype, shape) = (tensor.row.dtype, self.shape(tensor).ok()?);
        Some(Tensor::new(dtype, shape, run.packing.data(bytes), origin, &self.backing.limits))
    }

    fn run(&self, tensor: NumberedRow<'a>, run: &Run) -> Result<Tensor<'a>> {
        let (bytes, origin) = self.bytes(run.extent())?;
        self.check_file(run.extent().file, run.checksum)?;
        if self.due_sum(tensor).is_some() {
            self.check_run(tensor, run)?;
        }
        let (dtype, limits) = (tensor.row.dtype, &self.backing.limits);
        Ok(Tensor::new(dtype, self.shape(tensor)?, run.packing.data(bytes), origin, limits))
    }

    fn check_run(self, tensor: NumberedRow<'a>, run: &Run) -> Result<()> {
        let Some((summed, sum)) = self.backing.index.sum_of(run) else { return Ok(()) };
        self.check_sum(tensor, || {
            let (bytes, origin) = self.bytes(summed)?;
            sum.check(bytes).map_err(|e| origin.locate(e.at_offset(summed.offset)))
        })
    }

    fn unpacked(
        &self,
        tensor: NumberedRow<'a>,
        &Packed { extent: stored, sum, .. }: &Packed,
    ) -> Result<Tensor<'a>> {
        if sum.is_none() {
            self.check_file(stored.file, Checksum::None)?;
        }
        let (dtype, (bytes, verdict)) = (tensor.row.dtype, self.buffers.unpacked());
        if !matches!(self.checks, Checks::Sizes | Checks::Structure) {
            verdict.clone()?;
        }
        let data = match dtype.size() {
            Some(_) => Data::Raw(bytes, ByteOrder::Little),
            None => Data::Framed(bytes, Framing::Interleaved { gap: 0 }),
        };
        let (origin, limits) = (self.origin(stored.file), &self.backing.limits);
        Ok(Tensor::new(dtype, self.shape(tensor)?, data, origin, limits))
    }

    fn coded(
        &self,
        tensor: NumberedRow<'a>,
        codec: &Codec,
        extents: Span,
        checksum: Checksum,
    ) -> Result<Tensor<'a>> {
        let (index, limits) = (&self.backing.index, &self.backing.limits);
        let all = index.covering(extents);
        self.check_file(all.file, checksum)?;
        let ((bytes, origin), mut message) = (self.bytes(all)?, Parts::default());
        for extent in index.extents(extents) {
            let part = &bytes[(extent.offset - all.offset) as usize..][..extent.len as usize];
            message.push(Fields::checked(part), limits)?;
        }
        let (dtype, shape) = (tensor.row.dtype, self.shape(tensor)?);
        let coded = Coded { message, dtype, shape, origin, limits };
        // A fault in a decompressed block is placed at the block.
        let start = self.backing.files.compressed(all.file).unwrap_or(all).offset;
        let locate = |error| origin.locate(error).at_offset(start);
        if let (Checksum::Own(sum), Some(check)) = (checksum, codec.check_sum) {
            self.check_sum(tensor, || check(&coded, sum).map_err(locate))?;
        }
        let decoded = (codec.decode)(&coded).map_err(locate)?;
        if !matches!(self.checks, Checks::Sizes) {
            (codec.check)(&decoded, limits)?;
        }
        Ok(decoded)
    }

    /// Values with no checksum of their own are checked by that of their whole file, if it has one.
    #[inline]
    pub(super) fn check_file(&self, file: FileId, own: Checksum) -> Result<()> {
        match (own, self.checks) {
            (_, Checks::Sizes | Checks::Structure) => Ok(()),
            (Checksum::None, _) => self.backing.files.verify(file),
            _ => Ok(()),
        }
    }

    /// The checksum of a run, and the bytes that it covers, if it is to be checked now.
    #[inline]
    pub(crate) fn due_sum(&self, tensor: NumberedRow<'_>) -> Option<(Extent, StoredSum)> {
        let Plan::Run(run) = &tensor.row.plan else { return None };
        self.backing.index.sum_of(run).filter(|_| self.is_sum_due(tensor))
    }

    #[inline]
    fn is_sum_due(&self, tensor: NumberedRow<'_>) -> bool {
        match self.checks {
            Checks::Sizes | Checks::Structure => false,
            Checks::NewSums | Checks::PartialSums(..) => {
                !self.backing.passed(tensor).load(Ordering::Relaxed)
            }
            Checks::AllSums => true,
        }
    }

    #[inline]
    fn check_sum(&self, tensor: NumberedRow<'_>, check: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.is_sum_due(tensor) {
            let checked = check();
            self.backing.passed(tensor).store(checked.is_ok(), Ordering::Relaxed);
            return checked;
        }
        Ok(())
    }

    /// The bytes of an extent, if they are in memory.
    #[inline(always)]
    pub(crate) fn in_memory(&self, extent: Extent) -> Result<Option<(&'a [u8], Origin<'a>)>> {
        let bytes = match self.buffers.get(extent) {
            None => self.backing.at_hand(extent, self.purpose)?,
            found => found,
        };
        let origin = self.origin(extent.file);
        Ok(bytes.map(|bytes| match self.backing.files.compressed(extent.file) {
            // Positions in a decompressed block are no offsets in its file.
            Some(_) => (bytes, origin),
            None => (bytes, Origin { input: bytes, start: extent.offset, ..origin }),
        }))
    }

    #[inline(always)]
    fn bytes(&self, extent: Extent) -> Result<(&'a [u8], Origin<'a>)> {
        self.in_memory(extent)?.ok_or_else(|| error!(Io, "the source has changed its contents"))
    }

    #[inline]
    pub(crate) fn origin(&self, file: FileId) -> Origin<'a> {
        let file = Some(self.backing.files.name_in_errors(file));
        Origin { name: self.name.as_bytes(), file, ..Origin::default() }
    }

    #[inline(always)]
    fn shape(&self, tensor: NumberedRow<'_>) -> Result<Shape> {
        Shape::new(self.backing.index.shape(tensor.row))
    }
}
