//! The elements of a tensor of any dtype, each held exactly, as `show` needs them.

mod grid;
mod scan;

use std::collections::BTreeMap;
use std::ops::Range;

use num_complex::{Complex32, Complex64};

pub(crate) use self::grid::unravel;
pub use self::grid::{Axis, Grid};
pub use self::scan::scan;
pub(crate) use self::scan::{first_nan, first_nan_of, scan_stored};
use crate::{Cursor, DType, Element, Limit, Result, Selection, Stream, Strings};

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

/// A real value, held exactly.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Number {
    /// An integer or a bool.
    Integer(i128),
    /// A floating-point number.
    Float(f64),
}

/// Reads `count` values in one pass. `position` says where each lies, in row-major order.
///
/// # Errors
///
/// If they cannot be read, or holding them and their text would pass [`Limit::Expansion`].
pub fn pick<'a>(
    stream: &'a Stream<'_>,
    count: u64,
    position: impl Fn(u64) -> u64,
) -> Result<Vec<Value<'a>>> {
    const BYTES_PER_VALUE: u64 = 200;
    let (limits, bytes) =
        (stream.selection().entry().catalog.limits(), count.saturating_mul(BYTES_PER_VALUE));
    limits.check(Limit::Expansion, bytes, "showing so many values")?;
    let mut found = BTreeMap::from_iter((0..count).map(|nth| (position(nth), None)));
    let (mut reader, mut next) = (Reader::new(stream)?, 0);
    for (&at, value) in &mut found {
        *value = reader.nth(at - next)?;
        next = at + 1;
    }
    Ok((0..count).filter_map(|nth| found[&position(nth)]).collect())
}

/// Reads values forwards, a chunk at a time.
pub(crate) struct Reader<'a> {
    source: Values<'a>,
    dtype: DType,
    chunk: Vec<Value<'a>>,
    floats: Vec<f64>,
}

enum Values<'a> {
    Numbers(Cursor<'a>),
    Strings(Strings<'a>),
}

impl<'a> Reader<'a> {
    const CHUNK: usize = 256;

    pub(crate) fn new(stream: &'a Stream<'_>) -> Result<Self> {
        let dtype = stream.selection().dtype();
        let source = match dtype.size() {
            Some(_) => Values::Numbers(stream.cursor()?),
            None => Values::Strings(stream.strings()?),
        };
        Ok(Self { source, dtype, chunk: Vec::new(), floats: Vec::new() })
    }

    /// Passes over `count` values.
    fn skip(&mut self, count: u64) -> Result<()> {
        match &mut self.source {
            Values::Numbers(cursor) => cursor.skip(count)?,
            Values::Strings(_) if count == 0 => {}
            Values::Strings(all) => _ = all.nth((count - 1).try_into().unwrap_or(usize::MAX)),
        }
        Ok(())
    }

    /// The next values: `wanted` of them or a whole chunk, unless the tensor ends first.
    pub(crate) fn read(&mut self, wanted: u64) -> Result<&[Value<'a>]> {
        let (count, chunk) = (wanted.min(Self::CHUNK as u64) as usize, &mut self.chunk);
        chunk.clear();
        let cursor = match &mut self.source {
            Values::Numbers(cursor) => cursor,
            Values::Strings(strings) => {
                chunk.extend(strings.take(count).map(Value::Bytes));
                return Ok(chunk);
            }
        };
        let widen = |z: Complex32| Value::Complex(Complex64::new(z.re.into(), z.im.into()));
        let (signed, unsigned, convert) =
            (Cursor::read::<i64>, Cursor::read::<u64>, Cursor::convert);
        match self.dtype {
            DType::I64 => append(cursor, signed, count, chunk, |it| Value::Integer(it.into())),
            DType::U64 => append(cursor, unsigned, count, chunk, |it| Value::Integer(it.into())),
            DType::C64 => append(cursor, Cursor::read, count, chunk, widen),
            DType::C128 => append(cursor, Cursor::read, count, chunk, Value::Complex),
            // Every other type fits in an `f64`.
            dtype if dtype.is_float() => append(cursor, convert, count, chunk, Value::Float),
            _ => append(cursor, convert, count, chunk, |it| Value::Integer((it as i64).into())),
        }?;
        Ok(chunk)
    }

    /// As [`read`](Self::read), for real numbers. Two such chunks fit a first-level cache.
    pub(crate) fn read_floats(&mut self, wanted: u64) -> Result<&[f64]> {
        let Values::Numbers(cursor) = &mut self.source else { unreachable!("it is of numbers") };
        self.floats.resize(wanted.min(cursor.remaining()).min(1024) as usize, 0.0);
        let count = cursor.convert(&mut self.floats)?;
        Ok(&self.floats[..count])
    }

    /// The value after the next `count`.
    fn nth(&mut self, count: u64) -> Result<Option<Value<'a>>> {
        self.skip(count)?;
        Ok(self.read(1)?.first().copied())
    }
}

fn append<'a, T: Element>(
    cursor: &mut Cursor<'a>,
    read: impl Fn(&mut Cursor<'a>, &mut [T]) -> Result<usize>,
    count: usize,
    chunk: &mut Vec<Value<'a>>,
    value: impl Fn(T) -> Value<'a>,
) -> Result<()> {
    let mut buffer = [T::default(); Reader::CHUNK];
    let count = read(cursor, &mut buffer[..count])?;
    chunk.extend(buffer[..count].iter().copied().map(value));
    Ok(())
}
