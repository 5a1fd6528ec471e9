//! Turns a column with one ragged axis into a dense one.

use super::columns::{BatchColumn, BatchValues};
use super::open_column::{Expansion, reserve};
use super::spec::Padding;
use crate::base::error::Result;

/// `column` has rows of `row_len` elements, and no record is longer than the padding allows.
pub(super) fn pad(
    column: &mut BatchColumn,
    Padding { length, value }: &Padding,
    row_len: usize,
    expansion: &mut Expansion,
) -> Result<()> {
    let splits = column.row_splits.remove(0);
    let lengths = Vec::from_iter(splits.windows(2).map(|ends| ends[1] - ends[0]));
    let rows = length.unwrap_or_else(|| lengths.iter().max().map_or(0, |&most| most as u64));
    // One long record can make the others long too. A given length is the caller's own choice.
    if length.is_none() {
        let added = rows.saturating_mul(lengths.len() as u64) - column.shape[0];
        let size = column.values.dtype().size().unwrap_or(size_of::<Box<[u8]>>() + value.len());
        expansion.add(added.saturating_mul(row_len as u64).saturating_mul(size as u64))?;
    }
    let width = column.values.width();
    let shape = (&lengths[..], usize::try_from(rows).unwrap_or(usize::MAX), row_len * width);
    match &mut column.values {
        BatchValues::Int64(all) => {
            spread(all, shape, &[i64::from_le_bytes(value[..].try_into().unwrap_or_default())])
        }
        BatchValues::Float(all) => {
            spread(all, shape, &[f32::from_le_bytes(value[..].try_into().unwrap_or_default())])
        }
        BatchValues::Strings(all) => spread(all, shape, &[value[..].into()]),
        BatchValues::Numbers(_, all) => {
            spread(all, shape, if value.is_empty() { &[0] } else { value })
        }
    }?;
    column.shape.splice(..1, [lengths.len() as u64, rows]);
    column.lengths = Some(lengths);
    Ok(())
}

fn spread<T: Clone>(
    items: &mut Vec<T>,
    (lengths, rows, row_items): (&[i64], usize, usize),
    filler: &[T],
) -> Result<()> {
    let mut rest = std::mem::take(items).into_iter();
    reserve(items, rows.saturating_mul(row_items).saturating_mul(lengths.len()))?;
    for &length in lengths {
        items.extend(rest.by_ref().take(length as usize * row_items));
        let missing = (rows - length as usize) * row_items;
        match filler {
            [one] => items.resize(items.len() + missing, one.clone()),
            _ => items.extend(filler.iter().cycle().take(missing).cloned()),
        }
    }
    Ok(())
}
