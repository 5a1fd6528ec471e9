//! The two ways to read values for a comparison: as `f64` where that is exact, else as [`Value`].

use super::distance::Meter;
use crate::jobs::values::{Grid, Reader, Value};
use crate::{Cursor, DType, Result, Selection, Stream};

/// The error of a checksum comes with the last value. No comparison finds agreement before that,
/// and one that stops at a difference follows a pass over all of both tensors.
pub(super) fn open<'m>(item: &Selection<'m>) -> Result<Stream<'m>> {
    Stream::checking_on_the_way(item)
}

/// Opens a box of a tensor: a grid whose steps are 1.
pub(super) fn open_box<'m>(item: &Selection<'m>, grid: &Grid<'_>) -> Result<Stream<'m>> {
    open(&item.slice(grid.axes.iter().map(|axis| axis.span()))?)
}

/// Whether [`Floats`] reads this type exactly.
pub(super) fn fits_f64(dtype: DType) -> bool {
    dtype.is_real() && !matches!(dtype, DType::I64 | DType::U64)
}

/// Reads a stream forwards, in chunks. Two readers of one kind give chunks of one length.
pub(super) trait Chunks<'a>: Sized {
    type Element: Copy;

    fn open(stream: &'a Stream<'_>) -> Result<Self>;
    /// Up to `wanted` elements; none only at the end.
    fn read(&mut self, wanted: u64) -> Result<&[Self::Element]>;
    /// Adds pairs whose positions begin at `start`.
    fn measure(meter: &mut Meter, a: &[Self::Element], b: &[Self::Element], start: u64);

    /// Passes each chunk to `visit` with its position, while that returns true. `runs` says where
    /// in the whole tensor the elements lie. Returns how many were read.
    fn for_each(
        mut self,
        runs: impl Iterator<Item = (u64, u64)>,
        mut visit: impl FnMut(&[Self::Element], u64) -> Result<bool>,
    ) -> Result<u64> {
        let mut count = 0;
        for (mut position, mut left) in runs {
            while let chunk @ [_, ..] = self.read(left)? {
                let len = chunk.len() as u64;
                count += len;
                if !visit(chunk, position)? {
                    return Ok(count);
                }
                (position, left) = (position + len, left - len);
            }
        }
        Ok(count)
    }
}

pub(super) struct Floats<'a> {
    cursor: Cursor<'a>,
    chunk: Vec<f64>,
}

impl<'a> Chunks<'a> for Floats<'a> {
    type Element = f64;

    fn open(stream: &'a Stream<'_>) -> Result<Self> {
        let cursor = stream.cursor()?;
        // Two chunks fit a first-level cache.
        let chunk = vec![0.0; cursor.remaining().min(1024) as usize];
        Ok(Self { cursor, chunk })
    }

    fn read(&mut self, wanted: u64) -> Result<&[f64]> {
        let wanted = wanted.min(self.chunk.len() as u64) as usize;
        let count = self.cursor.convert(&mut self.chunk[..wanted])?;
        Ok(&self.chunk[..count])
    }

    fn measure(meter: &mut Meter, a: &[f64], b: &[f64], start: u64) {
        meter.add_floats(a, b, start);
    }
}

impl<'a> Chunks<'a> for Reader<'a> {
    type Element = Value<'a>;

    fn open(stream: &'a Stream<'_>) -> Result<Self> {
        Self::new(stream)
    }

    fn read(&mut self, wanted: u64) -> Result<&[Value<'a>]> {
        self.read(wanted)
    }

    fn measure(meter: &mut Meter, a: &[Value<'a>], b: &[Value<'a>], start: u64) {
        for ((&a, &b), position) in a.iter().zip(b).zip(start..) {
            meter.add(a, b, position);
        }
    }
}
