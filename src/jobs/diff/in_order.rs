//! Compares two tensors of one length in row-major order.

use super::chunks::{Chunks, Floats, fits_f64, open};
use super::distance::{Distance, Meter, Tolerance};
use crate::jobs::values::Reader;
use crate::{Result, Selection, Stream};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    End,
    /// The first chunk in which values do not agree.
    Difference,
}

/// Returns the distance, and how many elements it covers.
pub(super) fn compare(
    [a, b]: [&Selection<'_>; 2],
    tolerance: Tolerance,
    until: Until,
) -> Result<(Distance, u64)> {
    let streams = [open(a)?, open(b)?];
    if a.dtype() == b.dtype() && same_bytes(&streams)? {
        return Ok((Distance::ZERO, a.len()));
    }
    let mut meter = Meter::new(tolerance);
    let count = measure(&streams, [(0, a.len())].into_iter(), &mut meter, until)?;
    Ok((meter.finish(), count))
}

/// `runs` says where in the whole of `b` the elements lie. Returns how many were read.
pub(super) fn measure(
    streams: &[Stream<'_>; 2],
    runs: impl Iterator<Item = (u64, u64)>,
    meter: &mut Meter,
    until: Until,
) -> Result<u64> {
    match streams.iter().all(|stream| fits_f64(stream.selection().dtype())) {
        true => measure_as::<Floats<'_>>(streams, runs, meter, until),
        false => measure_as::<Reader<'_>>(streams, runs, meter, until),
    }
}

fn measure_as<'a, C: Chunks<'a>>(
    [a, b]: &'a [Stream<'_>; 2],
    runs: impl Iterator<Item = (u64, u64)>,
    meter: &mut Meter,
    until: Until,
) -> Result<u64> {
    let (mut a, b) = (C::open(a)?, C::open(b)?);
    let count = b.for_each(runs, |b, position| {
        C::measure(meter, a.read(b.len() as u64)?, b, position);
        Ok(until == Until::End || !meter.differs())
    })?;
    // An empty tensor has a checksum too.
    a.read(0).map(|_| count)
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
