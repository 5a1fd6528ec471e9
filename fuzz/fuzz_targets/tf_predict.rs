//! TF Serving's requests and responses.

#![no_main]

use tensorwire::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::containers(input, &[Format::TfPredictRequest, Format::TfPredictResponse]);
});
