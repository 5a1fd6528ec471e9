//! Partitioned variables of which only some slices are stored.

use std::ops::Range;

use tensorwire::Selection;
use tensorwire::jobs::values;

use super::text::{self, Count};
use crate::error::{Result, bail};

/// Refuses a box that is not all stored, and says which are.
pub fn check_stored(item: &Selection<'_>, wanted: &[Range<u64>]) -> Result<()> {
    const SHOWN: usize = 3;
    let (parts, stored) = (values::stored_parts(item)?, item.layout()?.coverage().unwrap_or(0));
    let shared = |part: &[Range<u64>]| -> u64 {
        let len = |(a, b): (&Range<u64>, &Range<u64>)| {
            a.end.min(b.end).saturating_sub(a.start.max(b.start))
        };
        part.iter().zip(wanted).map(len).fold(1, u64::saturating_mul)
    };
    // Slices never overlap. If some are not listed, reading will tell.
    let size = |part: &Vec<Range<u64>>| part.iter().map(|it| it.end - it.start).product::<u64>();
    if parts.iter().map(size).sum::<u64>() < stored
        || parts.iter().map(|part| shared(part)).sum::<u64>() == shared(wanted)
    {
        return Ok(());
    }
    let as_flag = |part: &Vec<Range<u64>>| {
        let ranges: Vec<_> = part.iter().map(|it| format!("{}:{}", it.start, it.end)).collect();
        format!("--slice {}", ranges.join(","))
    };
    let flags: Vec<_> = parts.iter().take(SHOWN).map(as_flag).collect();
    let advice =
        if flags.is_empty() { String::new() } else { format!("; try {}", flags.join(" or ")) };
    bail!("{}: {}{advice}", item, describe(item, stored))
}

/// `only 20 of its 40 elements (50.0%) are stored`.
pub fn describe(item: &Selection<'_>, stored: u64) -> String {
    let (all, share) = (Count(item.len()), text::share(stored, item.len()));
    format!("only {} of its {all} elements ({share}) are stored", Count(stored))
}
