//! The elements of a tensor of any dtype, each held exactly.

mod grid;
mod scan;

use std::ops::Range;

use num_complex::{Complex32, Complex64};

pub use self::grid::{Axis, Grid};
pub use self::scan::scan;
pub(crate) use self::scan::{first_nan, first_nan_of};
use crate::{Cursor, DType, Element, Result, Selection, Stream, Strings};

/// Reading one slice of a variable looks at all of them, so only so many are read one by one.
pub(crate) const MOST_PARTS: usize = 1024;

/// The boxes of elements that can be read, each as a range for each axis. That is the whole,
/// unless the slices of a partitioned variable [leave gaps](crate::Layout::coverage). A slice that
/// is zeros and takes no bytes is left out.
pub fn stored_parts(item: &Selection<'_>) -> Result<Vec<Vec<Range<u64>>>> {
    if item.layout()?.coverage().is_none() {
        return Ok(vec![item.shape().iter().map(|&len| 0..len).collect()]);
    }
    let mut parts: Vec<Vec<_>> =
        item.entry().ranges()?.iter().map(|range| range.elements().collect()).collect();
    parts.dedup();
    Ok(parts)
}

/// One element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// An integer or a bool.
    Integer(i128),
    /// A floating-point number of any width.
    Float(f64),
    /// A complex number of either width.
    Complex(Complex64),
    /// A string, or the message of a variant or a resource.
    Bytes(&'a [u8]),
}

macro_rules! values_from {
    ($($($type:ty),+ => $convert:expr;)*) => {$($(
        impl From<$type> for Value<'_> {
            fn from(element: $type) -> Self {
                $convert(element.into())
            }
        }
    )+)*};
}

values_from! {
    bool, i8, i16, i32, i64, u8, u16, u32, u64 => Value::Integer;
    half::f16, half::bf16, f32, f64 => Value::Float;
    Complex32 => |z: Complex32| Value::Complex(Complex64::new(z.re.into(), z.im.into()));
    Complex64 => Value::Complex;
}

/// Reads values forwards, a chunk at a time.
#[derive(Debug)]
pub struct Reader<'a> {
    source: Values<'a>,
    dtype: DType,
    chunk: Vec<Value<'a>>,
}

#[derive(Debug)]
enum Values<'a> {
    Numbers(Cursor<'a>),
    Strings(Strings<'a>),
}

impl<'a> Reader<'a> {
    fn of_numbers(cursor: Cursor<'a>, dtype: DType) -> Self {
        Self { source: Values::Numbers(cursor), dtype, chunk: Vec::new() }
    }

    const CHUNK: usize = 256;

    /// Reads a stream whose elements are `dtype`.
    pub fn new(stream: &'a Stream<'_>, dtype: DType) -> Result<Self> {
        let source = match dtype.size() {
            Some(_) => Values::Numbers(stream.cursor()?),
            None => Values::Strings(stream.strings()?),
        };
        Ok(Self { source, dtype, chunk: Vec::new() })
    }

    /// Passes over `count` values.
    pub fn skip(&mut self, count: u64) -> Result<()> {
        match &mut self.source {
            Values::Numbers(cursor) => cursor.skip(count)?,
            Values::Strings(_) if count == 0 => {}
            Values::Strings(strings) => {
                _ = strings.nth((count - 1).try_into().unwrap_or(usize::MAX))
            }
        }
        Ok(())
    }

    /// The next values: `wanted` of them or a whole chunk, unless the tensor ends first.
    pub fn read(&mut self, wanted: u64) -> Result<&[Value<'a>]> {
        let (count, chunk) = (wanted.min(Self::CHUNK as u64) as usize, &mut self.chunk);
        chunk.clear();
        match (&mut self.source, self.dtype) {
            (Values::Strings(strings), _) => chunk.extend(strings.take(count).map(Value::Bytes)),
            (Values::Numbers(cursor), DType::I64) => append::<i64>(cursor, count, chunk)?,
            (Values::Numbers(cursor), DType::U64) => append::<u64>(cursor, count, chunk)?,
            (Values::Numbers(cursor), DType::C64) => append::<Complex32>(cursor, count, chunk)?,
            (Values::Numbers(cursor), DType::C128) => append::<Complex64>(cursor, count, chunk)?,
            // Every other type fits in an `f64`.
            (Values::Numbers(cursor), dtype) => {
                let mut buffer = [0.0; Self::CHUNK];
                let count = cursor.convert::<f64>(&mut buffer[..count])?;
                let reals = buffer[..count].iter();
                match dtype.is_float() {
                    true => chunk.extend(reals.map(|&real| Value::Float(real))),
                    false => chunk.extend(reals.map(|&real| Value::from(real as i64))),
                }
            }
        }
        Ok(chunk)
    }

    /// Calls `visit` with the values at `positions`, which ascend. Then it passes over the rest,
    /// since the error of a checksum comes with the last value.
    pub fn pick(
        mut self,
        positions: impl IntoIterator<Item = u64>,
        mut visit: impl FnMut(Value<'a>),
    ) -> Result<()> {
        let mut next = 0;
        for position in positions {
            self.skip(position - next)?;
            self.read(1)?.iter().copied().for_each(&mut visit);
            next = position + 1;
        }
        match &mut self.source {
            Values::Numbers(cursor) => cursor.skip(cursor.remaining()),
            Values::Strings(_) => Ok(()),
        }
    }
}

fn append<'a, T>(cursor: &mut Cursor<'_>, count: usize, chunk: &mut Vec<Value<'a>>) -> Result<()>
where
    T: Element + Into<Value<'a>>,
{
    let mut buffer = [T::default(); Reader::CHUNK];
    let count = cursor.read(&mut buffer[..count])?;
    chunk.extend(buffer[..count].iter().map(|&element| element.into()));
    Ok(())
}
