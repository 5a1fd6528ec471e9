//! Bytes of a model's files that nothing refers to.

mod fields;
mod values;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use super::{Finding, Kind, Report, with_root};
use crate::base::text::Plural;
use crate::{Model, Result};

/// One range of this size is a finding. A field from a newer release stays below it.
const LARGE_RANGE: u64 = 1 << 10;
/// So is this much in one file, however it is scattered.
const LARGE_TOTAL: u64 = 64 << 10;
const MOST_RANGES: usize = 16;

/// The unused bytes of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnusedBytes {
    /// The file, unless the model is just bytes in memory.
    pub file: Option<PathBuf>,
    /// How many there are.
    pub bytes: u64,
    /// The largest of their ranges, in the order of the file.
    pub ranges: Vec<Range<u64>>,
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

    fn is_large(&self) -> bool {
        self.bytes >= LARGE_TOTAL || self.ranges.iter().any(|it| it.end - it.start >= LARGE_RANGE)
    }
}

/// The bytes that no reader of the model would use, for each file that has any.
///
/// Those are the ranges that no tensor refers to, unknown fields, and fields that a later one
/// replaces. Zeros that align a tensor do not count.
///
/// # Errors
///
/// If the root file is damaged, or a file cannot be read.
pub fn unused_bytes(model: &Model) -> Result<Vec<UnusedBytes>> {
    let mut files = Vec::from_iter(in_fields(model)?);
    files.extend(between_tensors(model)?);
    Ok(files)
}

pub(super) fn check(model: &Model, report: &mut Report) {
    let in_fields = report.attempt(in_fields(model)).flatten();
    let between_tensors = report.attempt(between_tensors(model)).unwrap_or_default();
    let causes = [
        (Vec::from_iter(in_fields), "in fields that are unknown, replaced or ignored"),
        (between_tensors, "that nothing refers to"),
    ];
    for (files, cause) in causes {
        for UnusedBytes { file, bytes, ranges } in files.into_iter().filter(UnusedBytes::is_large) {
            let detail = format!("holds {} {cause}", Plural(bytes, "byte"));
            let finding = Finding::new(Kind::UnusedBytes, detail);
            report.add(Kind::UnusedBytes, || Finding {
                file,
                bytes: Some(bytes),
                ranges,
                ..finding
            });
        }
    }
}

fn in_fields(model: &Model) -> Result<Option<UnusedBytes>> {
    let mut unused = UnusedBytes { file: model.path().map(Into::into), ..Default::default() };
    with_root(model, |root| fields::find(root, &mut |range| unused.add(range)))?;
    unused.keep_largest();
    Ok((unused.bytes > 0).then_some(unused))
}

fn between_tensors(model: &Model) -> Result<Vec<UnusedBytes>> {
    let mut files = BTreeMap::new();
    model.for_each_gap(|file, range| {
        let new = || UnusedBytes { file: file.map(Into::into), ..Default::default() };
        files.entry(file).or_insert_with(new).add(range);
    })?;
    files.values_mut().for_each(UnusedBytes::keep_largest);
    Ok(files.into_values().collect())
}
