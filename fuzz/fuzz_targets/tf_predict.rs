//! TF Serving's requests and responses: as a model, by name, as a sparse tensor, and rewritten.

#![no_main]

use tensorwire::tf::{self, CooSparse, PredictRequestWriter, TensorWriter};
use tensorwire::{Format, Model, Options, Result, Tensor};
use tensorwire_fuzz::same;
use tensorwire_testing::{agree, files::Files};

type Decode = for<'a> fn(&'a [u8], &str) -> Result<Tensor<'a>>;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let kinds: [(_, Decode); 2] = [
        (Format::TfPredictRequest, tf::decode_input),
        (Format::TfPredictResponse, tf::decode_output),
    ];
    for (format, decode) in kinds {
        tensorwire_fuzz::containers(input, &[format]);
        _ = decode(input, "").and_then(|found| agree::tensor(&found)).inspect_err(agree::error);
        let Ok(model) = Files::single(input).open(&Options::new().format(format)) else { continue };
        // The input may be compressed.
        let message = model.read_root().unwrap();
        for entry in model.entries() {
            if let Ok(tensor) = entry.tensor() {
                same(&tensor, decode(&message, entry.name()));
                rewrite(entry.name(), &tensor);
            }
        }
        sparse(&model);
    }
});

/// Sends a tensor twice in one request, so that the second starts at an offset of the input's choice.
fn rewrite(name: &str, tensor: &Tensor<'_>) {
    let Ok(Some(bytes)) = agree::canonical_bytes(tensor) else { return };
    let Ok(writer) = TensorWriter::from_bytes(tensor.dtype(), &bytes, tensor.shape()) else {
        return;
    };
    let request = PredictRequestWriter::new(name).signature(name).output(name);
    let request = if bytes.len() > 8 { request.version(7) } else { request.version_label(name) };
    let request = request.input("", writer.clone()).aligned_behind(bytes.len());
    let request = request.input(name, writer.aligned(name.len().is_multiple_of(2))).to_vec();
    same(tensor, tf::decode_input(&request, name));
}

/// Takes the last three tensors for the parts of a sparse one, in the order of their usual names.
fn sparse(model: &Model) {
    let mut names: Vec<_> = model.entries().map(|entry| entry.name()).collect();
    names.sort_unstable();
    let Some(&[dense_shape, indices, values]) = names.last_chunk() else { return };
    let mut parts = CooSparse::default();
    parts.dense_shape_tensor_name = dense_shape.into();
    parts.indices_tensor_name = indices.into();
    parts.values_tensor_name = values.into();
    let tensor = parts.to_tensor(|name| Some(model.tensor(name)));
    _ = tensor.and_then(|tensor| agree::tensor(&tensor)).inspect_err(agree::error);
}
