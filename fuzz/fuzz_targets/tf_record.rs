//! TFRecord files, as a model and as a stream.

#![no_main]

use tensorwire::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::containers(input, &[Format::TfRecord]);
    tensorwire_testing::records::file(
        &tensorwire_fuzz::files(input, Some(Format::TfRecord)).0[0].1,
    );
});
