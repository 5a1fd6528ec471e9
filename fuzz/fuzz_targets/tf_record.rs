//! TFRecord files, as a model, as a stream and as a dataset.

#![no_main]

use tensorwire::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::containers(input, &[Format::TfRecord]);
    let file = &tensorwire_fuzz::files(input, Some(Format::TfRecord)).0[0].1;
    tensorwire_testing::records::file(file);
    tensorwire_testing::dataset::file(file);
});
