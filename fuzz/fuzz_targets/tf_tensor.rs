//! TensorFlow's TensorProto, against prost, against the message type and through the writers.

#![no_main]

use tensorwire::{Message, tf};
use tensorwire_testing::{agree, oracle};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(tensor) = tf::decode_tensor(input).inspect_err(agree::error) else { return };
    _ = agree::tensor(&tensor).inspect_err(agree::error);
    oracle::check_tf(input, &tensor);
    tensorwire_fuzz::rewrite(&tensor);
    // Encoding again may spell the elements of a variant or a resource in another way.
    if let (Ok(message), false) = (tf::TensorProto::decode(input), oracle::is_opaque(&tensor)) {
        tensorwire_fuzz::same(&tensor, tf::decode_tensor(&message.to_vec()));
    }
});
