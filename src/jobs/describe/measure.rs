//! Digests and statistics of one tensor.

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::jobs::values::{self, Number, Value};
use crate::{DType, Result, Selection, Stream};

/// [`Statistics`](crate::Statistics), with integers exact. The first four fields are of the
/// finite real values, and `None` without any.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The least value.
    pub min: Option<Number>,
    /// The greatest value.
    pub max: Option<Number>,
    /// The mean.
    pub mean: Option<f64>,
    /// The standard deviation of the population.
    pub std_dev: Option<f64>,
    /// How many values are zero.
    pub zeros: u64,
    /// How many are NaN.
    pub nan: u64,
    /// How many are infinite.
    pub infinite: u64,
}

/// The SHA-256 of the canonical bytes, in hexadecimal. A variant or a resource is only verified.
pub(super) fn sha256(item: &Selection<'_>) -> Result<Option<String>> {
    // One message has many serializations, so a digest of it would say nothing.
    if matches!(item.dtype(), DType::Variant | DType::Resource) {
        return item.verify().map(|_| None);
    }
    let stream = Stream::checking_on_the_way(item)?;
    let mut cursor = stream.cursor()?;
    let mut hasher = Sha256::new();
    while let Some(bytes) = cursor.next_bytes()? {
        hasher.update(bytes);
    }
    let digits = hasher.finalize().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    Ok(digits.map(|digit| char::from_digit(digit.into(), 16)).collect())
}

/// Reads all stored values. Fills and sparse tensors are not expanded.
pub(super) fn stats(item: &Selection<'_>) -> Result<Stats> {
    const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

    let statistics = item.statistics()?;
    let range = match statistics.min().zip(statistics.max()) {
        None => None,
        Some((min, max)) if item.dtype().is_float() => Some([min, max].map(Number::Float)),
        Some((min, max)) if max.max(-min) < EXACT_BELOW => {
            Some([min as i128, max as i128].map(Number::Integer))
        }
        Some(_) => {
            exact_range(item, statistics.zeros() > 0)?.map(|range| range.map(Number::Integer))
        }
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
fn exact_range(item: &Selection<'_>, has_zeros: bool) -> Result<Option<[i128; 2]>> {
    let (mut min, mut max) = if has_zeros { (0, 0) } else { (i128::MAX, i128::MIN) };
    let scanned = values::scan_stored(item, |value, _| {
        if let Value::Integer(integer) = value {
            (min, max) = (min.min(integer), max.max(integer));
        }
        false
    });
    Ok(scanned?.map(|_| [min, max]))
}
