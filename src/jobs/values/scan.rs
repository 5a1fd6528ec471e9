//! Visits selected values in time that follows the stored bytes, however large the shape.

use super::{Grid, Reader, Value};
use crate::{Cursor, DType, Layout, Result, Selection, Storage, Stream, Tensor};

/// Calls `visit` with values, in no set order, and with how many selected elements each stands for.
pub fn scan<'a>(
    stream: &'a Stream<'_>,
    dtype: DType,
    layout: &Layout<'_>,
    grid: &Grid<'_>,
    mut visit: impl FnMut(Value<'a>, u64),
) -> Result<()> {
    if let Some((indices, shape)) = stream.sparse_indices()? {
        let stored = stored_positions(indices, &shape, grid.shape)?;
        return scan_sparse(stream, dtype, stored, grid, visit);
    }
    // Each stored value of a fill takes a byte or more, and the last one repeats to the end.
    let repeats_from = match layout.storage() {
        Storage::Fill => layout.stored_bytes(),
        _ => u64::MAX,
    };
    let mut reader = Reader::new(stream, dtype)?;
    let (mut position, mut unvisited) = (0, grid.count());
    for (start, len) in grid.runs() {
        reader.skip(start - position)?;
        position = start;
        while position < start + len {
            let values = reader.read(start + len - position)?;
            if position >= repeats_from || values.is_empty() {
                values.first().into_iter().for_each(|&value| visit(value, unvisited));
                return Ok(());
            }
            values.iter().for_each(|&value| visit(value, 1));
            position += values.len() as u64;
            unvisited -= values.len() as u64;
        }
    }
    Ok(())
}

/// The index on each axis of the first NaN. It too reads no more than is stored.
pub(crate) fn first_nan(item: &Selection<'_>) -> Result<Option<Vec<u64>>> {
    let (storage, stored_bytes) = item.layout().map(|it| (it.storage(), it.stored_bytes()))?;
    let most = if storage == Storage::Fill { stored_bytes } else { u64::MAX };
    let (parts, mut firsts) = (super::stored_parts(item)?, Vec::new());
    if parts.len() > super::MOST_PARTS {
        return Ok(None);
    }
    for part in parts {
        let selection = item.slice(part.iter().cloned())?;
        if let Some(position) = first_nan_in(&selection, most)? {
            let index = unravel(position, selection.shape());
            firsts.push(index.iter().zip(&part).map(|(at, range)| range.start + at).collect());
        }
    }
    Ok(firsts.into_iter().min())
}

/// Looks at no more than `most` values of a dense tensor.
fn first_nan_in(part: &Selection<'_>, most: u64) -> Result<Option<u64>> {
    let (stream, shape) = (Stream::checking_on_the_way(part)?, part.shape());
    let runs = match stream.sparse_indices()? {
        Some((indices, dims)) => {
            stored_positions(indices, &dims, shape)?.into_iter().map(|at| (at, 1)).collect()
        }
        None => vec![(0, Grid::all(shape).count().min(most))],
    };
    position_of_nan(Reader::new(&stream, part.dtype())?, runs)
}

/// As [`first_nan`], for a dense tensor of numbers that has one.
pub(crate) fn first_nan_of(tensor: &Tensor<'_>) -> Result<Option<Vec<u64>>> {
    let reader = Reader::of_numbers(tensor.cursor()?, tensor.dtype());
    let position = position_of_nan(reader, vec![(0, tensor.len())])?;
    Ok(position.map(|position| unravel(position, tensor.shape())))
}

/// Looks at runs of values, each given by its start and its length.
fn position_of_nan(mut reader: Reader<'_>, runs: Vec<(u64, u64)>) -> Result<Option<u64>> {
    let is_nan = |value: &Value<'_>| match *value {
        Value::Float(float) => float.is_nan(),
        Value::Complex(complex) => complex.is_nan(),
        Value::Integer(_) | Value::Bytes(_) => false,
    };
    let mut position = 0;
    for (start, len) in runs {
        reader.skip(start - position)?;
        position = start;
        while let values @ [_, ..] = reader.read(start + len - position)? {
            if let Some(nth) = values.iter().position(is_nan) {
                return Ok(Some(position + nth as u64));
            }
            position += values.len() as u64;
        }
    }
    Ok(None)
}

fn unravel(mut position: u64, shape: &[u64]) -> Vec<u64> {
    let mut index = vec![0; shape.len()];
    for (slot, &len) in index.iter_mut().zip(shape).rev() {
        (*slot, position) = (position % len, position / len);
    }
    index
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

/// The indices say where to look; the dense tensor says what is there, since an index may repeat.
fn scan_sparse<'a>(
    stream: &'a Stream<'_>,
    dtype: DType,
    mut stored: Vec<u64>,
    grid: &Grid<'_>,
    mut visit: impl FnMut(Value<'a>, u64),
) -> Result<()> {
    let first_gap = stored.iter().zip(0..).take_while(|&(&at, nth)| at == nth).count() as u64;

    let len = Grid::all(grid.shape).count();
    stored.retain(|&position| position < len && grid.contains(position));
    let zeros = grid.count() - stored.len() as u64;
    Reader::new(stream, dtype)?.pick(stored, |value| visit(value, 1))?;
    Reader::new(stream, dtype)?.pick((zeros > 0).then_some(first_gap), |zero| visit(zero, zeros))
}
