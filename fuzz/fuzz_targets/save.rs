//! Any arrays that `save` takes read back the same.

#![no_main]

use libfuzzer_sys::arbitrary::Unstructured;
use tensorwire::jobs::convert::{ArrayValues, NamedArray, save};
use tensorwire::{DType, Model, Selection, Values};
use tensorwire_testing::agree;

type Described<'a> = (&'a str, u8, Vec<u8>, &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok((format, described)) = Unstructured::new(input).arbitrary::<(u8, Vec<Described<'_>>)>()
    else {
        return;
    };
    let parts = Vec::from_iter(described.into_iter().map(|(name, dtype, sizes, filler)| {
        let dtype = DType::ALL[usize::from(dtype) % DType::ALL.len()];
        let shape = Vec::from_iter(sizes.iter().take(5).map(|&size| u64::from(size % 5)));
        let len = shape.iter().product::<u64>() as usize;
        // A byte of 0 or 1 is canonical in every dtype.
        let mask = if dtype == DType::Bool || dtype.size() == Some(1) { 1 } else { 0xff };
        let bytes = filler.iter().chain([&1]).cycle().map(|byte| byte & mask);
        let bytes = Vec::from_iter(bytes.take(len * dtype.size().unwrap_or(0)));
        let strings = Vec::from_iter(filler.split(|&byte| byte == 0).cycle().take(len));
        (name, dtype, shape, bytes, strings)
    }));
    let arrays = Vec::from_iter(parts.iter().map(|(name, dtype, shape, bytes, strings)| {
        let values =
            dtype.size().map_or(ArrayValues::Strings(strings), |_| ArrayValues::Numbers(bytes));
        NamedArray { name, dtype: *dtype, shape, values }
    }));
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join(["a.safetensors", "a.npz", "a.index"][usize::from(format) % 3]);
    if save(&out, &arrays, &()).inspect_err(agree::error).is_err() {
        return assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
    let model = Model::open(&out).unwrap();
    assert_eq!(model.len(), parts.len());
    for (name, dtype, shape, bytes, strings) in &parts {
        let entry = model.entries().find(|entry| entry.name() == *name).unwrap();
        let array = Selection::from(entry).load().unwrap();
        assert_eq!((array.dtype, &array.shape), (*dtype, shape));
        match array.values {
            Values::Numbers(read) => assert_eq!(*read, **bytes),
            Values::Strings(read) => {
                assert!(read.iter().map(|it| &**it).eq(strings.iter().copied()))
            }
        }
    }
});
