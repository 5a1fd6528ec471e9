//! Sparse tensors: values, and the places where they go.

use alloc::{boxed::Box, vec, vec::Vec};

use crate::base::error::{Result, error};
use crate::tensor::decode::reader::Reader;
use crate::tensor::decode::route::{PartReader, Step};
use crate::tensor::{DType, Shape, Sink, Tensor};

/// The stored parts of a sparse tensor.
#[derive(Clone, Debug)]
pub struct Sparse<'a> {
    values: Tensor<'a>,
    indices: Tensor<'a>,
}

impl<'a> Sparse<'a> {
    /// Refuses values of this shape, and indices of this dtype and shape, if they do not agree.
    pub(crate) fn check_parts(shape: &[u64], indices: (DType, &[u64]), rank: usize) -> Result<()> {
        let ((dtype, indices), rank) = (indices, rank as u64);
        let &[nnz] = shape else {
            return Err(error!(Malformed, "sparse values have the shape {shape:?}, not [nnz]"));
        };
        if !matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64) {
            return Err(error!(Malformed, "sparse indices are {dtype}, not signed integers"));
        }
        if indices != [nnz] && indices != [nnz, rank] {
            return Err(error!(
                Malformed,
                "sparse indices have the shape {indices:?}, not [{nnz}] or [{nnz}, {rank}]"
            ));
        }
        Ok(())
    }

    pub(crate) fn new(values: Tensor<'a>, indices: Tensor<'a>, dense: &Shape) -> Result<Self> {
        Self::check_parts(values.shape(), (indices.dtype, indices.shape()), dense.dims().len())?;
        if values.sparse().is_some() || indices.sparse().is_some() {
            return Err(error!(Unsupported, "the parts of a sparse tensor are sparse themselves"));
        }
        // Every index will be read, so they must not be a huge fill.
        let unstored = if indices.is_empty() { values.expansion() } else { indices.expansion() };
        indices.check_expansion(unstored, "expanding the sparse indices")?;
        Ok(Self { values, indices })
    }

    /// The stored values, of shape `[nnz]`.
    pub fn values(&self) -> &Tensor<'a> {
        &self.values
    }

    /// The indices as stored: `[nnz]` row-major positions, or `[nnz, rank]` coordinates.
    pub fn indices(&self) -> &Tensor<'a> {
        &self.indices
    }

    /// Checks every index, and returns whether the positions ascend strictly.
    pub(crate) fn is_sorted(&self, dense: &Shape) -> Result<bool> {
        let mut positions = Positions::new(self, dense)?;
        let (mut sorted, mut previous) = (true, None);
        while let next @ Some(_) = positions.next()? {
            sorted &= previous < next;
            previous = next;
        }
        Ok(sorted)
    }

    /// The route through the dense tensor, and a reader of the values in that order.
    pub(crate) fn open<P: PartReader<'a>>(&self, dense: &Shape) -> Result<(SparseRoute<'a>, P)> {
        let values = P::open(&self.values)?;
        if self.is_sorted(dense)? {
            let positions = SortedPositions::Stored(Box::new(Positions::new(self, dense)?));
            return Ok((SparseRoute::new(positions)?, values));
        }
        // The order, and two copies of the values or of their slices.
        let per_value = size_of::<(u64, usize)>() + 2 * self.values.dtype.size().unwrap_or(16);
        let memory = self.values.len().saturating_mul(per_value as u64);
        self.values.check_expansion(memory, "sorting the sparse indices")?;
        let mut order: Vec<(u64, usize)> = Vec::new();
        if isize::try_from(memory).is_err()
            || order.try_reserve_exact(self.values.len() as usize).is_err()
        {
            return Err(error!(OutOfMemory, "no memory to sort the sparse indices"));
        }
        let mut positions = Positions::new(self, dense)?;
        while let Some(position) = positions.next()? {
            order.push((position, order.len()));
        }
        // Of equal positions the last counts, so it goes first, where `dedup` keeps it.
        order.sort_unstable_by_key(|&(position, index)| (position, !index));
        order.dedup_by_key(|&mut (position, _)| position);
        let values = values.gather(order.iter().map(|&(_, index)| index))?;
        Ok((SparseRoute::new(SortedPositions::Sorted(order.into_iter()))?, values))
    }
}

/// The row-major position of each value, in stored order, checked against the dense shape.
struct Positions<'a> {
    indices: Tensor<'a>,
    reader: Reader<'a>,
    /// One bound for each number of an index.
    bounds: Vec<u64>,
    remaining: u64,
    /// Canonical bytes of indices, and how many have been used.
    chunk: Vec<u8>,
    used: usize,
}

impl<'a> Positions<'a> {
    fn new(sparse: &Sparse<'a>, dense: &Shape) -> Result<Self> {
        let indices = sparse.indices.clone();
        let bounds =
            if indices.shape().len() == 1 { vec![dense.len()] } else { dense.dims().into() };
        let (reader, remaining) = (Reader::new(&indices)?, sparse.values.len());
        Ok(Self { indices, reader, bounds, remaining, chunk: Vec::new(), used: 0 })
    }

    fn next(&mut self) -> Result<Option<u64>> {
        if self.remaining == 0 {
            return Ok(None);
        }
        self.remaining -= 1;
        let mut position = 0;
        for axis in 0..self.bounds.len() {
            let (index, bound) = (self.next_number()?, self.bounds[axis]);
            if index as u64 >= bound {
                let error = error!(Malformed, "the sparse index {index} is outside 0..{bound}");
                return Err(self.indices.locate(error.at(self.indices.data.start())));
            }
            position = position * bound + index as u64;
        }
        Ok(Some(position))
    }

    fn next_number(&mut self) -> Result<i64> {
        let size = self.indices.dtype.word_size();
        if self.used == self.chunk.len() {
            let count = self.reader.up_to(1024);
            self.chunk.resize(count * size, 0);
            self.reader.read(&mut Sink::over(&mut self.chunk), count)?;
            self.used = 0;
        }
        let bytes = &self.chunk[self.used..][..size];
        self.used += size;
        let sign = i64::from(bytes[size - 1] as i8) >> 7;
        Ok(bytes.iter().rfold(sign, |number, &byte| number << 8 | i64::from(byte)))
    }
}

enum SortedPositions<'a> {
    Stored(Box<Positions<'a>>),
    Sorted(vec::IntoIter<(u64, usize)>),
}

impl SortedPositions<'_> {
    fn next(&mut self) -> Result<Option<u64>> {
        match self {
            Self::Stored(positions) => positions.next(),
            Self::Sorted(order) => Ok(order.next().map(|(position, _)| position)),
        }
    }
}

/// The route through a sparse tensor: runs of zeros, and runs of adjacent values.
pub(crate) struct SparseRoute<'a> {
    order: SortedPositions<'a>,
    at: u64,
    next_value: Option<u64>,
}

impl<'a> SparseRoute<'a> {
    fn new(mut order: SortedPositions<'a>) -> Result<Self> {
        Ok(Self { next_value: order.next()?, order, at: 0 })
    }

    /// The next stretch, of at least 1 and at most `most` elements.
    pub(crate) fn step(&mut self, most: u64) -> Result<Step<usize>> {
        let start = self.at;
        while self.next_value == Some(self.at) && self.at - start < most {
            self.next_value = self.order.next()?;
            self.at += 1;
        }
        if self.at > start {
            return Ok(Step::Stored(0, self.at - start));
        }
        let zeros = self.next_value.map_or(most, |next| most.min(next.wrapping_sub(start)));
        self.at += zeros;
        Ok(Step::Zeros(zeros))
    }
}
