//! Finds whether one tensor holds the values of another, reshaped or with its axes permuted.

use tensorwire::half::{bf16, f16};
use tensorwire::{DType, Element, Tensor};
use tensorwire_tools::values::{Reader, Value};

use super::compare::{Distance, Tolerance, compare};
use crate::error::{Error, Result};

/// Enough for any order of five axes of one size.
const MOST_PERMUTATIONS: usize = 120;
/// Wrong permutations mostly fail at once. All together may cost this many whole comparisons.
const MOST_PASSES: u64 = 16;

#[derive(Clone, Copy)]
pub struct Search {
    pub tolerance: Tolerance,
    /// The bytes that a tensor may take if it has to be decoded for random access.
    pub expansion: u64,
}

pub struct Rearranged {
    /// `b` is `a.transpose(axes)`, but for axes of size 1. `None` if the order is unchanged.
    pub axes: Option<Vec<usize>>,
    pub distance: Distance,
}

impl Search {
    pub fn find(self, a: &Tensor<'_>, b: &Tensor<'_>) -> Result<Option<Rearranged>> {
        if a.len() != b.len() {
            return Ok(None);
        }
        let distance = compare(a, b, self.tolerance, |so_far| so_far.differing > 0)?;
        if distance.differing == 0 {
            return Ok(Some(Rearranged { axes: None, distance }));
        }

        let mut orders = permutations(a.shape(), b.shape());
        orders.retain(|order| !order.is_sorted());
        if orders.is_empty() {
            return Ok(None);
        }
        let element = self.random_access(a)?;
        let mut budget = a.len().saturating_mul(MOST_PASSES).max(1 << 10);
        for order in orders {
            let mut positions = Positions::new(a.shape(), &order);
            if let Some(distance) = self.confirm(|| element(positions.next()), b, &mut budget)? {
                let axes = Some(with_unit_axes(&order, a.shape(), b.shape()));
                return Ok(Some(Rearranged { axes, distance }));
            }
        }
        Ok(None)
    }

    fn confirm<'a>(
        self,
        mut next: impl FnMut() -> Value<'a>,
        b: &Tensor<'_>,
        budget: &mut u64,
    ) -> Result<Option<Distance>> {
        let (mut reader, mut distance) = (Reader::of_tensor(b)?, Distance::default());
        while let values @ [_, ..] = reader.read(u64::MAX)? {
            for &value in values {
                distance.add(next(), value, self.tolerance);
                if distance.differing > 0 || *budget == 0 {
                    return Ok(None);
                }
                *budget -= 1;
            }
        }
        Ok(Some(distance))
    }

    /// The types of large weights are read in place if they can be. Others are decoded whole.
    fn random_access<'a>(self, tensor: &Tensor<'a>) -> Result<Lookup<'a>> {
        fn typed<'a, T: Element + Into<Value<'a>> + 'a>(tensor: &Tensor<'a>) -> Result<Lookup<'a>> {
            if let Ok(view) = tensor.view::<T>() {
                return Ok(Box::new(move |at| view.get(at).unwrap_or_default().into()));
            }
            let values = tensor.values::<T>()?;
            Ok(Box::new(move |at| values[at].into()))
        }

        match tensor.dtype().unquantized() {
            DType::F16 => typed::<f16>(tensor),
            DType::BF16 => typed::<bf16>(tensor),
            DType::F32 => typed::<f32>(tensor),
            DType::F64 => typed::<f64>(tensor),
            DType::I8 => typed::<i8>(tensor),
            DType::U8 => typed::<u8>(tensor),
            _ if tensor.len() > self.expansion / size_of::<Value<'_>>() as u64 => {
                Err(Error::expansion("transposing it", self.expansion))
            }
            _ => {
                let mut values = Vec::with_capacity(tensor.len() as usize);
                let mut reader = Reader::of_tensor(tensor)?;
                while let chunk @ [_, ..] = reader.read(u64::MAX)? {
                    values.extend_from_slice(chunk);
                }
                Ok(Box::new(move |at| values[at]))
            }
        }
    }
}

type Lookup<'a> = Box<dyn Fn(usize) -> Value<'a> + 'a>;

/// The first ways to order the axes of `from` so that their sizes are those of `to`. Axes of
/// size 1 move no element, so they are left out.
fn permutations(from: &[u64], to: &[u64]) -> Vec<Vec<usize>> {
    let sizes = |shape: &[u64]| Vec::from_iter(shape.iter().copied().filter(|&len| len != 1));
    let (mut have, mut wanted) = (sizes(from), sizes(to));
    let mut orders = vec![Vec::new()];
    for &len in &wanted {
        let extended = orders.iter().flat_map(|order: &Vec<usize>| {
            let free =
                (0..from.len()).filter(move |axis| from[*axis] == len && !order.contains(axis));
            free.map(move |axis| [order, &[axis][..]].concat())
        });
        orders = extended.take(MOST_PERMUTATIONS).collect();
    }
    have.sort_unstable();
    wanted.sort_unstable();
    if have == wanted { orders } else { Vec::new() }
}

/// `order` with the axes of size 1 put back, where `to` has them as far as possible.
fn with_unit_axes(order: &[usize], from: &[u64], to: &[u64]) -> Vec<usize> {
    let mut order = order.iter().copied();
    let mut units = (0..from.len()).filter(|&axis| from[axis] == 1);
    let next = |&len: &u64| if len == 1 { units.next() } else { order.next() };
    let mut axes: Vec<_> = to.iter().filter_map(next).collect();
    axes.extend(units);
    axes
}

/// Walks a tensor as its transpose would be walked, and gives positions in the original.
struct Positions {
    /// The index, size and stride of each axis, innermost first.
    axes: Vec<(u64, u64, u64)>,
    position: u64,
}

impl Positions {
    fn new(shape: &[u64], order: &[usize]) -> Self {
        let axis = |&axis: &usize| (0, shape[axis], shape[axis + 1..].iter().product());
        Self { axes: order.iter().rev().map(axis).collect(), position: 0 }
    }

    fn next(&mut self) -> usize {
        let current = self.position;
        for (index, len, stride) in &mut self.axes {
            if *index + 1 < *len {
                *index += 1;
                self.position += *stride;
                break;
            }
            self.position -= std::mem::take(index) * *stride;
        }
        current as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permutations_fit_the_shape_and_are_bounded() {
        assert_eq!(permutations(&[3, 3, 1, 8], &[8, 1, 3, 3]), [[3, 0, 1], [3, 1, 0]]);
        assert_eq!(with_unit_axes(&[3, 0, 1], &[3, 3, 1, 8], &[8, 1, 3, 3]), [3, 2, 0, 1]);
        assert!(permutations(&[2, 6], &[3, 4]).is_empty());
        assert_eq!(permutations(&[2; 40], &[2; 40]).len(), MOST_PERMUTATIONS);
    }

    #[test]
    fn positions_follow_the_transpose() {
        let mut positions = Positions::new(&[2, 3], &[1, 0]);
        assert_eq!([(); 6].map(|()| positions.next()), [0, 3, 1, 4, 2, 5]);
    }
}
