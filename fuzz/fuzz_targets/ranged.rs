//! Any model, read by range from a source that stutters and fails, against the same in memory.

#![no_main]

use tensorwire::{Format, Options};
use tensorwire_testing::ranged;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let seed = tensorwire_fuzz::choices(input).get_seed();
    // Mostly detected, so that the seeds open; but some formats have to be named.
    let format = Format::ALL.get(seed as usize % (4 * Format::ALL.len())).copied();
    let options = Options::new().checksums(input.len().is_multiple_of(2));
    let options = format.into_iter().fold(options, Options::format);
    ranged::check(&tensorwire_fuzz::files(input, format), &options, seed);
});
