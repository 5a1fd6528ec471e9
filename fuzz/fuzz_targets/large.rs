//! Repeats a pattern until a tensor is large enough for huge pages and to be cut among threads.
//! Only input that starts with `LARGE` counts, since each takes so long.

#![no_main]

use tensorwire::jobs::convert::{ArrayValues, NamedArray, save};
use tensorwire::{DType, Loader, Model, Selection, Values};
use tensorwire_testing::agree;
use tensorwire_testing::wire::onnx::{INITIALIZER, INT64, INT64_DATA, model, tensor};

/// Just over the 8 MiB that one thread takes at a time.
const LEAST: usize = 1_050_000;

fn load(tensors: Vec<Selection<'_>>, threads: usize) -> Option<Vec<u8>> {
    let arrays = Loader::new().threads(threads).load(tensors, &()).inspect_err(agree::error);
    // The others are dropped first, and must not take the pages of the last one with them.
    match arrays.ok()?.pop()?.values {
        Values::Numbers(bytes) => Some(bytes.to_vec()),
        Values::Strings(_) => unreachable!(),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some([choice, pattern @ ..]) = input.strip_prefix(b"LARGE") else { return };
    let columns = pattern.iter().filter(|&&byte| byte < 0x80).count();
    if columns == 0 || pattern.len() > 12 * columns {
        return;
    }
    let (rows, threads) = (LEAST / columns + usize::from(*choice), usize::from(1 + choice % 4));
    let varints = tensor("w", INT64, &[rows as i64, columns as i64]);
    let file = model(INITIALIZER, [varints.bytes(INT64_DATA, pattern.repeat(rows))]);
    let onnx = Model::from_bytes(file.0).unwrap();
    let entry = onnx.entry("w").unwrap();
    let alone = entry.tensor().and_then(|tensor| tensor.values::<i64>().map(Vec::from));
    let alone = alone.ok().map(|it| bytemuck::cast_slice(&it).to_vec());
    assert!(load(vec![entry.into()], threads) == alone);

    let (Some(bytes), folder) = (alone, tempfile::tempdir().unwrap()) else { return };
    let out = folder.path().join(["a.index", "a.safetensors"][usize::from(choice / 4 % 2)]);
    let (shape, values) = (&[rows as u64, columns as u64], ArrayValues::Numbers(&bytes));
    save(&out, &[NamedArray { name: "w", dtype: DType::I64, shape, values }], &()).unwrap();
    let saved = Model::open(&out).unwrap();
    let whole = Selection::from(saved.entry("w").unwrap());
    let first_row = whole.narrow(0, 0..1).unwrap();
    assert!(load(vec![first_row, whole], threads) == Some(bytes));
});
