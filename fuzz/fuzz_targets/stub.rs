//! A stub for onnxruntime has every tensor of its model, and names no other file.

#![no_main]

use tensorwire::{Format, Options};
use tensorwire_testing::agree;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (files, folder) = (tensorwire_fuzz::files(input, None), tempfile::tempdir().unwrap());
    let (options, root) = (Options::new().format(Format::Onnx), folder.path().join(&files.0[0].0));
    // The file system refuses some names.
    let Some(Ok(model)) = files.write(folder.path()).ok().map(|()| options.open(&root)) else {
        return;
    };
    let Ok(stub) = model.onnx_stub().inspect_err(agree::error) else { return };
    let saved = tempfile::NamedTempFile::new_in(stub.folder()).unwrap();
    std::fs::write(&saved, stub.bytes()).unwrap();
    let again = options.open(saved.path()).unwrap();
    let real = |file: &std::path::Path| file.canonicalize().unwrap();
    assert!(again.files().skip(1).all(|file| model.files().any(|own| real(own) == real(file))));
    assert_eq!(model.len(), again.len());
    for (old, new) in model.entries().zip(again.entries()) {
        if let Ok(tensor) = old.tensor() {
            tensorwire_fuzz::same(&tensor, new.tensor());
        }
    }
});
