//! Visits selected values in time that follows the stored bytes, however large the shape.

use tensorwire::{Layout, Result, Storage, Tensor};

use super::{Reader, Selection, Value};

/// Calls `visit` with values, in no set order, and with how many selected elements each stands for.
pub fn scan<'a>(
    tensor: &Tensor<'a>,
    layout: &Layout<'_>,
    selection: &Selection<'_>,
    mut visit: impl FnMut(Value<'a>, u64),
) -> Result<()> {
    if let Some(sparse) = tensor.sparse() {
        return scan_sparse(tensor, sparse.indices(), selection, visit);
    }
    // Each stored value of a fill takes a byte or more, and the last one repeats to the end.
    let repeats_from = match tensor.storage() {
        Storage::Fill => layout.stored_bytes(),
        _ => u64::MAX,
    };
    let mut reader = Reader::new(tensor)?;
    let (mut position, mut unvisited) = (0, selection.len());
    for (start, len) in selection.runs() {
        reader.skip(start - position)?;
        position = start;
        while position < start + len {
            let values = reader.read(start + len - position)?;
            if position >= repeats_from || values.is_empty() {
                values.first().into_iter().for_each(|&value| visit(value, unvisited));
                return Ok(());
            }
            values.iter().for_each(|&value| visit(value, 1));
            position += values.len() as u64;
            unvisited -= values.len() as u64;
        }
    }
    Ok(())
}

/// The indices say where to look; the dense tensor says what is there, since an index may repeat.
fn scan_sparse<'a>(
    tensor: &Tensor<'a>,
    indices: &Tensor<'_>,
    selection: &Selection<'_>,
    mut visit: impl FnMut(Value<'a>, u64),
) -> Result<()> {
    // An index is either a position, or one coordinate for each axis.
    let radices = if indices.shape().len() == 1 { &[0] } else { selection.shape };
    let (mut reader, mut stored) = (Reader::new(indices)?, Vec::new());
    for _ in 0..indices.shape()[0] {
        let mut position = 0_u64;
        for &len in radices {
            let &[Value::Integer(index)] = reader.read(1)? else { continue };
            position = position.wrapping_mul(len).wrapping_add(index as u64);
        }
        stored.push(position);
    }
    stored.sort_unstable();
    stored.dedup();
    let first_gap = stored.iter().zip(0..).take_while(|&(&at, nth)| at == nth).count() as u64;

    stored.retain(|&position| position < tensor.len() && selection.contains(position));
    let zeros = selection.len() - stored.len() as u64;
    Reader::new(tensor)?.pick(stored, |value| visit(value, 1))?;
    Reader::new(tensor)?.pick((zeros > 0).then_some(first_gap), |zero| visit(zero, zeros))
}
