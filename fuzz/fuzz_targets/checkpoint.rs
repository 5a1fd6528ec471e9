//! V2 checkpoints: an index and its shards.

#![no_main]

use tensorwire::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::containers(input, &[Format::TfCheckpoint]);
});
