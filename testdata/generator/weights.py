"""Graphs as exporters and quantizers write them, each beside the weights that went into it.

`NAME.weights.onnx` has only initializers: NumPy's values before the export, or what onnxruntime
computes from quantized ones. scripts/weights checks the same rules on the real exporters.
"""

from pathlib import Path
from typing import Any

import keras
import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from onnx import helper, numpy_helper
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
MICROSOFT = {"domain": "com.microsoft"}


class Export:
    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.graph = helper.make_graph([], "g", [onnx.ValueInfoProto(name="x")], [])
        self.weights: dict[str, Any] = {}

    def floats(self, *shape: int, dtype: Any = np.float32) -> Any:
        return self.random.uniform(0.1, 1, shape).astype(dtype)

    def integers(self, dtype: Any, *shape: int) -> Any:
        limits = ml_dtypes.iinfo(dtype)
        return self.random.integers(limits.min, int(limits.max) + 1, shape).astype(dtype)

    def trained(self, name: str, *shape: int) -> Any:
        self.weights[name] = self.floats(*shape)
        return self.weights[name]

    def store(self, name: str, values: Any) -> str:
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def kept(self, name: str, *shape: int) -> str:
        return self.store(name, self.trained(name, *shape))

    def node(self, op: str, name: str, *inputs: str, out: str = "", **attributes: Any) -> str:
        out = out or f"{name}_output_0"
        self.graph.node.append(helper.make_node(op, inputs, [out], name, **attributes))
        return out

    def run(self, op: str, *inputs: Any, **attributes: Any) -> Any:
        """What onnxruntime makes of arrays, or of initializers by their names."""
        stored = {tensor.name: tensor for tensor in self.graph.initializer}
        names = [x if isinstance(x, str) else f"input{i}" for i, x in enumerate(inputs)]
        tensors = [
            stored[name] if name in stored else numpy_helper.from_array(np.asarray(x), name)
            for name, x in zip(names, inputs, strict=True)
        ]
        node = helper.make_node(op, names, ["y"], **attributes)
        graph = helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name="y")], tensors)
        model = helper.make_model(graph, opset_imports=OPSETS, ir_version=10)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {})[0]


def save_weights(weights: dict[str, Any], path: Path) -> None:
    tensors = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    onnx.save(helper.make_model(helper.make_graph([], "weights", [], [], tensors)), path)


def script(e: Export) -> None:
    def linear(scope: str, name: str, *shape: int) -> str:
        """`name` is empty where the graph does not decide it."""
        stored = f"onnx::MatMul_{len(e.graph.node)}"
        values = e.trained(name, *shape).T if name else e.trained(stored, *shape)
        return e.node("MatMul", f"{scope}MatMul", "x", e.store(stored, values))

    linear("/head/", "head.weight", 17, 35)
    e.node("Gather", "/encoder/embed/Gather", e.kept("shared.weight", 5, 2), "x")
    e.weights["encoder.embed.weight"] = e.weights["shared.weight"]
    linear("/body/body.0/body.0.1/", "body.0.1.weight", 2, 3)
    linear("/encoder/layer.1/q/", "encoder.layer.1.q.weight", 3, 3)
    # A second call, a tied layer, and a layer whose own name has a number.
    linear("/fc/", "fc.weight", 2, 2)
    first = e.graph.node[-1].input[1]
    for i, scope in enumerate(["fc_1", "tied"]):
        alias = e.node("Identity", f"Identity_{i}", first, out=f"onnx::MatMul_90{i}")
        e.node("MatMul", f"/{scope}/MatMul", "x", alias)
    e.weights["tied.weight"] = e.weights["fc.weight"]
    linear("/fc_2/", "fc_2.weight", 2, 2)
    # A ModuleDict has no scope: a bias shows it, and a sibling without one stays unnamed.
    product = linear("/keyed/a/", "keyed.dict.a.weight", 2, 3)
    e.node("Add", "/keyed/a/Add", e.kept("keyed.dict.a.bias", 2), product)
    linear("/keyed/b/", "", 2, 3)
    # No Linear has other ops.
    e.node("Relu", "/custom/Relu", linear("/custom/", "", 3, 2))
    # Older exporters name no nodes. A bias tells the layer, unless its module has more.
    e.node("Add", "Add_1", e.kept("old.bias", 2), linear("1_", "old.weight", 2, 3))
    e.node("Add", "Add_2", e.kept("lends.bias", 2), linear("2_", "", 3, 2))
    e.node("Mul", "Mul_3", "x", e.kept("lends.norm.weight", 2))
    # Equal parameters are stored once.
    e.weights["copy.bias"] = e.weights["old.bias"]
    e.node("Add", "/copy/Add", "x", e.node("Identity", "Identity_2", "old.bias", out="copy.bias"))
    folded = [e.trained("conv.weight#computed", 2, 1, 3, 3), e.trained("conv.bias#computed", 2)]
    e.node("Conv", "/conv/Conv", "x", *map(e.store, ["onnx::Conv_7", "onnx::Conv_8"], folded))
    slope = e.trained("act.weight", 3).reshape(3, 1, 1)
    e.node("PRelu", "/act/PRelu", "x", e.store("onnx::PRelu_9", slope))
    e.node("Mul", "/Mul", "x", e.kept("logit_scale"))
    mask = e.node("Constant", "/Constant", value=numpy_helper.from_array(e.floats(2, 2)))
    e.node("Reshape", "/Reshape", e.node("Add", "/Add", "x", mask), e.store("12", [2, -1]))


def dynamo(e: Export) -> None:
    def call(op: str, function: str, module: str, kind: str, arguments: str, *inputs: str) -> None:
        e.node(op, f"node_{len(e.graph.node)}", *inputs)
        fx = f"%y : [num_users=1] = call_function[target=torch.ops.aten.{function}.default]"
        properties = {
            "fx_node": f"{fx}(args = ({arguments}), kwargs = {{}})",
            "name_scopes": str(["", module, function]),
            "class_hierarchy": str(["Net", f"torch.nn.modules.{kind}", f"aten.{function}.default"]),
        }
        for key, value in properties.items():
            e.graph.node[-1].metadata_props.add(key=f"pkg.torch.onnx.{key}", value=value)

    def folded(name: str, values: Any, *sources: str) -> str:
        key = "pkg.onnxscript.optimizer.folded_from"
        e.graph.value_info.add(name=name).metadata_props.add(key=key, value=str(list(sources)))
        return e.store(name, values)

    table = e.kept("head.weight", 5, 2)
    call("Gather", "embedding", "embed", "sparse.Embedding", "%p_head_weight, %x", table, "x")
    e.weights["embed.weight"] = e.weights[table]
    copy = folded("val_0", e.weights[table].T, table)
    call("MatMul", "linear", "head", "linear.Linear", "%x, %p_head_weight", "x", copy)
    inner = e.store("val_1", e.trained("attn.in_proj_weight", 6, 2).T)
    call("MatMul", "linear", "attn", "Attention", "%x, %p_attn_in_proj_weight", "x", inner)
    e.node("MatMul", "bare", "x", folded("val_2", e.trained("fc.weight", 3, 2).T, "fc.weight"))
    e.node("MatMul", "computed", "x", folded("exp", e.trained("exp#computed", 2, 2), "log_gain"))
    e.node("Add", "mask", "x", folded("where", e.floats(2, 2), "arange"))
    e.node("Mul", "cache", "x", e.store("inv_freq", e.floats(2)))
    bias = e.store("conv.weight_bias", e.trained("conv.bias#computed", 2))
    kernel = e.store("conv.weight", e.trained("conv.weight#computed", 2, 1, 1, 1))
    e.node("Conv", "fused", "x", kernel, bias)
    # `linear` is given a product, once with a record of the fold and once without.
    scaled = e.trained("scaled.weight#computed", 3, 2).T
    scaled = folded("val_3", scaled, "mul", "scaled.weight", "val_9")
    old = e.store("val_4", e.trained("old.weight#computed", 3, 2).T)
    for module, matrix in ("scaled", scaled), ("old", old):
        call("MatMul", "linear", module, "Scaled", f"%x, %mul, %p_{module}_bias", "x", matrix)
        e.node("Add", f"{module}_add", e.graph.node[-1].output[0], e.kept(f"{module}.bias", 3))
    # A cast and two transpositions leave a parameter as it was.
    twice = folded("val_5", e.trained("twice", 2, 3), "_to_copy", "t_1", "twice")
    call("MatMul", "linear", "", "Net", "%x, %t_1", "x", twice)
    names = [name for name in e.weights if "#" not in name]
    names += ["conv.weight", "scaled.weight", "old.weight", "log_gain"]
    lines = [f"p_{name.replace('.', '_')}: PARAMETER target='{name}'" for name in names]
    lines += ["b_inv_freq: BUFFER target='inv_freq' persistent=False"]
    key = "pkg.torch.export.ExportedProgram.graph_signature"
    e.graph.metadata_props.add(key=key, value="\n".join(lines))


def joined(e: Export) -> None:
    """Parameters that the exporters put together or take apart."""

    def stacked(path: str, gates: str, order: str, ends: list[str], inputs: int) -> list[Any]:
        """W, R and B of a layer with two units. `gates` is PyTorch's order, and `order` ONNX's."""

        def reordered(member: str, *columns: int) -> Any:
            values = e.trained(f"{path}.{member}", 2 * len(gates), *columns)
            by_gate = dict(zip(gates, np.split(values, len(gates)), strict=True))
            return np.concatenate([by_gate[gate] for gate in order])

        biases = [[reordered(f"bias_{side}_{end}") for side in ("ih", "hh")] for end in ends]
        return [
            np.stack([reordered(f"weight_ih_{end}", inputs) for end in ends]),
            np.stack([reordered(f"weight_hh_{end}", 2) for end in ends]),
            np.stack([np.concatenate(both) for both in biases]),
        ]

    def made_up(op: str, values: Any) -> str:
        return e.store(f"onnx::{op}_{len(e.graph.initializer)}", values)

    for op, node, inputs in [
        ("LSTM", "/lstm/LSTM", stacked("lstm", "ifco", "iofc", ["l0", "l0_reverse"], 3)),
        ("LSTM", "/lstm/LSTM_1", stacked("lstm", "ifco", "iofc", ["l1", "l1_reverse"], 4)),
        ("GRU", "/body/gru/GRU", stacked("body.gru", "rzh", "zrh", ["l0"], 5)),
        ("RNN", "/rnn/RNN", stacked("rnn", "i", "i", ["l0"], 3)),
    ]:
        e.node(op, node, "x", *(made_up(op, values) for values in inputs), hidden_size=2)
    # dynamo lists what went into each. Its optimizer has left the last step of the biases undone.
    names: list[str] = []
    before = set(e.weights)
    inputs = stacked("traced", "ifco", "iofc", ["l0"], 3)
    for kind, values in zip(["weight_ih", "weight_hh", "bias"], inputs, strict=True):
        sources = sorted(name for name in set(e.weights) - before if kind in name)
        names.append(e.store(f"val_{len(names)}", values[0] if kind == "bias" else values))
        key = "pkg.onnxscript.optimizer.folded_from"
        info = e.graph.value_info.add(name=names[-1])
        info.metadata_props.add(key=key, value=str([*sources, "val_9", "zeros"]))
    bias = e.node("Unsqueeze", "Unsqueeze_1", names.pop())
    e.node("LSTM", "LSTM_1", "x", *names, bias, hidden_size=2)

    def attention(path: str, matrices: list[Any], biases: list[Any]) -> None:
        for i, matrix in enumerate(matrices):
            end = f"_{i}" if i else ""
            product = e.node("MatMul", f"/{path}/MatMul{end}", "x", made_up("MatMul", matrix.T))
            for bias in biases[i : i + 1]:
                e.node("Add", f"/{path}/Add{end}", made_up("Add", bias), product)
        e.node("Gemm", f"/{path}/Gemm", "x", e.kept(f"{path}.out_proj.weight", 2, 2), transB=1)

    for path, cuts in ("cross", [2]), ("apart", [2, 4]):
        both = e.trained(f"{path}.in_proj_weight", 6, 2), e.trained(f"{path}.in_proj_bias", 6)
        attention(path, *(np.split(values, cuts) for values in both))
    attention("own", [e.trained("own.in_proj_weight", 6, 2)], [])
    widths = {"q": 2, "k": 3, "v": 5}
    attention("wide", [e.trained(f"wide.{x}_proj_weight", 2, widths[x]) for x in "qkv"], [])
    for scope, name, shape in [
        ("base_layer", "base_layer", (4, 3)),
        ("task", "lora_A.task", (2, 3)),
        ("task_1", "lora_B.task", (4, 2)),
    ]:
        matrix = made_up("MatMul", e.trained(f"q.{name}.weight", *shape).T)
        e.node("MatMul", f"/q/{scope}/MatMul", "x", matrix)


def tf2onnx(e: Export) -> None:
    def conv(node: str, name: str, kernel: Any, *bias: str, **attributes: Any) -> None:
        e.node("Conv", node, "x", e.store(name, kernel.transpose(3, 2, 0, 1)), *bias, **attributes)

    def read(op: str, name: str, *shape: int) -> str:
        return e.store(f"net/{op}/ReadVariableOp:0", e.trained(name, *shape))

    kernel, bias = e.trained("conv/kernel", 3, 2, 5, 4), read("conv/BiasAdd", "conv/bias", 4)
    conv("net/conv/BiasAdd", "net/conv/Conv2D/ReadVariableOp:0", kernel, bias)
    kernel = e.trained("deep/depthwise_kernel", 2, 1, 3, 2).reshape(2, 1, 1, 6)
    conv("Conv__1", "const_fold_opt__2", kernel, read("deep/BiasAdd", "deep/bias", 6), group=3)
    kernel = e.trained("line/kernel", 2, 3, 4)[None]
    conv("net/line/Conv1D", "net/line/Conv1D/ExpandDims_1:0", kernel)
    bias = e.store("const_fold_opt__3", e.trained("line/bias", 4).reshape(1, 4, 1))
    e.node("Add", "net/line/BiasAdd", "x", bias)
    e.node("MatMul", "net/dense/MatMul", "x", read("dense/MatMul", "dense/kernel", 2, 3))
    conv("tf1/Conv2D", "tf1/filter/read:0", e.trained("tf1/filter", 1, 2, 3, 2))
    # A batch norm's scale went into the kernel, which kept its name.
    offset = e.store("net/bn/batchnorm/sub:0", e.trained("net/bn/batchnorm/sub:0#computed", 2))
    kernel = e.trained("normed/kernel#computed", 1, 2, 3, 2)
    conv("Conv__4", "net/normed/Conv2D/ReadVariableOp:0", kernel, offset)
    e.node("Mul", "net/own/mul", "x", e.kept("net/own/mul/ReadVariableOp:0", 2))
    e.node("Sub", "net/sub", "x", e.store("net/sub/y:0", e.floats(3)))


def quantized(e: Export) -> None:
    def parts(name: str, dtype: Any, shape: Any, groups: Any, real: Any = np.float32) -> list[str]:
        return [
            e.store(f"{name}_quantized", e.integers(dtype, *shape)),
            e.store(f"{name}_scale", e.floats(*groups, dtype=real)),
            e.store(f"{name}_zero_point", e.integers(dtype, *groups)),
        ]

    def linear(name: str, dtype: Any, shape: Any, groups: Any, axis: int = 0) -> list[str]:
        inputs = parts(name, dtype, shape, groups)
        e.weights[name] = e.run("DequantizeLinear", *inputs, axis=axis)
        return inputs

    cases: list[tuple[str, Any, Any, dict[str, Any]]] = [
        ("tensor", np.uint8, (), {}),
        ("rows", np.int8, (3,), {"axis": 0}),
        ("middle", np.int16, (5,), {}),
        ("columns", ml_dtypes.uint4, (7,), {"axis": -1}),
        ("row_blocks", ml_dtypes.int4, (3, 3, 7), {"axis": 1, "block_size": 2}),
        ("column_blocks", ml_dtypes.uint4, (3, 5, 3), {"axis": 2, "block_size": 3}),
        ("half", np.int8, (3,), {"axis": 0}),
    ]
    for name, dtype, groups, attributes in cases:
        inputs = parts(name, dtype, (3, 5, 7), groups, np.float16 if name == "half" else np.float32)
        e.node("DequantizeLinear", name, *inputs, **attributes)
        e.weights[name] = e.run("DequantizeLinear", *inputs, **attributes)
    e.graph.initializer.append(helper.make_tensor("varints", onnx.TensorProto.INT8, [2], [-9, 7]))
    e.store("float8", e.floats(4, dtype=ml_dtypes.float8_e4m3fn))
    for name in "varints", "float8":
        e.node("DequantizeLinear", name, name, "tensor_scale")
        e.weights[name] = e.run("DequantizeLinear", name, "tensor_scale")

    x = ["q", "s", "z"]
    e.graph.node.append(helper.make_node("DynamicQuantizeLinear", ["x"], x))

    def integer(op: str, node: str, values: str, scale: str, zero: str) -> None:
        result = e.node(op, f"{node}_quant", "q", values, "z", zero)
        scales = e.node("Mul", f"{node}_scales", "s", scale)
        e.node("Mul", f"{node}_mul", e.node("Cast", f"{node}_cast", result, to=1), scales)

    integer("MatMulInteger", "/fc/MatMul", *linear("onnx::MatMul_1", np.int8, (19, 18), (18,), 1))
    e.weights["fc.weight"] = e.weights.pop("onnx::MatMul_1").T
    integer("ConvInteger", "/conv/Conv", *linear("conv.weight", np.uint8, (2, 1, 2, 2), ()))
    # onnxruntime transposes the weight of a Gemm, and says so in its name.
    turned = "pool.weight_Transposed"
    integer("MatMulInteger", "/pool/Gemm_MatMul", *linear(turned, np.int8, (3, 2), ()))
    e.weights["pool.weight"] = e.weights.pop(turned).T
    table, *parameters = linear("table.weight", np.uint8, (4, 3), ())
    e.node("DequantizeLinear", "rows_out", e.node("Gather", "gather", table, "x"), *parameters)

    x = ["q", e.store("x_scale", e.floats()), e.store("x_zero_point", np.uint8(3))]
    kernel = linear("qconv.weight", np.int8, (2, 1, 1, 3), (2,))
    bias = e.store("qconv.bias_quantized", e.integers(np.int32, 2))
    e.node("QLinearConv", "qconv", *x, *kernel, *x[1:], bias)
    scales = e.run("Mul", "x_scale", kernel[1])
    e.weights["qconv.bias"] = e.run("DequantizeLinear", bias, scales, axis=0)
    e.node("QLinearMatMul", "qmatmul", *x, *linear("qmatmul", np.int8, (2, 3), (3,), 1), *x[1:])
    e.node("QGemm", "qgemm", *x, *linear("qgemm", np.int8, (2, 3), (2,)), transB=1, **MICROSOFT)
    e.node("QLinearAdd", "qadd", *linear("qadd", np.uint8, (3,), ()), *x, *x[1:], **MICROSOFT)

    # Three blocks, the last one short, so that rows of values and of zero points are padded.
    for bits, zeros in (4, "implied"), (4, "packed"), (4, "float"), (8, "packed"), (2, "packed"):
        name = f"nbits{bits}_{zeros}"
        inputs = [e.store(f"{name}_Q{bits}", e.integers(np.uint8, 3, 3, 2 * bits))]
        inputs += [e.store(f"{name}_scales", e.floats(3, 3))]
        if zeros == "packed":
            inputs += [e.store(f"{name}_zeros", e.integers(np.uint8, 3 * -(-3 * bits // 8)))]
        elif zeros == "float":
            inputs += [e.store(f"{name}_zeros", e.floats(3, 3) * 15)]
        settings: dict[str, Any] = {"K": 41, "N": 3, "bits": bits, "block_size": 16, **MICROSOFT}
        e.node("MatMulNBits", name, "x", *inputs, **settings)
        e.weights[name] = e.run("MatMulNBits", np.eye(41, dtype="f"), *inputs, **settings)
    for name, dtype, columns, zero_columns in (
        ("g4", ml_dtypes.int4, 33, 3),
        ("g8", np.uint8, 24, 2),
    ):
        table = e.store(f"{name}_Q4", e.integers(dtype, 2, columns))
        inputs = [e.store(f"{name}_scales", e.floats(2, 3))]
        inputs += [e.store(f"{name}_zeros", e.integers(dtype, 2, zero_columns))]
        settings = {"block_size": 16, **MICROSOFT}
        e.node("GatherBlockQuantized", name, table, "x", *inputs, **settings)
        e.weights[name] = e.run("GatherBlockQuantized", table, np.arange(2), *inputs, **settings)


def not_understood(e: Export) -> None:
    def stored(name: str, dtype: Any, *shape: int) -> str:
        e.weights[name] = e.integers(dtype, *shape)
        return e.store(name, e.weights[name])

    e.node("DequantizeLinear", "computed_scale", stored("a_quantized", np.int8, 2, 2), "x")
    e.node("DequantizeLinear", "too_few", stored("b", np.int8, 2, 3), e.kept("b_scale", 2))
    twice = stored("c", np.int8, 2, 2)
    for name in "c_scale", "c_other":
        e.node("DequantizeLinear", name, twice, e.kept(name))
    product = e.node("MatMulInteger", "merged_scales", "x", stored("d_quantized", np.int8, 2, 2))
    e.node("Mul", "mul", e.node("Cast", "cast", product, to=1), e.kept("d_scale"))
    inputs = [stored("e_Q4", np.uint8, 1, 2, 8), e.kept("e_scales", 2), ""]
    inputs += [stored("e_order", np.int32, 32)]
    e.node("MatMulNBits", "reordered", "x", *inputs, K=32, N=1, block_size=16, **MICROSOFT)
    e.node("MatMulBnb4", "nf4", "x", stored("f", np.uint8, 8), e.kept("f_max", 1), **MICROSOFT)
    e.node("Own", "own", stored("g", np.int8, 4), domain="test")
    moved = e.node("Transpose", "moved", stored("h", np.int8, 2, 2))
    e.node("DequantizeLinear", "by_axis", moved, e.kept("h_scale", 2))


def write_frozen(random: np.random.Generator, folder: Path) -> None:
    layers = keras.layers
    ids = keras.Input((3,), dtype="int32")
    x = layers.Conv1D(2, 2, name="conv")(layers.Embedding(4, 3, name="embed")(ids))
    x = layers.BatchNormalization(name="norm")(x) - np.array([0.5, 0.25], "f")
    model = keras.Model(ids, layers.Dense(1, name="dense")(x), name="net")
    model.set_weights([random.uniform(0.1, 1, weight.shape) for weight in model.weights])
    function = tf.function(lambda ids: model(ids)).get_concrete_function(tf.zeros([1, 3], "int32"))
    graph = convert_variables_to_constants_v2(function).graph.as_graph_def()
    graph.ClearField("debug_info")
    (folder / "frozen.pb").write_bytes(graph.SerializeToString(deterministic=True))
    save_weights({w.path: w.numpy() for w in model.weights}, folder / "frozen.weights.onnx")


def write(random: np.random.Generator, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for build in script, dynamo, tf2onnx, quantized, not_understood, joined:
        export = Export(np.random.default_rng(2) if build is joined else random)
        build(export)
        model = helper.make_model(export.graph, opset_imports=OPSETS)
        onnx.save(model, folder / f"{build.__name__}.onnx")
        save_weights(export.weights, folder / f"{build.__name__}.weights.onnx")
    write_frozen(random, folder)
