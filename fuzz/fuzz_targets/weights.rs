//! Walks a model's graph, and reads every weight whole, in parts and shared.

#![no_main]

use tensorwire::{Format, Options};
use tensorwire_testing::{graph, weights};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for format in [Format::Onnx, Format::TfGraph, Format::TfSavedModel, Format::TfCheckpoint] {
        let files = tensorwire_fuzz::files(input, Some(format));
        if let Ok(model) = files.open(&Options::new().format(format)) {
            graph::check(&model);
            weights::check(&model);
        }
    }
});
