//! Turns one tile of quantized values into floats, with just the scales that it needs.

use super::operand::Operand;
use crate::base::error::Result;
use crate::kernel::{self, Sharing};
use crate::model::Quantization;
use crate::tensor::{DType, Region};
use crate::weights::{Granularity, Scheme, ZeroPoints};

pub(super) struct Dequantizer<'m> {
    scheme: &'m Scheme,
    scales: Operand<'m>,
    zero_points: Option<Operand<'m>>,
    factor: Option<f32>,
    /// For the current tile.
    floats: Vec<f32>,
    tile_scales: Vec<f32>,
    tile_zeros: Vec<f32>,
    bytes: Vec<u8>,
    halves: Vec<u16>,
}

impl<'m> Dequantizer<'m> {
    pub(super) fn new(quantization: Quantization<'m>) -> Result<Self> {
        let factor = quantization.input_scale().map(|entry| {
            let mut factor = [0.0];
            entry.convert_to(&mut factor).map(|()| factor[0])
        });
        Ok(Self {
            scheme: quantization.scheme,
            scales: Operand::new(quantization.scales())?,
            zero_points: quantization.zero_points().map(Operand::new).transpose()?,
            factor: factor.transpose()?,
            floats: Vec::new(),
            tile_scales: Vec::new(),
            tile_zeros: Vec::new(),
            bytes: Vec::new(),
            halves: Vec::new(),
        })
    }

    /// The canonical bytes of a tile of `values`, which have the shape `whole`.
    pub(super) fn read(
        &mut self,
        values: &Operand<'_>,
        whole: &[u64],
        tile: &Region,
    ) -> Result<&[u8]> {
        match self.scheme.fields {
            Some(fields) => {
                values.fields(fields, whole, tile, &mut self.bytes, &mut self.floats)?
            }
            None => values.floats(whole, tile.clone(), &mut self.floats)?,
        }
        self.read_parameters(whole, tile)?;
        if let (Some(_), ZeroPoints::Plain(_)) = (self.scheme.fields, self.scheme.zero_points) {
            self.scale_first(tile);
        }
        self.apply(tile);
        Ok(self.round())
    }

    fn read_parameters(&mut self, whole: &[u64], tile: &Region) -> Result<()> {
        let granularity = self.scheme.granularity;
        let groups = granularity.groups(whole);
        let region = match granularity {
            Granularity::Tensor => Region::whole(&[]),
            Granularity::Axis(axis) => Region::new(&[tile.start()[axis]], &[tile.shape()[axis]]),
            Granularity::Blocks { axis, size } => tile.coarsened(axis, size),
        };
        self.scales.floats(&groups, region.clone(), &mut self.tile_scales)?;
        if let Some(factor) = self.factor {
            self.tile_scales.iter_mut().for_each(|scale| *scale *= factor);
        }
        let zeros = || self.zero_points.as_ref().expect("`new` has opened them");
        match self.scheme.zero_points {
            ZeroPoints::Implied(zero) => {
                self.tile_zeros.resize(self.tile_scales.len(), zero.into())
            }
            ZeroPoints::Plain(_) => zeros().floats(&groups, region, &mut self.tile_zeros)?,
            ZeroPoints::Packed(_, fields) => {
                zeros().fields(fields, &groups, &region, &mut self.bytes, &mut self.tile_zeros)?;
            }
        }
        Ok(())
    }

    /// With zero points that are floats, onnxruntime computes `value * scale - zero * scale`, which
    /// rounds differently. This does the products, and leaves the difference to [`Self::apply`].
    fn scale_first(&mut self, tile: &Region) {
        let offsets = self.tile_zeros.iter().zip(&self.tile_scales).map(|(z, s)| z * s).collect();
        self.tile_zeros.fill(0.0);
        self.apply(tile);
        self.tile_zeros = offsets;
        self.tile_scales.fill(1.0);
    }

    fn apply(&mut self, tile: &Region) {
        let (values, scales, zeros) = (&mut self.floats[..], &self.tile_scales, &self.tile_zeros);
        let each = |block| Sharing { block, skipped: 0 };
        let Some(axis) = self.scheme.granularity.axis() else {
            return kernel::dequantize(values, each(values.len()), scales, zeros);
        };
        // A slab has all of the tile along the axis, and `inner` values at each index.
        let (start, len) = (tile.start()[axis], tile.shape()[axis]);
        let inner = tile.shape()[axis + 1..].iter().product::<u64>() as usize;
        let slabs = values.chunks_mut(len as usize * inner);
        let Granularity::Blocks { size, .. } = self.scheme.granularity else {
            return slabs.for_each(|slab| kernel::dequantize(slab, each(inner), scales, zeros));
        };
        let groups = scales.len() / slabs.len();
        for (slab, (scales, zeros)) in slabs.zip(scales.chunks(groups).zip(zeros.chunks(groups))) {
            if inner == 1 {
                // A block may be longer than any tile.
                let (block, first) = (size.min(len), (size - start % size).min(len));
                let sharing = Sharing { block: block as usize, skipped: (block - first) as usize };
                kernel::dequantize(slab, sharing, scales, zeros);
                continue;
            }
            for (row, index) in slab.chunks_mut(inner).zip(start..) {
                let first = (index / size - start / size) as usize * inner;
                kernel::dequantize(row, each(1), &scales[first..], &zeros[first..]);
            }
        }
    }

    /// The floats as canonical bytes of the weight's dtype.
    fn round(&mut self) -> &[u8] {
        let singles: &mut [u32] = bytemuck::cast_slice_mut(&mut self.floats);
        singles.iter_mut().for_each(|bits| *bits = bits.to_le());
        if self.scheme.dtype == DType::F32 {
            return bytemuck::cast_slice(singles);
        }
        self.halves.resize(singles.len(), 0);
        let (singles, halves) = (bytemuck::cast_slice(singles), &mut self.halves[..]);
        if self.scheme.dtype == DType::F16 {
            kernel::round_to_f16(singles, bytemuck::cast_slice_mut(halves));
        } else {
            kernel::round_to_bf16(singles, bytemuck::cast_slice_mut(halves));
        }
        halves.iter_mut().for_each(|bits| *bits = bits.to_le());
        bytemuck::cast_slice(halves)
    }
}
