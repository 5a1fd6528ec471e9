//! The two ways to read values for a comparison: as `f64` where that is exact, else as [`Value`].

use tensorwire::{Cursor, DType, Result, Stream};

use super::distance::Meter;
use crate::values::{Reader, Value};

/// Whether [`Floats`] reads this type exactly.
pub(super) fn fits_f64(dtype: DType) -> bool {
    dtype.is_real() && !matches!(dtype, DType::I64 | DType::U64)
}

/// Reads a stream forwards, in chunks. Two readers of one kind give chunks of one length.
pub(super) trait Chunks<'a>: Sized {
    type Element: Copy;

    fn open(stream: &'a Stream<'_>, dtype: DType) -> Result<Self>;
    fn skip(&mut self, count: u64) -> Result<()>;
    /// Up to `wanted` elements; none only at the end.
    fn read(&mut self, wanted: u64) -> Result<&[Self::Element]>;
    /// Adds pairs whose positions begin at `start`.
    fn measure(meter: &mut Meter, a: &[Self::Element], b: &[Self::Element], start: u64);
}

pub(super) struct Floats<'a> {
    cursor: Cursor<'a>,
    chunk: Vec<f64>,
}

impl<'a> Chunks<'a> for Floats<'a> {
    type Element = f64;

    fn open(stream: &'a Stream<'_>, _: DType) -> Result<Self> {
        let cursor = stream.cursor()?;
        // Two chunks fit a first-level cache.
        let chunk = vec![0.0; cursor.remaining().min(1024) as usize];
        Ok(Self { cursor, chunk })
    }

    fn skip(&mut self, count: u64) -> Result<()> {
        self.cursor.skip(count)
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

    fn open(stream: &'a Stream<'_>, dtype: DType) -> Result<Self> {
        Self::new(stream, dtype)
    }

    fn skip(&mut self, count: u64) -> Result<()> {
        self.skip(count)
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
