//! Any bytes as any message. The text cannot control a terminal, and its braces pair up.

#![no_main]

use tensorwire::Input;
use tensorwire::jobs::dump::{Dumper, Framing, message_types};
use tensorwire_testing::agree;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut rng, types) = (tensorwire_fuzz::choices(input), message_types());
    let common = ["onnx.ModelProto", "tensorflow.GraphDef", "tensorflow.SavedModel"];
    for name in [None, rng.choice(common), rng.choice(types)] {
        let framing = [Framing::Delimited, Framing::Records].get(rng.usize(..8)).copied();
        let dumper = Dumper::new().message_type(name).unwrap().framing(framing.unwrap_or_default());
        let (dumper, mut text) = (dumper.elide_above(rng.bool().then_some(16)), Vec::new());
        let written =
            dumper.write(Input::bytes(input.to_vec()), &tensorwire_fuzz::small(), &mut text);
        let text = String::from_utf8(text).unwrap();
        tensorwire_fuzz::printable(&text);
        if written.inspect_err(agree::error).is_ok() {
            let count = |end| text.lines().filter(|line| line.ends_with(end)).count();
            assert_eq!(count('{'), count('}'));
        }
    }
});
