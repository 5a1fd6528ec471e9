//! Whatever `convert` writes reads back with the values that went in.

#![no_main]

use tensorwire::jobs::convert::{Converter, Note};
use tensorwire::{DType, Loader, Model, Selection, Values};
use tensorwire_fuzz::{any_model, choices, filter, json};
use tensorwire_testing::agree;

type Contents = (Vec<u64>, Vec<Box<[u8]>>);

/// The shape and the values. Floats and bytes become doubles, since `convert` widens some.
fn contents(tensor: &Selection<'_>, cast: Option<DType>) -> Option<Contents> {
    let loader = cast.map_or(Ok(Loader::new()), |it| Loader::new().dtype(it)).unwrap();
    let array = loader.allow_loss(true).threads(1).load([tensor], &()).ok()?.remove(0);
    let is_wide_integer = !array.dtype.is_float() && array.dtype.size() > Some(1);
    let values = match array.values {
        Values::Strings(strings) => strings,
        Values::Numbers(bytes) if !array.dtype.is_real() || is_wide_integer => {
            vec![(*bytes).into()]
        }
        Values::Numbers(bytes) => {
            let writer = tensorwire::onnx::TensorWriter::from_bytes(
                array.dtype.unquantized(),
                &bytes,
                &array.shape,
            );
            let (message, mut doubles) = (writer.ok()?.to_vec(), vec![0.0; tensor.len() as usize]);
            tensorwire::onnx::decode_tensor(&message)
                .unwrap()
                .convert_to::<f64>(&mut doubles)
                .unwrap();
            let bytes = |it: f64| if it.is_nan() { [0xff; 8] } else { it.to_le_bytes() };
            vec![doubles.into_iter().flat_map(bytes).collect()]
        }
    };
    Some((array.shape, values))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(model) = any_model(input) else { return };
    let (mut rng, folder) = (choices(input), tempfile::tempdir().unwrap());
    let name = rng.choice(["out.safetensors", "out.npz", "out.index"]).unwrap();
    let (out, filter) = (folder.path().join(name), filter(&mut rng));
    let cast = [DType::F16, DType::BF16, DType::F32, DType::F64].get(rng.usize(..8)).copied();
    let rename = Vec::from_iter((rng.u8(..8) == 0).then(|| "*e*=*-*".parse().unwrap()));
    let shard_size = Some(rng.u64(200..5000)).filter(|_| name == "out.index");
    let converter = Converter::new(&out).unwrap().max_shard_size(shard_size).unwrap();
    let converter = converter.allow_loss(rng.bool()).keep_dtypes(rng.bool());
    let Ok(converter) = converter.human_names(rng.u8(..4) == 0).renames(rename).dtype(cast) else {
        return;
    };
    // The second time replaces the first output.
    let reports = Vec::from_iter((0..rng.u8(1..3)).map(|_| converter.write(&model, &filter, &())));
    let Ok(report) = reports.last().unwrap().as_ref().inspect_err(|error| agree::error(error))
    else {
        return assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    };
    json(report);
    let copy = Model::open(&out).unwrap();
    assert_eq!(copy.len() as u64, report.tensors);
    copy.entries().for_each(|entry| _ = entry.verify().unwrap());

    let mut written = Vec::from_iter(copy.entries().map(|entry| contents(&entry.into(), None)));
    let is_skipped = |tensor: &Selection<'_>| {
        report
            .notes
            .iter()
            .any(|it| matches!(it, Note::Skipped(it, _) if it.name() == tensor.name()))
    };
    for tensor in filter.select(&model).unwrap().filter(|it| !is_skipped(it)) {
        let is_pruned = tensor.name() == tensorwire::tf::CheckpointWriter::OBJECT_GRAPH;
        if let Some(expected) = contents(&tensor, cast).filter(|_| !is_pruned) {
            let is_it = |it: &Option<_>| it.as_ref() == Some(&expected);
            let found = written.iter().position(is_it);
            // `None` is a tensor that cannot be loaded within the limits.
            let found = found.or_else(|| written.iter().position(Option::is_none));
            written.swap_remove(found.unwrap_or_else(|| panic!("{tensor} is not in the output")));
        }
    }
});
