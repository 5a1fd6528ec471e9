//! What `ls` learns about one entry.

use std::fmt;

use serde::Serialize;
use sha2::{Digest, Sha256};
use tensorwire::{DType, Layout, Result};
use tensorwire_tools::{
    Item,
    values::{self, Grid, Value},
};

use crate::ui::text;

pub struct Measured<'m> {
    pub layout: Layout<'m>,
    pub sha256: Option<String>,
    pub stats: Option<Stats>,
}

#[derive(Serialize)]
pub struct Stats {
    pub min: Option<Number>,
    pub max: Option<Number>,
    pub mean: Option<f64>,
    pub std_dev: Option<f64>,
    pub zeros: u64,
    pub nan: u64,
    pub infinite: u64,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Float(float) => text::rounded(float).fmt(f),
        }
    }
}

pub fn measure(entry: Item<'_>, with_digest: bool, with_stats: bool) -> Result<Measured<'_>> {
    let layout = entry.layout()?;
    let stats = with_stats.then(|| stats(entry)).transpose()?;
    let sha256 = if with_digest { sha256(entry)? } else { None };
    Ok(Measured { layout, sha256, stats })
}

fn sha256(entry: Item<'_>) -> Result<Option<String>> {
    // One message has many serializations, so a digest of it would say nothing.
    if matches!(entry.dtype(), DType::Variant | DType::Resource) {
        return entry.verify().map(|_| None);
    }
    let stream = entry.stream()?;
    let mut cursor = stream.cursor()?;
    let mut hasher = Sha256::new();
    while let Some(bytes) = cursor.next_bytes()? {
        hasher.update(bytes);
    }
    let digits = hasher.finalize().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    Ok(Some(digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()))
}

fn stats(entry: Item<'_>) -> Result<Stats> {
    const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

    let statistics = entry.statistics()?;
    let range = match statistics.min().zip(statistics.max()) {
        None => None,
        Some((min, max)) if entry.dtype().is_float() => Some([min, max].map(Number::Float)),
        Some((min, max)) if max.max(-min) < EXACT_BELOW => {
            Some([min as i128, max as i128].map(Number::Integer))
        }
        Some(_) => Some(exact_range(entry)?.map(Number::Integer)),
    };
    Ok(Stats {
        min: range.map(|[min, _]| min),
        max: range.map(|[_, max]| max),
        mean: statistics.mean(),
        std_dev: statistics.std_dev(),
        zeros: statistics.zeros(),
        nan: statistics.non_finite().nan(),
        infinite: statistics.non_finite().infinite(),
    })
}

/// The least and greatest of integers that are too large for an `f64`.
fn exact_range(entry: Item<'_>) -> Result<[i128; 2]> {
    let (mut min, mut max) = (i128::MAX, i128::MIN);
    values::scan(entry, &entry.stream()?, &Grid::all(entry.shape()), |value, _| {
        if let Value::Integer(integer) = value {
            (min, max) = (min.min(integer), max.max(integer));
        }
    })?;
    Ok([min, max])
}
