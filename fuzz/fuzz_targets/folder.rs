//! Files in a real folder: the `checkpoint` state file, the search for a model, and mapping.

#![no_main]

use tensorwire::Model;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (files, folder) = (tensorwire_fuzz::files(input, None), tempfile::tempdir().unwrap());
    // The file system refuses some names.
    if files.write(folder.path()).is_ok() {
        tensorwire_fuzz::model(Model::read(folder.path()));
        tensorwire_fuzz::model(Model::open(folder.path()));
        let (last, _) = files.0.last().unwrap();
        // SAFETY: nothing else knows the folder, and it outlives the model.
        tensorwire_fuzz::model(unsafe { Model::map(folder.path().join(last)) });
    }
});
