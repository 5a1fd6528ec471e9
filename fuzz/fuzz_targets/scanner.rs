//! The field scanner, through the message that has no schema.

#![no_main]

use tensorwire::{Message, RawFields};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match RawFields::decode(input) {
        Ok(fields) => {
            assert_eq!(fields.as_bytes(), input);
            tensorwire_fuzz::printable(&fields.to_text());
        }
        Err(error) => assert!(error.offset().is_some_and(|at| at <= input.len() as u64), "{error}"),
    }
});
