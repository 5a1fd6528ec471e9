//! Compares two tensors of one length in row-major order.

use super::chunks::{Chunks, Floats, Opened, fits_f64};
use super::distance::{Distance, Meter, Tolerance};
use crate::jobs::values::Reader;
use crate::{Result, Stream};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    End,
    /// The first chunk in which values do not agree.
    Difference,
}

/// Returns the distance, and how many elements it covers.
pub(super) fn compare(
    a: &Opened<'_>,
    b: &Opened<'_>,
    tolerance: Tolerance,
    until: Until,
) -> Result<(Distance, u64)> {
    if a.dtype() == b.dtype() && same_bytes(&a.stream, &b.stream)? {
        return Ok((Distance::ZERO, a.item.len()));
    }
    let mut meter = Meter::new(tolerance);
    let count = measure(a, b, [(0, a.item.len())].into_iter(), &mut meter, until)?;
    Ok((meter.finish(), count))
}

/// `runs` says where in the whole of `b` the elements lie. Returns how many were read.
pub(super) fn measure(
    a: &Opened<'_>,
    b: &Opened<'_>,
    runs: impl Iterator<Item = (u64, u64)>,
    meter: &mut Meter,
    until: Until,
) -> Result<u64> {
    if fits_f64(a.dtype()) && fits_f64(b.dtype()) {
        measure_as::<Floats<'_>>([a.chunks()?, b.chunks()?], runs, meter, until)
    } else {
        measure_as::<Reader<'_>>([a.chunks()?, b.chunks()?], runs, meter, until)
    }
}

fn measure_as<'a, C: Chunks<'a>>(
    [mut a, b]: [C; 2],
    runs: impl Iterator<Item = (u64, u64)>,
    meter: &mut Meter,
    until: Until,
) -> Result<u64> {
    let count = b.for_each(runs, |b, position| {
        C::measure(meter, a.read(b.len() as u64)?, b, position);
        Ok(until == Until::End || !meter.differs())
    })?;
    // An empty tensor has a checksum too.
    a.read(0).map(|_| count)
}

/// The usual case, at the speed of memory.
fn same_bytes(a: &Stream<'_>, b: &Stream<'_>) -> Result<bool> {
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
