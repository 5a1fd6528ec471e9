//! Files in a real folder: the search for a model or a run's checkpoints, mapping, the audit of
//! other files, and aligning external data.

#![no_main]

use tensorwire::jobs::{align, audit::audit, verify};
use tensorwire::{Input, Model};
use tensorwire_testing::agree;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (files, folder) = (tensorwire_fuzz::files(input, None), tempfile::tempdir().unwrap());
    // The file system refuses some names.
    if files.write(folder.path()).is_err() {
        return;
    }
    let last = folder.path().join(&files.0.last().unwrap().0);
    tensorwire_fuzz::model(Model::read(folder.path()));
    // SAFETY: nothing else knows the folder, and it outlives the model.
    tensorwire_fuzz::model(unsafe { Model::map(&last) });
    for path in [folder.path(), &last] {
        let run = verify::checkpoints(&Input::from(path)).inspect_err(agree::error);
        run.iter().flatten().for_each(|found| _ = found.as_ref().inspect_err(|e| agree::error(e)));
    }
    let Ok(model) = tensorwire_fuzz::small().open(folder.path()) else { return };
    tensorwire_fuzz::json(&audit(&model));
    let out = folder.path().join("the aligned model");
    if align::write(&model, &out, input.len().is_multiple_of(2), &())
        .inspect_err(agree::error)
        .is_ok()
    {
        let aligned = tensorwire_fuzz::small().format(model.format()).open(&out).unwrap();
        assert_eq!(aligned.len(), model.len());
        for (old, new) in model.entries().zip(aligned.entries()) {
            if let Ok(old) = old.shared() {
                tensorwire_fuzz::same(&old.tensor(), Ok(new.shared().unwrap().tensor()));
            }
        }
    }
    tensorwire_fuzz::model(Ok(model));
});
