//! Reads every weight of a model in every way there is, and panics if two ways disagree.

use std::collections::HashSet;

use tensorwire::{Load, Model, Result, Selection, Weight};

use crate::agree;

/// The most elements that are read from one weight.
const MOST: u64 = 20_000;

/// Takes any model, however damaged.
pub fn check(model: &Model) {
    let Ok(weights) = model.weights().inspect_err(agree::error) else { return };
    let mut names = HashSet::new();
    for weight in weights {
        assert!(names.insert(weight.name()), "{weight:?} is there twice");
        assert_eq!(
            model.weight(weight.name()).unwrap().entry().position(),
            weight.entry().position()
        );
        let permuted = || Vec::from_iter(axes(weight).map(|axis| weight.stored_shape()[axis]));
        assert!(weight.is_joined() || permuted() == weight.shape(), "{weight:?}");
        if weight.len() <= MOST && weight.dtype().size().is_some() {
            _ = values(weight).inspect_err(agree::error);
        }
    }
}

/// The canonical bytes of a weight of numbers.
pub fn values(weight: Weight<'_>) -> Result<Vec<u8>> {
    let size = weight.dtype().size().unwrap();
    let whole = streamed(&weight.into())?;
    assert_eq!(whole.len(), weight.len() as usize * size);
    assert!(copied(&weight.into()).unwrap() == whole, "{weight:?} loads differently");
    let shared = weight.shared()?;
    let mut bytes = vec![0; whole.len()];
    shared.tensor().cursor().unwrap().read_bytes(&mut bytes).unwrap();
    assert_eq!(
        (shared.tensor().dtype(), shared.tensor().shape()),
        (weight.dtype(), weight.shape())
    );
    assert!(bytes == whole, "{weight:?} is shared differently");
    if weight.is_empty() {
        return Ok(whole);
    }

    let (stream, middle) = (weight.stream().unwrap(), weight.len() / 2);
    let mut cursor = stream.cursor().unwrap();
    cursor.skip(middle).unwrap();
    assert!(whole[middle as usize * size..].starts_with(cursor.next_bytes().unwrap().unwrap()));

    // Odd bounds cut through blocks and bytes.
    let (mut part, mut ranges) = (Selection::from(weight), Vec::new());
    for (axis, &len) in weight.shape().iter().enumerate() {
        ranges.push(len / 3..len - len / 5);
        part = part.narrow(axis, ranges[axis].clone()).unwrap();
        let is_inside = |at: &u64| {
            index(*at, weight.shape())
                .iter()
                .zip(&ranges)
                .all(|(index, range)| range.contains(index))
        };
        let inside = (0..weight.len()).filter(is_inside);
        let expected: Vec<u8> =
            inside.flat_map(|at| &whole[at as usize * size..][..size]).copied().collect();
        assert!(streamed(&part).unwrap() == expected, "{part:?} of {weight:?}");
        assert!(copied(&part).unwrap() == expected, "{part:?} of {weight:?}");
    }
    if weight.quantization().is_none() && !weight.is_joined() {
        let stored = streamed(&weight.entry().into()).unwrap();
        for (at, element) in stored.chunks(size).enumerate() {
            let index = index(at as u64, weight.stored_shape());
            let place =
                axes(weight).zip(weight.shape()).fold(0, |at, (axis, len)| at * len + index[axis]);
            assert_eq!(element, &whole[place as usize * size..][..size], "{weight:?}");
        }
    }
    Ok(whole)
}

/// The stored axis behind each of the weight's.
fn axes(weight: Weight<'_>) -> impl Iterator<Item = usize> {
    (0..weight.shape().len()).map(move |axis| weight.permutation().map_or(axis, |axes| axes[axis]))
}

fn index(mut at: u64, shape: &[u64]) -> Vec<u64> {
    let mut index = vec![0; shape.len()];
    for (slot, len) in index.iter_mut().zip(shape).rev() {
        (*slot, at) = (at % len, at / len);
    }
    index
}

/// The canonical bytes of a selection, a chunk at a time.
pub fn streamed(selection: &Selection<'_>) -> Result<Vec<u8>> {
    let (stream, mut bytes) = (selection.stream()?, Vec::new());
    let mut cursor = stream.cursor()?;
    while let Some(chunk) = cursor.next_bytes()? {
        bytes.extend_from_slice(chunk);
    }
    Ok(bytes)
}

/// The same, through a [`Load`].
pub fn copied(selection: &Selection<'_>) -> Result<Vec<u8>> {
    let len = selection.shape().iter().fold(1, |len: u64, &size| len.saturating_mul(size));
    let mut bytes = vec![0; len as usize * selection.dtype().size().unwrap()];
    let mut load = Load::new();
    load.copy_bytes(selection.clone(), &mut bytes)?;
    load.run().map(|()| bytes)
}
