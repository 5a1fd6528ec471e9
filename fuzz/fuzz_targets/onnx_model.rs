//! ONNX models and bare tensors, with their external data.

#![no_main]

use tensorwire::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::containers(input, &[Format::Onnx, Format::OnnxTensor]);
});
