//! Every back end that this CPU can run, against the scalar definition.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some((capacity, input)) = input.split_first_chunk() {
        tensorwire::check_backends(input, u16::from_le_bytes(*capacity).into());
    }
});
