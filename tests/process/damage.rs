//! Damaged copies of `testdata/` end in a result or a clear error, within bounds on the heap.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use tensorwire::{Format, Model};
use tensorwire_testing::files::Files;
use tensorwire_testing::testdata::{Case, cases, row};
use tensorwire_testing::wire::message;
use tensorwire_testing::{agree, ranged, repair};

/// Far below the 512 MiB that hostile files of up to 100 MB may take.
const MOST_HEAP: u64 = 16 << 20;

/// `is_mended` tells that the checksums have been made to fit the damage.
fn check(case: &Case, files: Files, is_mended: bool, what: &str) {
    let read = || match files.clone().open(&case.options()) {
        Ok(model) => {
            agree::model(&model);
            if !is_mended {
                check_nothing_wrong_verifies(case, &model);
            }
        }
        Err(error) => agree::error(&error),
    };
    let heap = catch_unwind(AssertUnwindSafe(|| allocation_counter::measure(read)));
    let heap = heap.unwrap_or_else(|_| panic!("{}: {what}", case.name));
    assert!(heap.bytes_max < MOST_HEAP, "{}: {what}: {heap:?}", case.name);
}

fn check_nothing_wrong_verifies(case: &Case, model: &Model) {
    for entry in model.entries() {
        // No checksum covers the name of a record, which is its position, or that of a member.
        let is_summed = entry.layout().is_ok_and(|layout| layout.has_checksum());
        if is_summed
            && ![Format::TfRecord, Format::Npz].contains(&case.format)
            && entry.verify().is_ok()
        {
            assert!(case.rows.contains(&&*row(entry).unwrap()), "{entry:?}");
        }
    }
}

/// Cuts each file at every `step`th byte.
fn truncate(step: usize) {
    for case in cases() {
        let whole = case.files();
        for (i, (name, bytes)) in whole.0.iter().enumerate() {
            for len in (0..bytes.len()).step_by(step) {
                let mut files = whole.clone();
                files.0[i].1.truncate(len);
                check(&case, files, false, &format!("{name} cut to {len} bytes"));
            }
        }
    }
}

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let Some(at) = rng.choice(0..bytes.len()) else { return };
    let range = at..bytes.len().min(at + rng.usize(1..12));
    match rng.u8(..6) {
        0 => bytes[at] ^= 1 << rng.u8(..8),
        1 => bytes[at] = rng.u8(..),
        2 => bytes[range].fill(if rng.bool() { 0 } else { 0xff }),
        3 => _ = bytes.drain(range),
        4 => {
            let (copy, to) = (bytes[range].to_vec(), rng.usize(..bytes.len()));
            bytes.splice(to..to, copy);
        }
        _ => {
            let huge = message().varint(u64::MAX >> rng.u8(..40));
            bytes.splice(at..bytes.len().min(at + huge.len()), huge.0);
        }
    }
}

fn corrupt(count: u64) {
    let originals: Vec<_> = cases().map(|case| (case.files(), case)).collect();
    for (seed, (files, case)) in (0..count).zip(originals.iter().cycle()) {
        let (mut files, mut rng) = (files.clone(), Rng::with_seed(seed));
        let (_, bytes) = rng.choice(&mut files.0).unwrap();
        for _ in 0..rng.u8(1..4) {
            mutate(bytes, &mut rng);
        }
        let is_mended = rng.bool();
        if is_mended {
            repair::checksums(bytes, case.format == Format::TfRecord);
        }
        if seed % 7 == 0 {
            let by_range = AssertUnwindSafe(|| ranged::check(&files, &case.options(), seed));
            catch_unwind(by_range).unwrap_or_else(|_| panic!("{}: seed {seed}", case.name));
        }
        check(case, files, is_mended, &format!("seed {seed}"));
    }
}

#[test]
fn some_truncations() {
    truncate(37);
}

#[test]
fn some_corruptions() {
    corrupt(2_000);
}

#[test]
#[ignore = "slow without optimization"]
fn every_truncation() {
    truncate(1);
}

#[test]
#[ignore = "slow without optimization"]
fn a_hundred_thousand_corruptions() {
    corrupt(100_000);
}
