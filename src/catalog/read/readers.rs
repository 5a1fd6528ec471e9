//! From a plan to a reader that goes forward, and takes bytes from their source as it needs them.

use crate::base::error::Result;
use crate::catalog::index::{NumberedRow, Plan, Run};
use crate::catalog::{Assembler, Checks};
use crate::io::{Extent, FileId};
use crate::tensor::{
    Assembly, ByteOrder, Data, Packing, PartReader, RangedBytes, Reader, Region, Shape, Strings,
    Tensor, Verdict, element_count,
};

/// The buffers of all slices of one variable together.
const SLICE_BUFFERS: usize = 16 << 20;

impl<'a> Assembler<'a> {
    /// A reader over a region of a tensor of numbers.
    pub(crate) fn numbers(&self, tensor: NumberedRow<'a>, region: &Region) -> Result<Reader<'a>> {
        self.reader(tensor, region, |part, region, buffer_len| match &part.row.plan {
            Plan::Run(run) if run.extent().len > 0 => {
                self.run_reader(part, run, region, buffer_len)
            }
            _ => self.tensor_reader(part, region),
        })
    }

    pub(crate) fn strings(&self, tensor: NumberedRow<'a>, region: &Region) -> Result<Strings<'a>> {
        self.reader(tensor, region, |part, region, _| self.tensor_reader(part, region))
    }

    /// `open` gives a reader over a region of a tensor that is not sliced, with a buffer's length.
    fn reader<R: PartReader<'a>>(
        &self,
        tensor: NumberedRow<'a>,
        region: &Region,
        open: impl Fn(NumberedRow<'a>, &Region, usize) -> Result<R>,
    ) -> Result<R> {
        let (dtype, origin) = (tensor.row.dtype, self.origin(FileId::ROOT));
        let is_whole = region.shape() == self.backing.index.shape(tensor.row);
        if region.len() == 0 && !is_whole {
            let shape = Shape::new(region.shape())?;
            return R::open(&Tensor::new(dtype, shape, Data::EMPTY, origin, &self.backing.limits));
        }
        let Plan::Sliced { parts, may_have_gaps } = tensor.row.plan else {
            return open(tensor, region, usize::MAX);
        };
        let (mut regions, slices) = self.slices_in(region, parts, may_have_gaps)?;
        if is_whole {
            self.check_empty_slices(parts)?;
        }
        let buffer_len = SLICE_BUFFERS / slices.len().max(1);
        let readers = regions.iter_mut().zip(slices).filter_map(|(own, slice)| {
            let common = own.overlap(region)?;
            let reader = open(slice, &common.relative_to(own), buffer_len);
            *own = common.relative_to(region);
            Some(reader)
        });
        let readers = readers.collect::<Result<_>>()?;
        let slices = Assembly::sliced((regions, readers), region.shape());
        Ok(R::assembled(slices, dtype, region.len(), origin))
    }

    fn tensor_reader<R: PartReader<'a>>(
        &self,
        tensor: NumberedRow<'a>,
        region: &Region,
    ) -> Result<R> {
        Ok(self.narrowed(R::open(&self.tensor(tensor)?)?, tensor, region))
    }

    fn narrowed<R: PartReader<'a>>(&self, whole: R, tensor: NumberedRow<'a>, region: &Region) -> R {
        let shape = self.backing.index.shape(tensor.row);
        if region.shape() == shape {
            return whole;
        }
        let part = Assembly::narrowed(whole, shape, region.clone());
        R::assembled(part, tensor.row.dtype, region.len(), self.origin(FileId::ROOT))
    }

    fn run_reader(
        &self,
        tensor: NumberedRow<'a>,
        run: &Run,
        region: &Region,
        buffer_len: usize,
    ) -> Result<Reader<'a>> {
        let (backing, dtype, whole) = (self.backing, tensor.row.dtype, run.extent());
        let shape = backing.index.shape(tensor.row);
        self.check_file(whole.file, run.checksum)?;
        let due = self.due_sum(tensor);
        backing.files.check(due.map_or(whole, |(summed, _)| summed))?;
        if self.buffers.get(due.map_or(whole, |(summed, _)| summed)).is_some() {
            return self.tensor_reader(tensor, region);
        }
        let adjacent = adjacent_bytes(run, region, shape, dtype.size().unwrap_or(0) as u64);
        let (extent, len) =
            adjacent.map_or((whole, element_count(shape)), |part| (part, region.len()));
        let sum = due.map(|(summed, stored)| match self.checks {
            Checks::PartialSums(sums, [array, entry])
                if is_plain(run) && region.shape() != shape =>
            {
                let report = move |sum, len| sums.add([array, entry, tensor.number], sum, len);
                (whole.range(), stored, Verdict::Report(Box::new(report)))
            }
            _ => (summed.range(), stored, Verdict::Compare(backing.passed(tensor))),
        });
        let reader = match self.in_memory(extent)?.filter(|_| sum.is_none()) {
            Some((bytes, origin)) => {
                let flat = Shape::new(&[len])?;
                let data = run.packing.data(bytes);
                Reader::new(&Tensor::new(dtype, flat, data, origin, &backing.limits))?
            }
            None => {
                let source = backing.files.source(extent.file)?;
                match &sum {
                    Some((summed, _, Verdict::Compare(_))) => {
                        source.will_read(std::slice::from_ref(summed))
                    }
                    _ if len == region.len() => source.will_read(&[extent.range()]),
                    _ => {}
                }
                let bytes = RangedBytes::new(source, extent.range(), sum, buffer_len);
                Reader::ranged(bytes, run.packing, dtype, len, self.origin(extent.file))?
            }
        };
        Ok(if adjacent.is_some() { reader } else { self.narrowed(reader, tensor, region) })
    }
}

/// Whether each element has bytes of its own, at a place that is known.
fn is_plain(run: &Run) -> bool {
    matches!(run.packing, Packing::Elements(ByteOrder::Little | ByteOrder::Big))
}

/// The bytes of a region of a run, if they lie together and are its elements of `size` bytes.
fn adjacent_bytes(run: &Run, region: &Region, whole: &[u64], size: u64) -> Option<Extent> {
    (is_plain(run) && region.run_len(whole) == region.len()).then(|| {
        let offset = run.extent().offset + region.position(0, whole) * size;
        Extent { offset, len: region.len() * size, ..run.extent() }
    })
}
