//! Graphs, meta graphs, and SavedModels with their variables.

#![no_main]

use tensorwire::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::containers(
        input,
        &[Format::TfGraph, Format::TfMetaGraph, Format::TfSavedModel],
    );
});
