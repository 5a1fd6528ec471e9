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
    assert_eq!(noted(WeightNote::Computed), ["conv.bias#computed", "conv.weight#computed"]);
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
    assert_eq!(computed, names(&model, |weight| weight.name().ends_with("#computed")));

    for weight in open("weights/not_understood.onnx").weights().unwrap() {
        assert_eq!(weight.note(), Some(WeightNote::UnknownQuantization), "{weight:?}");
        assert!(weight.is_as_stored() && !weight.is_name_inferred());
    }
}

#[test]
fn a_weight_tells_what_its_name_assumes_and_whether_it_is_joined() {
    let (script, joined) = (open("weights/script.onnx"), open("weights/joined.onnx"));
    for (model, name, layer, entries) in [
        (&script, "head.weight", Some("Linear"), 0),
        (&script, "act.weight", Some("PReLU"), 0),
        (&script, "old.bias", None, 0),
        (&open("weights/dynamo.onnx"), "fc.weight", None, 0),
        (&joined, "lstm.bias_hh_l1_reverse", Some("LSTM"), 1),
        (&joined, "traced.weight_hh_l0", None, 1),
        (&joined, "apart.in_proj_weight", Some("MultiheadAttention"), 3),
        (&joined, "q.lora_B.task.weight", Some("Linear"), 0),
    ] {
        let weight = model.weight(name).unwrap();
        assert_eq!((weight.assumed_layer(), weight.is_joined()), (layer, entries > 0), "{name}");
        assert_eq!(weight.entries().count(), entries.max(1), "{name}");
        assert!(!weight.is_joined() || !weight.is_as_stored());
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
    assert_eq!(names(&model, |_| true), ["onnx::Conv_1#computed", "onnx::Conv_2#computed"]);
}

/// A graph with a node for each line `OP NAME INPUT… > OUTPUT`. An input `w=2x3` is an initializer.
fn sketch(lines: &str) -> Model {
    let (mut stored, mut nodes) = (BTreeMap::new(), Vec::new());
    for line in lines.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let [op, name, inputs @ .., ">", output] = &words[..] else { panic!("{line}") };
        for (name, shape) in inputs.iter().filter_map(|input| input.split_once('=')) {
            let dims: Vec<usize> = shape.split('x').map(|dim| dim.parse().unwrap()).collect();
            stored.insert(name, floats(name, &dims, &vec![0.5; dims.iter().product()]));
        }
        let inputs: Vec<_> = inputs.iter().filter_map(|input| input.split('=').next()).collect();
        let (domain, op) = op.rsplit_once('.').unwrap_or(("", op));
        nodes.push(node(op, name, &inputs, output).bytes(7, domain));
    }
    Model::from_bytes(graph(stored.into_values().collect(), nodes)).unwrap()
}

fn assert_names(cases: &[(&str, &str)]) {
    for (lines, expected) in cases {
        let model = sketch(lines);
        assert_eq!(names(&model, |_| true).join(" "), *expected, "{lines}");
        for weight in model.weights().unwrap() {
            let is_computed = weight.note() == Some(WeightNote::Computed);
            assert_eq!(is_computed, weight.name().ends_with("#computed"), "{weight:?}");
        }
    }
}

#[test]
fn what_an_optimizer_computed_has_no_trained_name() {
    assert_names(&[
        // onnxruntime's fusions.
        (
            "Conv /c/Conv x ConvBnFusion_W_c.weight=2x2x1 ConvBnFusion_BN_B_n.bias=2 > y",
            "c.bias#computed c.weight#computed",
        ),
        ("Conv /c/Conv x c.weight=2x2x1 ConvAddFusion_B_c.bias=2 > y", "c.bias#computed c.weight"),
        ("Conv c x ConvMulFusion_W_c.weight=2x2x1 > y", "ConvMulFusion_W_c.weight#computed"),
        ("Gemm g x MatMulBnFusion_GemmB_w=2x2 > y", "MatMulBnFusion_GemmB_w#computed"),
        (
            "Conv n/c/Conv2D x ConvBnFusion_W_n/c/Conv2D/ReadVariableOp:0=2x2x1x1 > y",
            "c/kernel#computed",
        ),
        (
            "com.microsoft.nchwc.Conv c x reorder_token_2=8x2x1x1 c.bias=8 > y",
            "c.bias reorder_token_2#computed",
        ),
        (
            "com.microsoft.Attention a x Attention_0_qkv_weight=2x6 > y",
            "Attention_0_qkv_weight#computed",
        ),
        // onnxscript folds a batch norm in place, and later tools drop its metadata.
        (
            "Conv node_Conv_1 x c.weight=2x2x1 c.bias=2 > getitem_3
             Add node_add getitem_3 position=2x1 > add",
            "c.bias#computed c.weight#computed position",
        ),
        (
            "Gemm node_Gemm_1 x fc.weight=2x2 fc.bias=2 > /n/BatchNormalization_output_0",
            "fc.bias#computed fc.weight#computed",
        ),
        (
            "Conv node_Conv_1 x c.weight=2x2x1 c.weight_bias=2 > relu",
            "c.bias#computed c.weight#computed",
        ),
        (
            "com.microsoft.nchwc.Conv c x reorder=8x2x1x1 c.weight_bias=8 > relu",
            "c.bias#computed reorder#computed",
        ),
        // A folded constant has the name of the op that made it.
        (
            "MatMul node_matmul x mul_3=2x2 > matmul
             Add node_add matmul fc.bias=2 > add",
            "fc.bias fc.weight#computed",
        ),
        ("MatMul /fc/MatMul x /fc/Mul_output_0=2x2 > y", "fc.weight#computed"),
        ("MatMul /fc/MatMul x /fc/Transpose_output_0=2x2 > y", "fc.weight"),
        ("Mul n/bn/batchnorm/mul_1 x n/bn/batchnorm/mul:0=2 > y", "n/bn/batchnorm/mul:0#computed"),
        ("Mul scaling x mul=2 > y", "mul"),
        // These ops take a parameter as it is, so that it would have kept its name.
        (
            "LayerNormalization /n/LayerNormalization x onnx::LayerNormalization_4=2 n.bias=2 > y",
            "n.bias onnx::LayerNormalization_4#computed",
        ),
        ("LSTM /r/LSTM x onnx::LSTM_5=1x8x2 > y", "onnx::LSTM_5#computed"),
        ("Conv Conv_0 x 497=2x2x1 c.bias=2 > y", "497#computed c.bias"),
        ("Conv Conv_0 x 1=2x2x1 2=2 > y", "1 2"),
    ]);
}

#[test]
fn a_stored_name_may_end_like_a_computed_one() {
    let model = sketch("Conv /c/Conv x onnx::Conv_1=2x2x1 c.weight#computed=2 > y");
    assert_eq!(names(&model, |_| true), ["c.weight#computed", "c.weight#computed#2"]);
}

#[test]
fn a_key_of_a_module_dict_is_not_taken_for_a_module() {
    assert_names(&[
        (
            "MatMul /q/base_layer/MatMul x onnx::MatMul_1=2x2 > a
             MatMul /q/french/MatMul x onnx::MatMul_2=2x2 > b",
            "onnx::MatMul_2 q.base_layer.weight",
        ),
        ("MatMul /head/default/MatMul x onnx::MatMul_1=2x2 > a", "onnx::MatMul_1"),
        (
            "MatMul /q/en/MatMul x onnx::MatMul_1=2x2 > a
             MatMul /q/en_1/MatMul a onnx::MatMul_2=2x2 > b",
            "onnx::MatMul_1 onnx::MatMul_2",
        ),
        (
            "MatMul /q/en/MatMul x onnx::MatMul_1=2x2 > a
             MatMul /q/en_1/MatMul a onnx::MatMul_1=2x2 > b",
            "q.en.weight",
        ),
    ]);
}

#[test]
fn merged_decoders_have_the_names_of_one() {
    assert_names(&[(
        "MatMul /fc/MatMul x onnx::MatMul_1_merged_0=2x2 > a
         Add /fc/Add fc.bias_merged_0=2 a > b
         MatMul /out/MatMul b onnx::MatMul_1_merged_1=2x2 > c",
        "fc.bias fc.weight out.weight",
    )]);
}

#[test]
fn a_quantizer_changes_neither_name_nor_shape() {
    for (stored, dims, is_turned_back) in [
        ("fc.weight_Q4G32", [2, 3], false),
        ("fc.weight_DQ_Q4_T", [2, 3], false),
        ("fc.weight_merged_0_quantized", [2, 3], false),
        ("fc.weight_Transposed_1_quantized", [3, 2], false),
        ("fc.weight_DQ_Q4", [3, 2], true),
    ] {
        let values = onnx::tensor(stored, onnx::UINT8, &dims).bytes(onnx::RAW_DATA, [1; 6]);
        let mut nodes = vec![node("DequantizeLinear", "", &[stored, "s"], "w")];
        if is_turned_back {
            nodes.push(node("Transpose", "", &["w"], &format!("{stored}_output_transposed")));
        }
        let model = Model::from_bytes(graph(vec![values, floats("s", &[], &[2.0])], nodes));
        assert_eq!(model.unwrap().weight("fc.weight").unwrap().shape(), [2, 3], "{stored}");
    }
}

#[test]
fn floats_that_a_quantizer_left_behind_are_no_weight() {
    let values = onnx::tensor("val_0_Q4G32", onnx::UINT8, &[2]).bytes(onnx::RAW_DATA, [1, 2]);
    let stored = vec![floats("val_0", &[2], &[2.0, 4.0]), values, floats("s", &[], &[2.0])];
    let nodes = vec![node("DequantizeLinear", "", &["val_0_Q4G32", "s"], "w")];
    assert_eq!(names(&Model::from_bytes(graph(stored, nodes)).unwrap(), |_| true), ["val_0"]);
}

/// Work that is quadratic in the inputs of a node would take minutes here.
#[test]
fn a_node_may_take_any_number_of_quantized_weights() {
    let bytes = |name: &str, dims: &[i64], data: &[u8]| {
        onnx::tensor(name, onnx::UINT8, dims).bytes(onnx::RAW_DATA, data)
    };
    let weights: Vec<_> = (0..50_000).map(|i| format!("w{i}")).collect();
    let mut stored = vec![floats("s", &[], &[0.5]), bytes("z", &[], &[1])];
    stored.extend(weights.iter().map(|name| bytes(name, &[2], &[3, 5])));
    let mut inputs = vec!["s", "z"];
    inputs.extend(weights.iter().flat_map(|name| [name, "s", "z"]));
    let concat = node("QLinearConcat", "", &inputs, "y").bytes(7, "com.microsoft");
    let model = Model::from_bytes(graph(stored, vec![concat])).unwrap();
    assert_eq!(model.weights().unwrap().len(), weights.len());
    let mut last = [0f32; 2];
    model.weight("w49999").unwrap().copy_to(&mut last).unwrap();
    assert_eq!(last, [1.0, 2.0]);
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
    let sparse = onnx::sparse(&values, &indices, &[1 << 10, 1 << 10]);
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
