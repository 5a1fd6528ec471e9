//! ONNX's TensorProto, against prost, against the message type and through the writers.

#![no_main]

use tensorwire::{Message, onnx};
use tensorwire_testing::{agree, oracle};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(tensor) = onnx::decode_tensor(input).inspect_err(agree::error) else { return };
    _ = agree::tensor(&tensor).inspect_err(agree::error);
    oracle::check_onnx(input, &tensor);
    tensorwire_fuzz::rewrite(&tensor);
    if let Ok(message) = onnx::TensorProto::decode(input) {
        tensorwire_fuzz::same(&tensor, onnx::decode_tensor(&message.to_vec()));
    }
});
