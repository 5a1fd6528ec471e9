//! Bytes of a model's files that nothing refers to.

mod fields;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::{Kind, Report, with_root};
use crate::base::text::Plural;
use crate::{Model, Result};

/// One range of this size is a finding. A field from a newer release stays below it.
const LARGE_RANGE: u64 = 1 << 10;
/// So is this much in one file, however it is scattered.
const LARGE_TOTAL: u64 = 64 << 10;
const MOST_RANGES: usize = 16;

/// The unused bytes of one file.
#[derive(Default)]
struct UnusedBytes {
    bytes: u64,
    /// The largest of their ranges.
    ranges: Vec<Range<u64>>,
}

impl UnusedBytes {
    fn add(&mut self, range: Range<u64>) {
        self.bytes += range.end - range.start;
        match self.ranges.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if last.end == range.start => last.end = range.end,
            _ => {
                if self.ranges.len() == 2 * MOST_RANGES {
                    self.keep_largest();
                }
                self.ranges.push(range);
            }
        }
    }

    fn keep_largest(&mut self) {
        self.ranges.sort_by_key(|range| std::cmp::Reverse(range.end - range.start));
        self.ranges.truncate(MOST_RANGES);
        self.ranges.sort_by_key(|range| range.start);
    }

    /// Adds a finding, if they are many.
    fn report(mut self, file: Option<&Path>, cause: &str, report: &mut Report) {
        self.keep_largest();
        let Self { bytes, ranges } = self;
        if bytes >= LARGE_TOTAL || ranges.iter().any(|it| it.end - it.start >= LARGE_RANGE) {
            report.add(
                Kind::UnusedBytes,
                format!("holds {} {cause}", Plural(bytes, "byte")),
                |it| {
                    (it.file, it.bytes, it.ranges) = (file.map(Into::into), Some(bytes), ranges);
                },
            );
        }
    }
}

/// How many bytes of the model's files no reader would use.
///
/// Those are the ranges that no tensor refers to, unknown fields, and fields that a later one
/// replaces. Zeros that align a tensor do not count.
///
/// # Errors
///
/// If the root file is damaged, or a file cannot be read.
pub fn unused_bytes(model: &Model) -> Result<u64> {
    let mut total = 0_u64;
    let mut add = |range: Range<u64>| total = total.saturating_add(range.end - range.start);
    with_root(model, |root| fields::find(root, &mut add))?;
    model.for_each_gap(|_, range| add(range)).map(|()| total)
}

pub(super) fn check(model: &Model, report: &mut Report) {
    let mut in_fields = UnusedBytes::default();
    let found = with_root(model, |root| fields::find(root, &mut |range| in_fields.add(range)));
    if report.attempt(found).is_some() {
        in_fields.report(model.path(), "in fields that are unknown, replaced or ignored", report);
    }
    let mut gaps = BTreeMap::<_, UnusedBytes>::new();
    let found = model.for_each_gap(|file, range| gaps.entry(file).or_default().add(range));
    if report.attempt(found).is_some() {
        gaps.into_iter().for_each(|(file, it)| it.report(file, "that nothing refers to", report));
    }
}
