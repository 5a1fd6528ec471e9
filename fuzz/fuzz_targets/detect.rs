//! Any file, with the format left to detection.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::model(tensorwire_fuzz::files(input, None).open(&tensorwire::Options::new()));
});
