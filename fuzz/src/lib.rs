//! What several targets do.

use tensorwire::jobs::Filter;
use tensorwire::{Format, Limit, Limits, Message, Model, Options, Result, Tensor, onnx, tf};
use tensorwire_testing::{agree, files::Files, repair};

/// The files that are packed in `input`, with their checksums mended.
pub fn files(input: &[u8], format: Option<Format>) -> Files {
    let mut files = Files::unpack(input);
    for (_, bytes) in &mut files.0 {
        repair::checksums(bytes, format == Some(Format::TfRecord));
    }
    files
}

/// Opens `input` as each of these formats, and reads all that there is.
pub fn containers(input: &[u8], formats: &[Format]) {
    for &format in formats {
        let options = Options::new().format(format).checksums(input.len().is_multiple_of(4));
        model(files(input, Some(format)).open(&options));
    }
}

/// Options under which no job takes long.
pub fn small() -> Options {
    let limits = [Limit::Expansion, Limit::Work]
        .iter()
        .fold(Limits::new(), |all, &it| all.with(it, 1 << 20));
    Options::new().limits(limits)
}

/// The model in `input`, whose format is mostly detected, so that the seeds open.
pub fn any_model(input: &[u8]) -> Option<Model> {
    let named = || Format::ALL[input.len() % Format::ALL.len()];
    let open = |format| {
        let options = Option::into_iter(format).fold(small(), Options::format);
        files(input, format).open(&options).inspect_err(agree::error).ok()
    };
    open(None).or_else(|| open(Some(named())))
}

/// Choices that depend only on `input`.
pub fn choices(input: &[u8]) -> fastrand::Rng {
    fastrand::Rng::with_seed(
        input.iter().fold(0, |sum, &byte| sum.rotate_left(7) ^ u64::from(byte)),
    )
}

/// Any filter.
pub fn filter(rng: &mut fastrand::Rng) -> Filter {
    match rng.u8(..12) {
        0 => Filter::new().include("*e*").exclude("*bias*"),
        1 => Filter::new().drop_optimizer(true),
        2 => Filter::new().scope("*"),
        3..6 => Filter::new().weights(true),
        _ => Filter::new(),
    }
}

/// Checks that a report can be written as JSON.
pub fn json(report: &impl serde::Serialize) {
    serde_json::to_writer(std::io::sink(), report).unwrap();
}

/// Reads every value and every description.
pub fn model(opened: Result<Model>) {
    let Ok(model) = opened.inspect_err(agree::error) else { return };
    agree::model(&model);
    _ = model.onnx_info().inspect_err(agree::error);
    _ = model.model_spec().inspect_err(agree::error);
    _ = model.envelope().inspect_err(agree::error);
    for graph in model.meta_graphs().inspect_err(agree::error).into_iter().flatten() {
        graph.signatures.values().for_each(|signature| printable(&signature.to_text()));
    }
}

/// Checks that text from a file cannot control a terminal.
pub fn printable(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}

/// Checks that two tensors are equal, if the first can be read and is not huge.
pub fn same(original: &Tensor<'_>, copy: Result<Tensor<'_>>) {
    if let Ok(Some(bytes)) = agree::canonical_bytes(original) {
        let copy = copy.unwrap();
        assert_eq!((copy.dtype(), copy.shape()), (original.dtype(), original.shape()));
        assert_eq!(agree::canonical_bytes(&copy).unwrap(), Some(bytes));
    }
}

/// Writes a tensor with each writer that has its dtype, and reads it back.
pub fn rewrite(tensor: &Tensor<'_>) {
    let Ok(Some(bytes)) = agree::canonical_bytes(tensor) else { return };
    let (dtype, shape) = (tensor.dtype(), tensor.shape());
    let aligned = bytes.len().is_multiple_of(3);
    let strings = tensor.strings().ok().filter(|_| dtype == tensorwire::DType::String);
    let strings: Option<Vec<&[u8]>> = strings.map(Iterator::collect);
    macro_rules! through {
        ($format:ident) => {
            let writer = match &strings {
                Some(strings) => $format::TensorWriter::from_strings(strings, shape),
                None => $format::TensorWriter::from_bytes(dtype, &bytes, shape),
            };
            if let Ok(writer) = writer {
                same(tensor, $format::decode_tensor(&writer.aligned(aligned).to_vec()));
            }
        };
    }
    through!(tf);
    through!(onnx);
}
