//! npy files and npz archives. An array must read the same alone, stored and compressed.

#![no_main]

use tensorwire::{Format, Limit, Limits, Options};
use tensorwire_testing::archive::Zip;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let options = Options::new().limits(Limits::new().with(Limit::Expansion, 1 << 20));
    let open = |format, bytes: Vec<u8>| options.clone().format(format).load(bytes);
    for format in [Format::Npy, Format::Npz] {
        let model = open(format, input.into());
        _ = model
            .as_ref()
            .map(|model| model.for_each_gap(|_, gap| assert!(gap.end <= input.len() as u64)));
        tensorwire_fuzz::model(model);
    }
    let Ok(alone) = open(Format::Npy, input.into()) else { return };
    let Some(tensor) = alone.tensor("").ok().filter(|tensor| tensor.len() < 1 << 16) else {
        return;
    };
    // The input may be compressed.
    let file = alone.read_root().unwrap();
    for is_deflated in [false, true] {
        let archive = open(Format::Npz, Zip::default().add("w.npy", &file, is_deflated).finish());
        tensorwire_fuzz::same(&tensor, archive.unwrap().tensor("w"));
    }
});
