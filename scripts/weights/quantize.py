"""Quantizes an ONNX model in each way that onnxruntime offers, and asks it for the weights."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization as q
from onnxruntime.quantization import matmul_nbits_quantizer as nbits


def session(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class Ones:
    """Calibrates with one batch of ones. Only the weights matter here."""

    def __init__(self, path: Path) -> None:
        batch = {}
        for value in onnx.load(path, load_external_data=False).graph.input:
            tensor = value.type.tensor_type
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            batch[value.name] = np.ones([dim.dim_value or 2 for dim in tensor.shape.dim], dtype)
        self.batches = iter([batch])

    def get_next(self) -> Any:
        return next(self.batches, None)


def static(source: Path, out: Path, **options: Any) -> None:
    q.quantize_static(source, out, Ones(source), **options)


def blocks(source: Path, out: Path, hqq: bool = False, **options: Any) -> None:
    config = nbits.HQQWeightOnlyQuantConfig if hqq else nbits.DefaultWeightOnlyQuantConfig
    quantizer = nbits.MatMulNBitsQuantizer(
        onnx.load(source), bits=options.get("bits", 4), algo_config=config(**options)
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(out))


def rounded(source: Path, out: Path) -> None:
    config = nbits.RTNWeightOnlyQuantConfig()
    quantizer = nbits.MatMulNBitsQuantizer(onnx.load(source), block_size=16, algo_config=config)
    quantizer.process()
    onnx.save(quantizer.model.model, out)


QDQ, OPERATORS = q.QuantFormat.QDQ, q.QuantFormat.QOperator
WITH_GATHER = ("MatMul", "Gather")
SCHEMES: dict[str, Callable[[Path, Path], None]] = {
    "dynamic": partial(q.quantize_dynamic, weight_type=q.QuantType.QUInt8),
    "dynamic-axis": partial(q.quantize_dynamic, per_channel=True),
    "qdq": partial(static, quant_format=QDQ),
    "qdq-axis": partial(static, quant_format=QDQ, per_channel=True),
    "qdq-int4": partial(static, quant_format=QDQ, per_channel=True, weight_type=q.QuantType.QInt4),
    "qdq-pairs": partial(static, quant_format=QDQ, extra_options={"AddQDQPairToWeight": True}),
    "operators": partial(
        static, quant_format=OPERATORS, activation_type=q.QuantType.QUInt8, per_channel=True
    ),
    "nbits4": partial(blocks, block_size=32, is_symmetric=True),
    "nbits4-offset": partial(blocks, block_size=128, op_types_to_quantize=WITH_GATHER),
    "nbits8": partial(blocks, block_size=16, bits=8),
    "nbits2": partial(blocks, block_size=16, bits=2),
    "nbits4-hqq": partial(blocks, hqq=True, block_size=16),
    "nbits4-rtn": rounded,
    "blocked4": partial(blocks, block_size=16, quant_format=QDQ),
    "blocked4-symmetric": partial(blocks, block_size=32, is_symmetric=True, quant_format=QDQ),
}


def dequantized(path: Path) -> Iterator[Any]:
    """The floats that onnxruntime computes from each quantized initializer, in its own layout."""
    graph = onnx.load(path).graph
    stored = {tensor.name: tensor for tensor in graph.initializer}

    def run(node: onnx.NodeProto, **feed: Any) -> Any:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        node.output[0] = "out"
        used = [stored[name] for name in dict.fromkeys(node.input) if name in stored]
        probe = helper.make_graph([node], "probe", inputs, [onnx.ValueInfoProto(name="out")], used)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(probe, opset_imports=opsets, ir_version=10)
        return session(model).run(None, feed)[0]

    def linear(values: str, axis: int) -> Any:
        stem = values.removesuffix("_quantized")
        inputs = [values, f"{stem}_scale", f"{stem}_zero_point"]
        return run(helper.make_node("DequantizeLinear", inputs, ["out"], axis=axis))

    for node in graph.node:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        if node.op_type == "DequantizeLinear" and node.input[0] in stored:
            yield run(node)
        elif node.op_type == "MatMulNBits":
            node.input[0] = "in"
            yield run(node, **{"in": np.eye(attributes["K"], dtype=np.float32)})
        elif node.op_type == "GatherBlockQuantized":
            node.input[1] = "in"
            yield run(node, **{"in": np.arange(stored[node.input[0]].dims[0])})
        else:
            is_by_row = "Conv" in node.op_type or attributes.get("transB")
            for name in node.input:
                if name not in stored or not name.endswith("_quantized"):
                    continue
                if stored[name].data_type != onnx.TensorProto.INT32:
                    yield linear(name, 0 if is_by_row else -1)
                    continue
                scales = [numpy_helper.to_array(stored[node.input[i]]) for i in (1, 4)]
                bias = helper.make_node("DequantizeLinear", [name, "scale"], ["out"], axis=0)
                yield run(bias, scale=np.asarray(scales[0] * scales[1]))
