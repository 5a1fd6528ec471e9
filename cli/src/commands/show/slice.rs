//! NumPy's basic indexing: `0:2,...,-1`.

use std::str::FromStr;

use tensorwire::jobs::values::{Axis, Grid};

use crate::error::{Result, bail};

#[derive(Clone, Debug, Default)]
pub struct Slice(Vec<Item>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Item {
    Index(i64),
    Range { start: Option<i64>, stop: Option<i64>, step: i64 },
    Ellipsis,
}

const WHOLE: Item = Item::Range { start: None, stop: None, step: 1 };

impl FromStr for Slice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
        let items: Vec<_> = text.split_terminator(',').map(parse_item).collect::<Result<_, _>>()?;
        match items.iter().filter(|&&item| item == Item::Ellipsis).count() {
            0 | 1 => Ok(Self(items)),
            _ => Err("only one ... is allowed".into()),
        }
    }
}

fn parse_item(text: &str) -> Result<Item, String> {
    let integer = |text: &str| text.parse().map_err(|_| format!("{text:?} is not an integer"));
    let optional = |text: &str| (!text.is_empty()).then(|| integer(text)).transpose();
    let range = |start, stop, step| match optional(step)?.unwrap_or(1) {
        0 => Err("a step cannot be 0".into()),
        step => Ok(Item::Range { start: optional(start)?, stop: optional(stop)?, step }),
    };
    match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        ["..."] => Ok(Item::Ellipsis),
        [index] => integer(index).map(Item::Index),
        [start, stop] => range(start, stop, ""),
        [start, stop, step] => range(start, stop, step),
        _ => Err(format!("{text:?} is not start:stop:step")),
    }
}

/// A slice, applied to a shape.
pub struct SliceView<'a> {
    pub grid: Grid<'a>,
    /// The axes of the result: which of the tensor's each is, and whether it runs backwards.
    kept: Vec<(usize, bool)>,
}

impl Slice {
    pub fn apply<'a>(&self, shape: &'a [u64]) -> Result<SliceView<'a>> {
        let split = self.0.iter().position(|&item| item == Item::Ellipsis);
        let (before, after) =
            split.map_or((&self.0[..], &[][..]), |at| (&self.0[..at], &self.0[at + 1..]));
        let given = before.len() + after.len();
        let Some(implied) = shape.len().checked_sub(given) else {
            bail!("the slice has too many indices for a tensor of shape {shape:?}");
        };
        let items = before.iter().chain(std::iter::repeat_n(&WHOLE, implied)).chain(after);

        let (mut axes, mut kept) = (Vec::new(), Vec::new());
        for (number, (&item, &len)) in items.zip(shape).enumerate() {
            axes.push(match item {
                Item::Range { start, stop, step } => {
                    kept.push((number, step < 0));
                    range(start, stop, step, len)
                }
                Item::Index(index) => match u64::try_from(from_start(index, len)) {
                    Ok(first) if first < len => Axis { first, step: 1, count: 1 },
                    _ => bail!("index {index} is outside axis {number}, whose size is {len}"),
                },
                Item::Ellipsis => unreachable!("the only ellipsis was taken out"),
            });
        }
        Ok(SliceView { grid: Grid { shape, axes }, kept })
    }
}

fn from_start(index: i64, len: u64) -> i128 {
    i128::from(index) + if index < 0 { i128::from(len) } else { 0 }
}

/// The indices that Python's `start:stop:step` takes, in ascending order.
fn range(start: Option<i64>, stop: Option<i64>, step: i64, len: u64) -> Axis {
    // A backward range includes its upper bound and not its lower, so both move up by one.
    let (low, high, shift) = if step > 0 { (start, stop, 0) } else { (stop, start, 1) };
    let bound = |index| (from_start(index, len) + shift).clamp(0, len.into()) as u64;
    let (low, high) = (low.map_or(0, bound), high.map_or(len, bound));
    let distance = step.unsigned_abs();
    let count = high.saturating_sub(low).div_ceil(distance);
    let first = if step > 0 || count == 0 { low } else { high - 1 - (count - 1) * distance };
    Axis { first, step: distance, count }
}

impl SliceView<'_> {
    pub fn shape(&self) -> Vec<u64> {
        self.kept.iter().map(|&(axis, _)| self.grid.axes[axis].count).collect()
    }

    /// The same slice of a box that starts at its first element, and has this shape.
    pub fn within<'b>(&self, shape: &'b [u64]) -> SliceView<'b> {
        let axes = self.grid.axes.iter().map(|&axis| Axis { first: 0, ..axis }).collect();
        SliceView { grid: Grid { shape, axes }, kept: self.kept.clone() }
    }

    /// Where the result's element at `index` lies in the tensor, in row-major order.
    pub fn position(&self, index: &[u64]) -> u64 {
        let axes = &self.grid.axes;
        let mut coordinates: Vec<u64> = axes.iter().map(|axis| axis.first).collect();
        for (&(axis, backwards), &i) in self.kept.iter().zip(index) {
            let steps = if backwards { axes[axis].count - 1 - i } else { i };
            coordinates[axis] += steps * axes[axis].step;
        }
        coordinates.iter().zip(self.grid.shape).fold(0, |sum, (i, len)| sum * len + i)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_take_what_python_takes() {
        let cases: [(&str, &[u64]); 10] = [
            ("", &[0, 1, 2, 3, 4]),
            ("1:-1", &[1, 2, 3]),
            ("-99:99:2", &[0, 2, 4]),
            ("3:1", &[]),
            ("::-1", &[4, 3, 2, 1, 0]),
            ("3:0:-2", &[3, 1]),
            ("99:-99:-3", &[4, 1]),
            ("-99::-1", &[]),
            (":-1:-1", &[]),
            ("::-9223372036854775808", &[4]),
        ];
        for (text, expected) in cases {
            let sliced = text.parse::<Slice>().unwrap().apply(&[5]).unwrap();
            let taken: Vec<_> = (0..sliced.shape()[0]).map(|i| sliced.position(&[i])).collect();
            assert_eq!(taken, expected, "{text}");
        }
    }

    #[test]
    fn an_index_drops_its_axis_and_an_ellipsis_fills_the_middle() {
        let sliced = "[1, ..., -1]".parse::<Slice>().unwrap().apply(&[2, 3, 4]).unwrap();
        assert_eq!(sliced.shape(), [3]);
        assert_eq!(sliced.position(&[2]), 23);
    }

    #[test]
    fn bad_slices_are_refused() {
        for text in ["a", "::0", "1:2:3:4", "...,...", "1,,2"] {
            assert!(text.parse::<Slice>().is_err(), "{text}");
        }
        for text in ["5", "-6", "0,0"] {
            assert!(text.parse::<Slice>().unwrap().apply(&[5]).is_err(), "{text}");
        }
    }
}
