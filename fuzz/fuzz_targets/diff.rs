//! Two models. Neither differs from itself, and whether they are equal does not depend on the order.

#![no_main]

use tensorwire::jobs::diff::{Metric, Options, Verdict, compare};
use tensorwire::{Error, Model};
use tensorwire_fuzz::{any_model, choices, filter, json};
use tensorwire_testing::{agree, files::PAIR_MARK};

fn verdict(models: [&Model; 2], options: &Options) -> Option<Verdict> {
    let report = compare(models, options, &(), |finding| {
        json(&finding);
        Ok::<_, Error>(())
    });
    report.inspect(json).inspect_err(agree::error).ok().map(|report| report.verdict)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut rng = choices(input);
    let mark = input.windows(PAIR_MARK.len()).position(|it| it == PAIR_MARK);
    let halves = mark.map_or([input; 2], |at| [&input[..at], &input[at + PAIR_MARK.len()..]]);
    let [Some(a), Some(b)] = halves.map(any_model) else { return };
    let options = Options::new()
        .filter(filter(&mut rng))
        .graph([None, None, Some(true), Some(false)][rng.usize(..4)]);
    let options = options.sort(
        [Metric::RelativeL2, Metric::Cosine, Metric::MaxAbsolute].get(rng.usize(..12)).copied(),
    );
    // A relative tolerance is measured against one side.
    let options = if rng.bool() { options } else { options.tolerance(0.01, 0.0) };
    assert_ne!(verdict([&a, &a], &options), Some(Verdict::Different));
    let both = [verdict([&a, &b], &options), verdict([&b, &a], &options)];
    assert!(!(both.contains(&Some(Verdict::Equal)) && both.contains(&Some(Verdict::Different))));
    verdict([&a, &b], &options.tolerance(0.0, 0.1));
});
