//! Compares two tensors of one length in row-major order.

use tensorwire::{DType, Result, Stream};

use super::chunks::{Chunks, Floats, fits_f64};
use super::distance::{Distance, Meter, Tolerance};
use crate::Item;
use crate::values::Reader;

/// A tensor that is ready to be read, as often as needed.
pub(super) struct Opened<'m> {
    pub item: Item<'m>,
    pub stream: Stream<'m>,
}

impl<'m> Opened<'m> {
    pub fn new(item: Item<'m>) -> Result<Self> {
        Ok(Self { item, stream: item.stream()? })
    }

    pub fn dtype(&self) -> DType {
        self.item.dtype()
    }

    pub fn chunks<'a, C: Chunks<'a>>(&'a self) -> Result<C> {
        C::open(&self.stream, self.dtype())
    }
}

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
        return Ok((Distance::ZERO, a.item.elements()));
    }
    let meter = Meter::new(tolerance);
    if fits_f64(a.dtype()) && fits_f64(b.dtype()) {
        measure::<Floats<'_>>(a.chunks()?, b.chunks()?, meter, until)
    } else {
        measure::<Reader<'_>>(a.chunks()?, b.chunks()?, meter, until)
    }
}

fn measure<'a, C: Chunks<'a>>(
    mut a: C,
    mut b: C,
    mut meter: Meter,
    until: Until,
) -> Result<(Distance, u64)> {
    let mut position = 0;
    while !(until == Until::Difference && meter.differs())
        && let (a @ [_, ..], b) = (a.read(u64::MAX)?, b.read(u64::MAX)?)
    {
        C::measure(&mut meter, a, b, position);
        position += a.len() as u64;
    }
    Ok((meter.finish(), position))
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
