//! safetensors files and their indexes, against the `safetensors` crate.

#![no_main]

use safetensors::SafeTensors;
use tensorwire::{Format, Model};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tensorwire_fuzz::containers(input, &[Format::Safetensors]);
    // It takes a few files that are refused here, such as those with a name twice.
    if let (Ok(theirs), Ok(ours)) =
        (SafeTensors::deserialize(input), Model::from_bytes(input.to_vec()))
        && ours.format() == Format::Safetensors
    {
        assert_eq!(ours.len(), theirs.len());
        for tensor in ours.entries().filter_map(|entry| Some((entry.name(), entry.tensor().ok()?)))
        {
            let (expected, found) = (theirs.tensor(tensor.0).unwrap(), tensor.1);
            assert!(
                found
                    .shape()
                    .iter()
                    .map(|&size| size as usize)
                    .eq(expected.shape().iter().copied())
            );
            assert_eq!(found.raw().unwrap().bytes(), expected.data());
        }
    }
});
