//! Visits selected values in time that follows the stored bytes, however large the shape.

use super::{Grid, Reader, Value, Values, unravel};
use crate::{Cursor, Result, Selection, Storage, Stream, Tensor};

/// Reading one slice of a variable looks at all of them, so only so many are read one by one.
const MOST_PARTS: usize = 1024;

/// Calls `visit` with values, in no set order, and with how many selected elements each stands for.
pub fn scan(
    stream: &Stream<'_>,
    grid: &Grid<'_>,
    mut visit: impl FnMut(Value<'_>, u64),
) -> Result<()> {
    let visit = |value: Value<'_>, count| {
        visit(value, count);
        false
    };
    find(stream, grid, visit).map(drop)
}

/// As [`scan`], up to the first value that `is_wanted`, whose position it returns.
fn find(
    stream: &Stream<'_>,
    grid: &Grid<'_>,
    mut is_wanted: impl FnMut(Value<'_>, u64) -> bool,
) -> Result<Option<u64>> {
    let (mut reader, layout) = (Reader::new(stream)?, stream.selection().layout()?);
    let Some((indices, shape)) = stream.sparse_indices()? else {
        // Each stored value of a fill takes a byte or more, and the last one repeats to the end.
        let repeats_from = (layout.storage() == Storage::Fill).then(|| layout.stored_bytes());
        return find_in_dense(reader, repeats_from.unwrap_or(u64::MAX), grid, is_wanted);
    };
    // The indices say where to look; the dense tensor says what is there, since one may repeat.
    let mut stored = stored_positions(indices, &shape, grid.shape)?;
    let first_gap = stored.iter().zip(0..).take_while(|&(&at, nth)| at == nth).count() as u64;
    stored.retain(|&position| position < stream.selection().len() && grid.contains(position));
    let (zeros, mut next) = (grid.count() - stored.len() as u64, 0);
    for position in stored {
        if reader.nth(position - next)?.is_some_and(|value| is_wanted(value, 1)) {
            return Ok(Some(position));
        }
        next = position + 1;
    }
    let zero = (zeros > 0).then(|| Reader::new(stream)?.nth(first_gap)).transpose()?.flatten();
    Ok(zero.filter(|&zero| is_wanted(zero, zeros)).map(|_| first_gap))
}

fn find_in_dense(
    mut reader: Reader<'_>,
    repeats_from: u64,
    grid: &Grid<'_>,
    mut is_wanted: impl FnMut(Value<'_>, u64) -> bool,
) -> Result<Option<u64>> {
    let (mut position, mut unvisited) = (0, grid.count());
    for (start, len) in grid.runs() {
        reader.skip(start - position)?;
        position = start;
        while let values @ [first, ..] = reader.read(start + len - position)? {
            if position >= repeats_from {
                return Ok(is_wanted(*first, unvisited).then_some(position));
            }
            if let Some(nth) = values.iter().position(|&value| is_wanted(value, 1)) {
                return Ok(Some(position + nth as u64));
            }
            position += values.len() as u64;
            unvisited -= values.len() as u64;
        }
    }
    Ok(None)
}

/// Goes through each [stored part](super::stored_parts) of a tensor whose checksums have passed,
/// up to its first value that `is_wanted`. Returns the indices of those, or `None` if the parts
/// are too many.
pub(crate) fn scan_stored(
    item: &Selection<'_>,
    mut is_wanted: impl FnMut(Value<'_>, u64) -> bool,
) -> Result<Option<Vec<Vec<u64>>>> {
    let (parts, mut found) = (super::stored_parts(item)?, Vec::new());
    if parts.len() > MOST_PARTS {
        return Ok(None);
    }
    for ranges in parts {
        let part = item.slice(ranges.iter().cloned())?;
        let stream = Stream::checking_on_the_way(&part)?;
        if let Some(position) = find(&stream, &Grid::all(part.shape()), &mut is_wanted)? {
            let index = unravel(position, part.shape());
            found.push(index.iter().zip(ranges).map(|(at, range)| range.start + at).collect());
        }
    }
    Ok(Some(found))
}

/// The index on each axis of the first NaN, unless a limit stops the search.
pub(crate) fn first_nan(item: &Selection<'_>) -> Option<Vec<u64>> {
    scan_stored(item, is_nan).ok()??.into_iter().min()
}

/// As [`first_nan`], for a dense tensor of numbers that has one.
pub(crate) fn first_nan_of(tensor: &Tensor<'_>) -> Option<Vec<u64>> {
    let source = Values::Numbers(tensor.cursor().ok()?);
    let reader = Reader { source, dtype: tensor.dtype(), chunk: Vec::new(), floats: Vec::new() };
    let position = find_in_dense(reader, u64::MAX, &Grid::all(tensor.shape()), is_nan).ok()??;
    Some(unravel(position, tensor.shape()))
}

fn is_nan(value: Value<'_>, _count: u64) -> bool {
    matches!(value, Value::Float(x) if x.is_nan())
        || matches!(value, Value::Complex(z) if z.is_nan())
}

/// The positions that a sparse tensor's indices name, ascending and each once.
fn stored_positions(mut indices: Cursor<'_>, shape: &[u64], dense: &[u64]) -> Result<Vec<u64>> {
    // An index is either a position, or one coordinate for each axis.
    let radices = if shape.len() == 1 { &[0] } else { dense };
    let (mut index, mut stored) = (vec![0_i64; radices.len()], Vec::new());
    // Reading no elements only checks the dtype. An `f64` holds every narrower integer.
    let (is_i64, mut narrow) = (indices.read::<i64>(&mut []).is_ok(), vec![0.0_f64; radices.len()]);
    for _ in 0..shape[0] {
        if is_i64 {
            indices.read(&mut index)?;
        } else {
            indices.convert(&mut narrow)?;
            index.iter_mut().zip(&narrow).for_each(|(slot, &at)| *slot = at as i64);
        }
        let join = |sum: u64, (&at, &len)| sum.wrapping_mul(len).wrapping_add(at as u64);
        stored.push(index.iter().zip(radices).fold(0, join));
    }
    stored.sort_unstable();
    stored.dedup();
    Ok(stored)
}
