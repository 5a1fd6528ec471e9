//! What `info`, `ls`, `verify` and `show` say of a model, which must agree on what is damaged.

#![no_main]

use tensorwire::jobs::describe::{Info, Listing};
use tensorwire::jobs::values::{self, Axis, Grid};
use tensorwire::jobs::verify::{self, Verdict};
use tensorwire::{Error, Result, Selection};
use tensorwire_fuzz::{any_model, choices, filter, json};
use tensorwire_testing::agree;

/// Scanning a grid meets each of its elements once.
fn show(tensor: &Selection<'_>, rng: &mut fastrand::Rng) -> Result<()> {
    let axes = tensor.shape().iter().map(|&len| {
        let (first, step) = (rng.u64(..=len / 2), rng.u64(1..4));
        Axis { first, step, count: (len - first).div_ceil(step) }
    });
    let (grid, stream) = (Grid { shape: tensor.shape(), axes: axes.collect() }, tensor.stream()?);
    let (parts, mut seen) = (values::stored_parts(tensor)?, 0);
    values::scan(&stream, &grid, |_, count| seen += count)?;
    assert!(seen == grid.count() || parts.len() != 1 || tensor.layout()?.coverage().is_some());
    let count = tensor.len().min(5);
    assert_eq!(values::pick(&stream, count, |nth| tensor.len() - 1 - nth)?.len() as u64, count);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(model) = any_model(input) else { return };
    let mut rng = choices(input);
    let filter = filter(&mut rng);
    let Ok(tensors) = filter.select(&model).inspect_err(agree::error) else { return };
    _ = Info::new(&model, tensors.clone(), agree::error).inspect(json).inspect_err(agree::error);
    let (listing, mut unreadable) = (Listing { digest: rng.bool(), stats: true }, 0);
    let listed = listing.run(&model, tensors.clone(), &(), |row| {
        json(&row);
        unreadable += usize::from(row.error.is_some() && row.storage.is_none() && !listing.digest);
        Ok::<_, Error>(())
    });
    let verified = verify::check(&model, tensors.clone(), rng.bool(), &(), |problem| {
        json(&problem);
        Ok::<_, Error>(())
    });
    if let Ok(report) = verified.inspect(json).inspect_err(agree::error) {
        assert!(unreadable == 0 || report.verdict != Verdict::Sound);
    }
    if listed.is_ok() {
        tensors.for_each(|tensor| _ = show(&tensor, &mut rng).inspect_err(agree::error));
    }
});
