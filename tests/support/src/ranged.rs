//! Holds reading by range, and the loader's calls, to the answers of a tensor that is in memory.
//!
//! These checks take any input, however damaged.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use tensorwire::half::bf16;
use tensorwire::{Entry, Error, ErrorKind, Load, Model, Options, Result, Selection, Tensor};

use crate::agree::{self, canonical_bytes, canonical_strings};
use crate::files::Files;
use crate::sources::Server;

/// Opens `files` in memory and by range, with and without failures, and panics if they disagree.
pub fn check(files: &Files, options: &Options, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let range_size = *rng.choice(&[1, 7, 64, 1000, 0]).unwrap();
    let server = Arc::new(Server { range_size, stutters: rng.bool(), ..Server::default() });
    let (reference, ranged) = match (files.clone().open(options), server.open(files, options)) {
        (Ok(reference), Ok(ranged)) => (reference, ranged),
        (reference, ranged) => {
            return assert_eq!(text(reference.map(drop)), text(ranged.map(drop)));
        }
    };
    assert_eq!(description(&ranged), description(&reference));
    assert_eq!(text(ranged.read_root()), text(reference.read_root()));
    let expected: Vec<_> = reference.entries().map(expected).collect();
    for model in [&reference, &ranged] {
        for (entry, expected) in model.entries().zip(&expected) {
            check_entry(entry, expected, &mut rng, false);
        }
        check_load(model, &expected);
    }
    for (entry, expected) in ranged.entries().zip(&expected) {
        check_ranges(entry, expected, files);
    }

    server.fails_one_in.store(rng.u64(2..30), Relaxed);
    let reopened =
        server.open(files, options).inspect_err(|e| assert_eq!(e.kind(), ErrorKind::Io, "{e}"));
    for model in reopened.iter().chain([&ranged]) {
        assert_eq!((model.format(), model.len()), (reference.format(), reference.len()));
        for (entry, expected) in model.entries().zip(&expected) {
            check_entry(entry, expected, &mut rng, true);
        }
    }
}

fn text<T>(result: Result<T>) -> Result<T, String> {
    result.inspect_err(agree::error).map_err(|error| error.to_string())
}

/// All that a model says without reading a value, and what verifying finds.
fn description(model: &Model) -> Vec<String> {
    let entry = |entry: Entry<'_>| {
        let names = (entry.name_bytes(), entry.human_name(), Vec::from_iter(entry.scope_path()));
        format!("{entry:?} {names:?} {:?} {:?}", text(entry.layout()), entry.verify().ok())
    };
    let mut aligned = Vec::new();
    let whole = format!(
        "{} {:?} {:?} {:?} {:?} {:?} {:?} {:?} {aligned:?}",
        model.format(),
        Vec::from_iter(model.files()),
        text(model.onnx_info()),
        text(model.meta_graphs()),
        text(model.model_spec()),
        text(model.envelope()),
        text(model.graph()).map(|graph| graph.map(|graph| graph.ops())),
        text(model.write_aligned(&mut aligned)),
    );
    model.entries().map(entry).chain([whole]).collect()
}

enum Expected<'m> {
    /// The tensor, and its canonical bytes.
    Values(Box<Tensor<'m>>, Vec<u8>),
    Damage,
    TooLarge,
}

fn expected(entry: Entry<'_>) -> Expected<'_> {
    match entry.tensor().and_then(|tensor| Ok((canonical_bytes(&tensor)?, tensor))) {
        Ok((Some(bytes), tensor)) => Expected::Values(Box::new(tensor), bytes),
        Ok((None, _)) => Expected::TooLarge,
        Err(_) if len(entry.shape()) > 1 << 16 => Expected::TooLarge,
        Err(_) => Expected::Damage,
    }
}

fn len(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |len, &size| len.saturating_mul(size))
}

fn check_entry(entry: Entry<'_>, expected: &Expected<'_>, rng: &mut Rng, may_fail: bool) {
    let (tensor, bytes) = match expected {
        Expected::Values(tensor, bytes) => (tensor, bytes),
        Expected::Damage => {
            // A part of it may still read, but nothing may panic.
            _ = streamed(&narrow(entry, rng).0).inspect_err(agree::error);
            return assert!(streamed(&entry.into()).is_err(), "{entry:?}");
        }
        Expected::TooLarge => return,
    };
    let same = |found: Result<Vec<u8>>, wanted: &[u8]| match found {
        Err(error) => assert!(may_fail && is_failure(&error), "{error}"),
        Ok(found) => assert!(found == wanted, "{entry:?}"),
    };
    let (part, ranges) = narrow(entry, rng);
    let picks = positions(entry.shape(), &ranges);
    if let Some(size) = entry.dtype().size() {
        same(streamed(&part), &pick(bytes, size, &picks));
    } else {
        let strings: Vec<_> = tensor.strings().unwrap().collect();
        same(
            streamed(&part),
            &canonical_strings(&Vec::from_iter(picks.iter().map(|&i| strings[i]))),
        );
    }
    if entry.dtype().is_real() {
        let (mut all, mut some) =
            (vec![bf16::ZERO; tensor.len() as usize], vec![bf16::ONE; picks.len()]);
        tensor.cursor().unwrap().allow_loss(true).convert(&mut all).unwrap();
        let mut load = Load::new().allow_loss(true);
        let found = load
            .convert(&part, &mut some)
            .and_then(|()| load.run())
            .map(|()| bytemuck::cast_slice(&some).to_vec());
        same(found, &pick(bytemuck::cast_slice(&all), 2, &picks));
    }
    same(streamed(&entry.into()), bytes);
    let whole = |tensor: &Tensor<'_>| Ok(canonical_bytes(tensor)?.unwrap());
    same(entry.shared().and_then(|shared| whole(&shared.tensor())), bytes);
    same(entry.tensor().and_then(|tensor| whole(&tensor)), bytes);
}

fn is_failure(error: &Error) -> bool {
    error.kind() == ErrorKind::Io && error.file().is_some()
}

/// A random box in the entry, made by narrowing some axes more than once.
fn narrow<'m>(entry: Entry<'m>, rng: &mut Rng) -> (Selection<'m>, Vec<Range<u64>>) {
    let mut ranges: Vec<_> = entry.shape().iter().map(|&size| 0..size).collect();
    let mut part = Selection::from(entry);
    for _ in 0..rng.usize(..=ranges.len().min(3) * 2) {
        let axis = rng.usize(..ranges.len());
        let size = part.shape()[axis];
        let start = rng.u64(..=size / 2);
        let fewest = u64::from(rng.u8(..8) > 0);
        let end = rng.u64(size.min(start + fewest)..=size);
        assert!(part.narrow(axis, start..size + 1).is_err());
        part = part.narrow(axis, start..end).unwrap();
        ranges[axis] = ranges[axis].start + start..ranges[axis].start + end;
    }
    (part, ranges)
}

/// The row-major positions of the elements in a box.
pub fn positions(shape: &[u64], ranges: &[Range<u64>]) -> Vec<usize> {
    if ranges.iter().any(Range::is_empty) {
        return Vec::new();
    }
    shape.iter().zip(ranges).fold(vec![0], |outer, (&size, range)| {
        let inner = |at: usize| range.clone().map(move |i| at * size as usize + i as usize);
        outer.into_iter().flat_map(inner).collect()
    })
}

fn pick(bytes: &[u8], size: usize, positions: &[usize]) -> Vec<u8> {
    positions.iter().flat_map(|&i| &bytes[i * size..][..size]).copied().collect()
}

fn streamed(selection: &Selection<'_>) -> Result<Vec<u8>> {
    let (stream, mut bytes) = (selection.stream()?, Vec::new());
    let mut cursor = stream.cursor()?;
    while let Some(chunk) = cursor.next_bytes()? {
        bytes.extend_from_slice(chunk);
    }
    Ok(bytes)
}

fn check_load(model: &Model, expected: &[Expected<'_>]) {
    let numbers = model.entries().zip(expected).filter_map(|(entry, expected)| match expected {
        Expected::Values(_, bytes) => entry.dtype().size().map(|_| (entry, bytes)),
        Expected::Damage | Expected::TooLarge => None,
    });
    let mut buffers: Vec<_> = numbers.clone().map(|(_, bytes)| vec![0xa5; bytes.len()]).collect();
    let mut load = Load::new();
    numbers
        .clone()
        .zip(&mut buffers)
        .for_each(|((entry, _), out)| load.copy_bytes(entry, out).unwrap());
    load.run().unwrap();
    assert!(numbers.map(|(_, bytes)| bytes).eq(&buffers));
}

/// Whoever reads the ranges of plain elements gets the values.
fn check_ranges(entry: Entry<'_>, expected: &Expected<'_>, files: &Files) {
    let Expected::Values(_, bytes) = expected else { return };
    for range in entry.ranges().unwrap() {
        let file = files.0.iter().find(|(name, _)| range.file() == Some(name.as_ref()));
        let Range { start, end } = range.bytes();
        let stored = file.map(|(_, file)| &file[start as usize..end as usize]);
        let is_canonical =
            entry.dtype().bits() >= Some(8) && entry.dtype() != tensorwire::DType::Bool;
        if let (Some(bits), Some(stored), true) = (range.bits_per_element(), stored, is_canonical) {
            let picks = positions(entry.shape(), &Vec::from_iter(range.elements()));
            assert_eq!(stored, pick(bytes, bits as usize / 8, &picks));
        }
    }
}
