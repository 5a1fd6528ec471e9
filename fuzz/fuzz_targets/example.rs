//! One record, by both parsers of Examples, written again, and as each kind of record.

#![no_main]

use tensorwire_testing::{dataset, records, wire};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    records::example(input);
    dataset::record(input);
    records::file(&wire::tf::record(input));
});
