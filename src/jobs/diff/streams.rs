//! Reads two tensors side by side, and measures how far apart they are.

use super::distance::{Distance, Meter, Tolerance};
use super::transposed::Positions;
use crate::jobs::values::{Grid, Reader, Value};
use crate::{DType, Result, Selection, Stream};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    End,
    /// The first chunk in which values do not agree.
    Difference,
}

/// The error of a checksum comes with the last value. No comparison finds agreement before that,
/// and one that stops at a difference follows a pass over all of both tensors.
pub(super) fn open<'m>(item: &Selection<'m>) -> Result<Stream<'m>> {
    Stream::checking_on_the_way(item)
}

/// Opens a box of a tensor: a grid whose steps are 1.
pub(super) fn open_box<'m>(item: &Selection<'m>, grid: &Grid<'_>) -> Result<Stream<'m>> {
    open(&item.slice(grid.axes.iter().map(|axis| axis.span()))?)
}

/// Whether [`Reader::read_floats`] reads this type exactly. It is quicker than [`Reader::read`].
pub(super) fn fits_f64(dtype: DType) -> bool {
    dtype.is_real() && !matches!(dtype, DType::I64 | DType::U64)
}

/// Compares two tensors of one length in row-major order. Also returns how many elements it read.
pub(super) fn in_order(
    [a, b]: [&Selection<'_>; 2],
    tolerance: Tolerance,
    until: Until,
) -> Result<(Distance, u64)> {
    let streams = [open(a)?, open(b)?];
    if a.dtype() == b.dtype() && same_bytes(&streams)? {
        return Ok((Distance::ZERO, a.len()));
    }
    let mut meter = Meter::new(tolerance);
    let count = measure(&streams, None, &Grid::all(&[a.len()]), &mut meter, until)?;
    Ok((meter.finish(), count))
}

/// `in_b` says where in the whole of `b` its elements lie. With `positions`, all of `a` is held
/// and taken in that order. Returns how many elements were read.
pub(super) fn measure(
    [a, b]: &[Stream<'_>; 2],
    positions: Option<Positions>,
    in_b: &Grid<'_>,
    meter: &mut Meter,
    until: Until,
) -> Result<u64> {
    let readers = [Reader::new(a)?, Reader::new(b)?];
    let goes_on = |meter: &Meter| until == Until::End || !meter.differs();
    if [a, b].iter().all(|stream| fits_f64(stream.selection().dtype())) {
        zip_chunks(readers, Reader::read_floats, positions, in_b, |a, b, start| {
            meter.add_floats(a, b, start);
            goes_on(meter)
        })
    } else {
        zip_chunks(readers, Reader::read, positions, in_b, |a: &[Value<'_>], b, start| {
            a.iter().zip(b).zip(start..).for_each(|((&a, &b), at)| meter.add(a, b, at));
            goes_on(meter)
        })
    }
}

/// Passes each pair of chunks to `visit` with their position, while that returns true.
fn zip_chunks<'a, T: Copy>(
    [mut a, mut b]: [Reader<'a>; 2],
    read: impl for<'r> Fn(&'r mut Reader<'a>, u64) -> Result<&'r [T]>,
    mut positions: Option<Positions>,
    in_b: &Grid<'_>,
    mut visit: impl FnMut(&[T], &[T], u64) -> bool,
) -> Result<u64> {
    let (mut block, mut gathered, mut count) = (Vec::new(), Vec::new(), 0);
    if positions.is_some() {
        block.reserve_exact(in_b.count() as usize);
        while let chunk @ [_, ..] = read(&mut a, u64::MAX)? {
            block.extend_from_slice(chunk);
        }
    }
    for (mut position, mut left) in in_b.runs() {
        while let chunk @ [_, ..] = read(&mut b, left)? {
            let len = chunk.len() as u64;
            let own = match &mut positions {
                None => read(&mut a, len)?,
                Some(positions) => {
                    gathered.clear();
                    gathered.extend(chunk.iter().map(|_| block[positions.next()]));
                    &gathered
                }
            };
            count += len;
            if !visit(own, chunk, position) {
                return Ok(count);
            }
            (position, left) = (position + len, left - len);
        }
    }
    // An empty tensor has a checksum too.
    read(&mut a, 0)?;
    read(&mut b, 0).map(|_| count)
}

/// The usual case, at the speed of memory.
fn same_bytes([a, b]: &[Stream<'_>; 2]) -> Result<bool> {
    let (mut a, mut b) = (a.cursor()?, b.cursor()?);
    let mut left: &[u8] = &[];
    while let Some(mut right) = b.next_bytes()? {
        while !right.is_empty() {
            if left.is_empty() {
                let Some(next) = a.next_bytes()? else { return Ok(false) };
                left = next;
            }
            let len = left.len().min(right.len());
            if left[..len] != right[..len] {
                return Ok(false);
            }
            (left, right) = (&left[len..], &right[len..]);
        }
    }
    Ok(left.is_empty() && a.next_bytes()?.is_none())
}
