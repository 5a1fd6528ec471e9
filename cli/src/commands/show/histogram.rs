//! How the selected values are distributed.

use std::io::Write;

use console::style;
use tensorwire::jobs::values::{self, Grid, Number, Value};
use tensorwire::{DType, Stream};

use crate::error::Result;
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Count};

const BINS: usize = 12;
const LONGEST_BAR: f64 = 40.0;

/// What a value counts as. Integers stay exact.
fn measure(value: Value<'_>) -> Number {
    match value {
        Value::Integer(integer) => Number::Integer(integer),
        Value::Float(float) => Number::Float(float),
        Value::Complex(complex) => Number::Float(complex.norm()),
        Value::Bytes(bytes) => Number::Integer(bytes.len() as i128),
    }
}

/// Takes two passes: one for the range, and one to count.
pub fn print(stream: &Stream<'_>, grid: &Grid<'_>, out: &mut impl Write) -> Result<()> {
    let mut integers = IntegerBins { min: i128::MAX, max: i128::MIN };
    let mut floats = FloatBins { min: f64::INFINITY, max: f64::NEG_INFINITY };
    let (mut below, mut above, mut nan) = (0, 0, 0);
    values::scan(stream, grid, |value, count| match measure(value) {
        Number::Integer(integer) => integers.cover(integer),
        Number::Float(float) if float.is_finite() => floats.cover(float),
        Number::Float(f64::NEG_INFINITY) => below += count,
        Number::Float(f64::INFINITY) => above += count,
        Number::Float(_) => nan += count,
    })?;
    let mut counts = [0; BINS];
    values::scan(stream, grid, |value, count| match measure(value) {
        Number::Integer(integer) => counts[integers.bin(integer)] += count,
        Number::Float(float) if float.is_finite() => counts[floats.bin(float)] += count,
        Number::Float(_) => {}
    })?;

    let dtype = stream.selection().dtype();
    let labels = integers.labels(dtype).into_iter().chain(floats.labels());
    let special = |label: &str, count| (count > 0).then(|| (label.to_owned(), count));
    let bins = special("-inf", below).into_iter().chain(labels.zip(counts));
    let bins = bins.chain(special("inf", above)).chain(special("nan", nan));
    let most = counts.into_iter().chain([below, above, nan]).fold(0, u64::max) as f64;
    let row = |(label, count)| {
        [label, Count(count).to_string(), style(bar(count as f64 / most)).cyan().to_string()]
    };
    let measured = match dtype {
        _ if dtype.is_real() => "value",
        _ if dtype.is_complex() => "magnitude",
        _ => "length",
    };
    let table = Table::new([Column::right(measured), Column::right("count"), Column::left("")]);
    Ok(table.print(out, bins.map(row))?)
}

/// Rounded up, so that a single outlier is visible.
fn bar(share: f64) -> String {
    let eighths = (share * LONGEST_BAR * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

struct IntegerBins {
    min: i128,
    max: i128,
}

impl IntegerBins {
    fn cover(&mut self, value: i128) {
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
    }

    fn width(&self) -> u64 {
        (self.max - self.min) as u64 / BINS as u64 + 1
    }

    fn bin(&self, value: i128) -> usize {
        // The values are read a second time here, and the file may have changed.
        (((value - self.min) as u64 / self.width()) as usize).min(BINS - 1)
    }

    fn labels(&self, dtype: DType) -> Vec<String> {
        if self.min > self.max {
            return Vec::new();
        }
        let width = i128::from(self.width());
        let digits = self.min.to_string().len().max(self.max.to_string().len());
        let label = |low: i128| match (dtype, width) {
            (DType::Bool, _) => if low == 0 { "False" } else { "True" }.into(),
            (_, 1) => low.to_string(),
            _ => format!("{low} to {:digits$}", self.max.min(low + width - 1)),
        };
        (0..=self.bin(self.max) as i128).map(|bin| label(self.min + bin * width)).collect()
    }
}

struct FloatBins {
    min: f64,
    max: f64,
}

impl FloatBins {
    fn cover(&mut self, value: f64) {
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
    }

    fn bin(&self, value: f64) -> usize {
        // Halved, or the range of an `f64` could overflow. If it is empty, NaN casts to 0.
        let share = (value / 2.0 - self.min / 2.0) / (self.max / 2.0 - self.min / 2.0);
        ((share * BINS as f64) as usize).min(BINS - 1)
    }

    fn labels(&self) -> Vec<String> {
        if self.min >= self.max {
            return Vec::from_iter((self.min == self.max).then(|| text::rounded(self.min)));
        }
        let shares = (0..=BINS).map(|edge| edge as f64 / BINS as f64);
        let edges: Vec<_> = shares.map(|at| self.min * (1.0 - at) + self.max * at).collect();
        // Enough digits to tell the edges apart, and the same for each.
        let (step, size) = (edges[1] - edges[0], self.max.max(-self.min));
        let places = (2.0 - step.log10().floor()).clamp(0.0, 20.0) as usize;
        let digits = (1.0 + (size / step).log10()).clamp(2.0, 16.0) as usize;
        let text = |edge: &f64| match size {
            1e-3..1e7 => format!("{edge:.places$}"),
            _ => format!("{edge:.digits$e}"),
        };
        let edges: Vec<String> = edges.iter().map(text).collect();
        let width = edges.iter().map(String::len).max().unwrap_or(0);
        edges.windows(2).map(|pair| format!("{} to {:>width$}", pair[0], pair[1])).collect()
    }
}

#[test]
fn bins_span_the_widest_ranges() {
    let integers = IntegerBins { min: i64::MIN.into(), max: i64::MAX.into() };
    assert_eq!([integers.min, 0, integers.max].map(|value| integers.bin(value)), [0, 5, 11]);
    assert!(integers.labels(DType::I64)[11].ends_with(" 9223372036854775807"));
    let floats = FloatBins { min: f64::MIN, max: f64::MAX };
    assert_eq!([floats.min, 0.0, floats.max].map(|value| floats.bin(value)), [0, 6, 11]);
    assert!(floats.labels()[11].ends_with(" 1.80e308"));
}
