//! The extremes, mean and spread of finite values, in blocks that can be joined.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moments {
    pub count: f64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The sum of squared distances from the mean, which loses less than a plain sum of squares.
    pub squares: f64,
}

impl Moments {
    /// Of some finite values, with the number of zeros among them.
    #[inline(always)]
    pub(super) fn of(values: &[f64]) -> (Self, u64) {
        let count = values.len() as f64;
        let (lesser, greater) =
            (|a, b| if b < a { b } else { a }, |a, b| if b > a { b } else { a });
        let add = |a, b| a + b;
        let min = reduce(values, values[0], |value| value, lesser);
        let max = reduce(values, values[0], |value| value, greater);
        // Scaling first keeps the sum finite; the clamp undoes its rounding for a constant block.
        let share = count.recip();
        let mean = reduce(values, 0.0, |value| value * share, add).clamp(min, max);
        let squares = reduce(values, 0.0, |value| (value - mean) * (value - mean), add);
        let zeros = reduce(values, 0.0, |value| f64::from(u8::from(value == 0.0)), add);
        (Self { count, min, max, mean, squares }, zeros as u64)
    }

    pub(super) fn repeated(self, times: f64) -> Self {
        Self { count: self.count * times, squares: self.squares * times, ..self }
    }

    /// Chan's formula for the moments of a union.
    pub(super) fn join(self, other: Self) -> Self {
        let count = self.count + other.count;
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        let (share, gap) = (other.count / count, other.mean - self.mean);
        let mean = (self.mean * (self.count / count) + other.mean * share).clamp(min, max);
        let squares = self.squares + other.squares + gap * gap * self.count * share;
        Self { count, min, max, mean, squares }
    }
}

/// Folds in a fixed number of lanes, so that it vectorises and rounds alike on every CPU.
#[inline(always)]
fn reduce(
    values: &[f64],
    start: f64,
    map: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut lanes = [start; 16];
    let (rows, rest) = values.as_chunks::<16>();
    for row in rows {
        for (lane, &value) in lanes.iter_mut().zip(row) {
            *lane = join(*lane, map(value));
        }
    }
    let folded = rest.iter().fold(start, |folded, &value| join(folded, map(value)));
    lanes.into_iter().fold(folded, join)
}
