//! One record, by both parsers of Examples and as each kind of record.

#![no_main]

use tensorwire_testing::{records, wire};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    records::example(input);
    records::file(&wire::tf::record(input));
});
