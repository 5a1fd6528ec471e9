//! Aligning keeps every tensor, and doing it again changes nothing.

#![no_main]

use tensorwire::{Format, Model, Options};
use tensorwire_testing::agree;

fn aligned(model: &Model) -> tensorwire::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let summary = model.write_aligned(&mut bytes)?;
    assert_eq!(summary.output_bytes, bytes.len() as u64);
    Ok(bytes)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for format in [Format::Onnx, Format::TfGraph] {
        let options = Options::new().format(format);
        let Ok(before) = options.load(input.to_vec()) else { continue };
        let Ok(bytes) = aligned(&before).inspect_err(agree::error) else { continue };
        let after = options.load(bytes).unwrap();
        assert_eq!(aligned(&after).unwrap(), *after.read_root().unwrap());
        assert_eq!(before.len(), after.len());
        for (old, new) in before.entries().zip(after.entries()) {
            assert_eq!((old.name(), old.scope()), (new.name(), new.scope()));
            if let Ok(tensor) = old.tensor() {
                tensorwire_fuzz::same(&tensor, new.tensor());
            }
        }
    }
});
