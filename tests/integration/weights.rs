//! Weights: their names, layouts and values, and what they may cost.

use std::collections::BTreeMap;

use tensorwire::half::f16;
use tensorwire::{DType, ErrorKind, Limit, Limits, Model, Options, Selection, Weight, WeightNote};
use tensorwire_testing::wire::{Wire, message, onnx};
use tensorwire_testing::{map, testdata, weights};

fn open(name: &str) -> Model {
    Model::open(testdata::path(name)).unwrap()
}

fn names(model: &Model, wanted: impl Fn(&Weight<'_>) -> bool) -> Vec<&str> {
    let mut names: Vec<_> = model.weights().unwrap().filter(wanted).map(|w| w.name()).collect();
    names.sort_unstable();
    names
}

#[test]
fn exports_give_back_the_weights_that_went_in() {
    for file in testdata::EXPORTS {
        let reference = open(&format!("{}.weights.onnx", file.split('.').next().unwrap()));
        let expected: BTreeMap<_, _> = reference.entries().map(|e| (e.name(), e)).collect();
        for model in [open(file), map(&Options::new(), testdata::path(file)).unwrap()] {
            assert_eq!(names(&model, |_| true), Vec::from_iter(expected.keys().copied()), "{file}");
            for weight in model.weights().unwrap() {
                let entry = expected[weight.name()];
                assert_eq!((weight.dtype(), weight.shape()), (entry.dtype(), entry.shape()));
                let values = weights::values(weight).unwrap();
                assert_eq!(values, weights::streamed(&entry.into()).unwrap(), "{weight:?}");
                let mean = |statistics: tensorwire::Statistics| statistics.mean().unwrap();
                let error = mean(weight.statistics().unwrap()) - mean(entry.statistics().unwrap());
                assert!(error.abs() < 1e-6, "{weight:?}");
            }
        }
    }
}

#[test]
fn a_weight_tells_how_it_was_found() {
    let model = open("weights/script.onnx");
    let noted = |note| names(&model, |weight| weight.note() == Some(note));
    assert_eq!(noted(WeightNote::Computed), ["conv.bias", "conv.weight"]);
    assert_eq!(
        noted(WeightNote::Unnamed),
        names(&model, |weight| weight.name().starts_with("onnx::"))
    );
    let is_stored = |w: &Weight<'_>| !w.is_name_inferred() && w.note().is_none();
    let stored = [
        "copy.bias",
        "keyed.dict.a.bias",
        "lends.bias",
        "lends.norm.weight",
        "logit_scale",
        "old.bias",
        "shared.weight",
    ];
    assert_eq!(names(&model, is_stored), stored);
    let error = model.weight("head.wieght").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("\"head.weight\""), "{error}");

    let model = open("weights/dynamo.onnx");
    let computed = names(&model, |weight| weight.note() == Some(WeightNote::Computed));
    assert_eq!(computed, ["conv.bias", "conv.weight", "exp"]);

    for weight in open("weights/not_understood.onnx").weights().unwrap() {
        assert_eq!(weight.note(), Some(WeightNote::UnknownQuantization), "{weight:?}");
        assert!(weight.is_as_stored() && !weight.is_name_inferred());
    }
}

#[test]
fn the_packed_parts_stay_available() {
    let model = open("weights/quantized.onnx");
    let weight = model.weight("nbits4_packed").unwrap();
    let quantization = weight.quantization().unwrap();
    assert_eq!((quantization.bits(), quantization.block_size()), (4, Some(16)));
    assert_eq!((weight.stored_shape(), quantization.axis()), (&[3, 41][..], Some(1)));
    let parts: Vec<_> = weight.entries().map(|entry| entry.name()).collect();
    assert_eq!(parts, ["nbits4_packed_Q4", "nbits4_packed_scales", "nbits4_packed_zeros"]);
    assert_eq!(weight.entry().dtype(), DType::U8);
    assert_eq!(weight.copy_to(&mut [0u8; 123]).unwrap_err().kind(), ErrorKind::Mismatch);
    assert_eq!(weight.narrow(1, 0..4).unwrap_err().kind(), ErrorKind::Mismatch);

    let (mut singles, mut halves) = ([0f32; 123], [f16::ZERO; 123]);
    weight.copy_to(&mut singles).unwrap();
    weight.convert_to(&mut halves).unwrap();
    assert_eq!(halves, singles.map(f16::from_f32));
}

#[test]
fn a_checkpoint_has_only_the_variables_of_its_model() {
    let model = open("mlp");
    assert_eq!(model.weights().unwrap().map(|weight| weight.len()).sum::<u64>(), 643);
    for weight in model.weights().unwrap() {
        assert_eq!(Some(weight.name()), weight.entry().human_name());
    }
}

fn node(op: &str, name: &str, inputs: &[&str], output: &str) -> Wire {
    message().each(1, inputs).bytes(2, output).bytes(3, name).bytes(4, op)
}

fn with_int(node: Wire, name: &str, value: usize) -> Wire {
    node.bytes(5, message().bytes(1, name).int(3, value as i64).int(20, 2))
}

fn graph(initializers: Vec<Wire>, nodes: Vec<Wire>) -> Vec<u8> {
    let graph = message().each(onnx::INITIALIZER, initializers).each(onnx::NODE, nodes);
    onnx::header().bytes(onnx::GRAPH, graph).0
}

fn floats(name: &str, dims: &[usize], values: &[f32]) -> Wire {
    let dims: Vec<_> = dims.iter().map(|&dim| dim as i64).collect();
    let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    onnx::tensor(name, onnx::FLOAT, &dims).bytes(onnx::RAW_DATA, bytes)
}

/// Checks the whole and an odd part of `fc.weight`, read from memory and from a file.
fn assert_matrix(file: Vec<u8>, expected: impl Fn(usize, usize) -> f32) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    std::fs::write(&path, &file).unwrap();
    for model in [Model::from_bytes(file).unwrap(), Model::open(path).unwrap()] {
        let weight = model.weight("fc.weight").unwrap();
        let &[rows, columns] = weight.shape() else { panic!("{weight:?}") };
        for (rows, columns) in [(0..rows, 0..columns), (3..rows - 1, 37..columns - 2)] {
            let part = Selection::from(weight).narrow(0, rows.clone()).unwrap();
            let part = part.narrow(1, columns.clone()).unwrap();
            let mut bytes = Vec::new();
            for row in rows {
                for column in columns.clone() {
                    bytes.extend_from_slice(&expected(row as usize, column as usize).to_le_bytes());
                }
            }
            assert!(weights::streamed(&part).unwrap() == bytes, "{part:?}");
            assert!(weights::copied(&part).unwrap() == bytes, "{part:?}");
        }
    }
}

#[test]
fn a_transpose_is_right_across_tiles_bands_and_threads() {
    let (rows, columns) = (2053, 2061);
    let values: Vec<f32> = (0..rows * columns).map(|at| at as f32).collect();
    let stored = floats("onnx::MatMul_1", &[rows, columns], &values);
    let product = node("MatMul", "/fc/MatMul", &["x", "onnx::MatMul_1"], "y");
    assert_matrix(graph(vec![stored], vec![product]), |row, column| values[column * columns + row]);
}

#[test]
fn scales_are_right_across_tiles() {
    let (rows, columns) = (141usize, 1103usize);
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<u8> = (0..rows * columns).map(|_| random.u8(..)).collect();
    // A block of 0 is one scale for each index on the axis.
    for (axis, block, as_varints) in
        [(0, 0, false), (1, 0, true), (0, 50, false), (1, 50, false), (1, 2000, false)]
    {
        let mut groups = vec![rows, columns];
        match block {
            0 => groups = vec![groups[axis]],
            _ => groups[axis] = groups[axis].div_ceil(block),
        }
        let scales: Vec<f32> = (0..groups.iter().product()).map(|_: usize| random.f32()).collect();
        let stored = onnx::tensor("onnx::MatMul_1", onnx::UINT8, &[rows as i64, columns as i64]);
        let stored = match as_varints {
            true => stored.bytes(
                onnx::INT32_DATA,
                values.iter().fold(message(), |run, &value| run.varint(value.into())),
            ),
            false => stored.bytes(onnx::RAW_DATA, &values),
        };
        let dequantize = node("DequantizeLinear", "", &["onnx::MatMul_1", "s"], "w");
        let dequantize = with_int(with_int(dequantize, "axis", axis), "block_size", block);
        let nodes = vec![dequantize, node("MatMul", "/fc/MatMul", &["x", "w"], "y")];
        assert_matrix(graph(vec![stored, floats("s", &groups, &scales)], nodes), |column, row| {
            let group = match (block, axis) {
                (0, _) => [row, column][axis],
                (_, 0) => row / block * columns + column,
                _ => row * groups[1] + column / block,
            };
            f32::from(values[row * columns + column]) * scales[group]
        });
    }
}

#[test]
fn an_older_quantizer_transposed_a_linear_without_saying_so() {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let stored =
        ["fc.weight", "conv1d.weight", "old.weight"].map(|name| floats(name, &[2, 3], &values));
    let nodes = vec![
        node("MatMul", "/fc/Gemm_MatMul", &["x", "fc.weight"], "a"),
        node("Reshape", "/conv1d/Reshape", &["a", "shape"], "b"),
        node("MatMul", "/conv1d/Gemm_MatMul", &["b", "conv1d.weight"], "c"),
        node("MatMul", "Gemm_7_MatMul", &["c", "old.weight"], "d"),
    ];
    let model = Model::from_bytes(graph(stored.into(), nodes)).unwrap();
    let found: Vec<_> = model.weights().unwrap().map(|w| (w.shape()[0], w.note())).collect();
    assert_eq!(found, [(3, None), (2, None), (2, Some(WeightNote::UnknownLayout))]);
}

#[test]
fn a_name_with_two_claims_goes_to_neither() {
    let stored = vec![
        floats("onnx::Conv_1", &[1, 1, 1], &[1.0]),
        floats("onnx::Conv_2", &[1, 1, 1], &[2.0]),
    ];
    let nodes = vec![
        node("Conv", "/a.b/Conv", &["x", "onnx::Conv_1"], "y"),
        node("Conv", "/a/b/Conv", &["y", "onnx::Conv_2"], "z"),
    ];
    let model = Model::from_bytes(graph(stored, nodes)).unwrap();
    assert_eq!(names(&model, |_| true), ["onnx::Conv_1", "onnx::Conv_2"]);
}

#[test]
fn a_damaged_weight_is_listed_and_fails_when_it_is_read() {
    let short = floats("onnx::MatMul_1", &[2, 3], &[1.0]);
    let nodes = vec![node("MatMul", "/fc/MatMul", &["x", "onnx::MatMul_1"], "y")];
    let model = Model::from_bytes(graph(vec![short, onnx::tensor("1", 999, &[2])], nodes)).unwrap();
    assert_eq!(
        names(&model, |weight| weight.shared().is_err() && weight.verify().is_err()),
        ["1", "fc.weight"]
    );
}

#[test]
fn limits_hold() {
    let refusal = |file: &[u8], limit, value| {
        let options = Options::new().limits(Limits::new().with(limit, value));
        let model = options.load(file.to_vec()).unwrap();
        let read = model.weights().and_then(|mut all| all.try_for_each(|w| w.shared().map(drop)));
        assert_eq!(read.unwrap_err().kind(), ErrorKind::Limit(limit));
    };
    let product = |i| node("MatMul", &format!("/fc{i}/MatMul"), &["x", "onnx::MatMul_1"], "y");
    let tied =
        graph(vec![floats("onnx::MatMul_1", &[8, 8], &[0.5; 64])], (0..100).map(product).collect());
    assert_eq!(Model::from_bytes(tied.clone()).unwrap().weights().unwrap().len(), 100);
    refusal(&tied, Limit::Work, 20_000);
    refusal(&tied, Limit::Memory, 20_000);

    let (values, indices) =
        (floats("onnx::MatMul_1", &[1], &[1.0]), onnx::integers("", &[1], &[0]));
    let sparse = onnx::sparse(&values, &indices, &[1 << 20, 1 << 20]);
    let body = message().bytes(onnx::SPARSE_INITIALIZER, sparse).bytes(onnx::NODE, product(0));
    refusal(&onnx::header().bytes(onnx::GRAPH, body).0, Limit::Expansion, 1 << 20);
}

#[test]
fn corrupted_exports_are_read_or_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    for file in testdata::EXPORTS {
        let sound = std::fs::read(testdata::path(file)).unwrap();
        for _ in 0..40 {
            let mut bytes = sound.clone();
            let at = random.usize(..bytes.len());
            bytes[at] ^= 1 << random.u8(..7);
            Model::from_bytes(bytes).iter().for_each(weights::check);
        }
    }
}
