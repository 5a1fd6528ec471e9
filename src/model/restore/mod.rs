//! Computes any region of a weight that is transposed, quantized or joined.
//!
//! The region is cut into tiles that fit the cache. Each is read from the entry in stored order,
//! dequantized, and then scattered to where its elements belong.

mod dequantize;
mod joiner;
mod operand;

use self::dequantize::Dequantizer;
use self::joiner::Joiner;
use self::operand::Operand;
use super::Weight;
use crate::base::error::Result;
use crate::catalog::{Buffers, Purpose};
use crate::io::FileId;
use crate::kernel::{self, Plane};
use crate::tensor::{Bands, Reader, Region, RegionSource};
use crate::weights::Arrangement;

/// The elements in a tile.
const TILE: u64 = 128 << 10;
/// How far a tile reaches along the weight's last axis, so that it writes whole cache lines.
const TILE_WIDTH: u64 = 128;

struct Restorer<'m> {
    arrangement: &'m Arrangement,
    values: Operand<'m>,
    dequantizer: Option<Dequantizer<'m>>,
    /// The bytes of one element of the weight.
    size: usize,
    tile: Vec<u8>,
}

impl<'m> Weight<'m> {
    /// A reader that computes a region as it goes. Only weights of numbers need one.
    pub(super) fn reader(self, region: Region) -> Result<Reader<'m>> {
        let source: Box<dyn RegionSource> = match self.is_joined() {
            true => Box::new(Joiner::new(self)?),
            false => Box::new(Restorer::new(self)?),
        };
        let origin = self.entry().assembler(Buffers::NOTHING, Purpose::Copy).origin(FileId::ROOT);
        Ok(Reader::computed(Bands::new(source, region, self.element_size()), self.dtype(), origin))
    }

    fn element_size(self) -> usize {
        self.dtype().size().expect("only numbers are computed")
    }
}

impl<'m> Restorer<'m> {
    fn new(weight: Weight<'m>) -> Result<Self> {
        Ok(Self {
            arrangement: &weight.description.arrangement,
            values: Operand::new(weight.entry())?,
            dequantizer: weight.quantization().map(Dequantizer::new).transpose()?,
            size: weight.element_size(),
            tile: Vec::new(),
        })
    }
}

impl RegionSource for Restorer<'_> {
    fn write(&mut self, region: &Region, out: &mut [u8]) -> Result<()> {
        // From here on, axes are in stored order.
        let (permutation, whole) = (self.arrangement.permutation(), self.arrangement.stored());
        let rank = whole.len();
        let (mut start, mut shape, mut strides) = (vec![0; rank], vec![0; rank], vec![0; rank]);
        let mut stride = 1;
        for (axis, &stored) in permutation.iter().enumerate().rev() {
            (start[stored], shape[stored]) = (region.start()[axis], region.shape()[axis]);
            strides[stored] = stride;
            stride *= shape[stored] as usize;
        }
        let steps = tile_shape(&shape, &strides);
        let mut corner = vec![0; rank];
        loop {
            let from: Vec<u64> = (0..rank).map(|axis| start[axis] + corner[axis]).collect();
            let sizes: Vec<u64> = (0..rank).map(|i| steps[i].min(shape[i] - corner[i])).collect();
            let tile = Region::new(&from, &sizes);
            let values = match &mut self.dequantizer {
                Some(dequantizer) => dequantizer.read(&self.values, whole, &tile)?,
                None => self.values.bytes(whole, tile, &mut self.tile)?,
            };
            let out = &mut out[offset(&corner, &strides) * self.size..];
            scatter(values, &sizes, out, &strides, self.size);
            if !advance(&mut corner, &steps, &shape) {
                return Ok(());
            }
        }
    }

    /// A transposed band takes a piece of every stored row, so it must be wide to read well.
    fn band_len(&self) -> usize {
        if self.arrangement.is_permuted() { 16 << 20 } else { TILE as usize * self.size }
    }
}

/// The axis along which the output is contiguous.
fn output_axis(shape: &[u64], strides: &[usize]) -> Option<usize> {
    (0..shape.len()).rfind(|&axis| strides[axis] == 1 && shape[axis] > 1)
}

/// A tile that is as contiguous in the entry as it can be, once it has its width.
fn tile_shape(shape: &[u64], strides: &[usize]) -> Vec<u64> {
    let mut tile = vec![1; shape.len()];
    if let Some(axis) = output_axis(shape, strides) {
        tile[axis] = shape[axis].min(TILE_WIDTH);
    }
    let mut len: u64 = tile.iter().product();
    for (side, &size) in tile.iter_mut().zip(shape).rev() {
        len /= *side;
        *side = size.min(TILE / len);
        len *= *side;
    }
    tile
}

/// Copies a tile of elements of `size` bytes into `out`, where its axes have these strides.
fn scatter(tile: &[u8], shape: &[u64], out: &mut [u8], strides: &[usize], size: usize) {
    let mut tile_strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        tile_strides[axis - 1] = tile_strides[axis] * shape[axis] as usize;
    }
    // Each step moves the last axes that are adjacent on both sides, or else transposes a plane.
    let (mut steps, mut run) = (vec![1; shape.len()], 1);
    let mut axes = (0..shape.len()).rev().filter(|&axis| shape[axis] > 1).peekable();
    while let Some(axis) = axes.next_if(|&axis| strides[axis] == run) {
        (steps[axis], run) = (shape[axis], run * shape[axis] as usize);
    }
    let plane = axes.next().zip(output_axis(shape, strides)).filter(|_| run == 1);
    let plane = plane.map(|(column, row)| {
        (steps[row], steps[column]) = (shape[row], shape[column]);
        let (rows, columns) = (shape[row] as usize, shape[column] as usize);
        Plane { rows, columns, in_stride: tile_strides[row], out_stride: strides[column] }
    });
    let mut index = vec![0; shape.len()];
    loop {
        let input = &tile[offset(&index, &tile_strides) * size..];
        let out = &mut out[offset(&index, strides) * size..];
        match plane {
            Some(plane) => kernel::transpose(size, plane, input, out),
            None => out[..run * size].copy_from_slice(&input[..run * size]),
        }
        if !advance(&mut index, &steps, shape) {
            return;
        }
    }
}

fn offset(index: &[u64], strides: &[usize]) -> usize {
    index.iter().zip(strides).map(|(&index, stride)| index as usize * stride).sum()
}

/// Moves an index on in row-major order, and tells whether it is still within `shape`.
fn advance(index: &mut [u64], steps: &[u64], shape: &[u64]) -> bool {
    for axis in (0..index.len()).rev() {
        index[axis] += steps[axis];
        if index[axis] < shape[axis] {
            return true;
        }
        index[axis] = 0;
    }
    false
}
