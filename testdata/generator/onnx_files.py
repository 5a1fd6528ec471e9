"""ONNX models and bare tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto, helper
from onnx.numpy_helper import from_array

from .common import (
    UNKNOWN,
    Array,
    Case,
    Rng,
    bytes_field,
    float_field,
    random,
    save,
    serialize,
    varint_field,
)


def in_field(values: Array, name: str) -> TensorProto:
    """A tensor in its typed field, where `from_array` would use `raw_data`."""
    number = helper.np_dtype_to_tensor_dtype(values.dtype)
    if number == TensorProto.STRING:
        return TensorProto(name=name, data_type=number, dims=values.shape, string_data=values.flat)
    return helper.make_tensor(name, number, values.shape, values.flatten())


def sparse(values: Array, indices: Any, dims: list[int], name: str) -> SparseTensorProto:
    positions = from_array(np.array(indices, np.int64))
    return helper.make_sparse_tensor(in_field(values, name), positions, dims)


def constant(output: str, **attribute: Any) -> NodeProto:
    return helper.make_node("Constant", [], [output], **attribute)


def graph(name: str, nodes: Sequence[NodeProto] = (), **contents: Any) -> GraphProto:
    return GraphProto(name=name, node=nodes, **contents)


def model(main: GraphProto, **contents: Any) -> ModelProto:
    return helper.make_model(main, producer_name="testdata", **contents)


def dtypes(rng: Rng) -> ModelProto:
    """Nine elements each, so that the packed types end inside a byte."""
    tensors = []
    for number in sorted(helper.get_all_tensor_dtypes()):
        dtype = helper.tensor_dtype_to_np_dtype(number)
        name = TensorProto.DataType.Name(number).lower()
        tensors.append(in_field(random(rng, dtype, 3, 3), f"{name}/field"))
        if number != TensorProto.STRING:
            tensors.append(from_array(random(rng, dtype, 3, 3), f"{name}/raw"))
    tensors.append(from_array(np.array(0.5, np.float32), "scalar"))
    tensors.append(from_array(np.zeros((2, 0), np.float32), "empty"))
    tensors.append(from_array(np.array([np.nan, np.inf, -np.inf, -0.0, 1], np.float32), "extremes"))
    return model(graph("dtypes", initializer=tensors))


def constants(rng: Rng) -> ModelProto:
    """Every form of Constant, and tensors in the attributes of other nodes."""
    dense = from_array(random(rng, np.float32, 2, 2))
    scattered = sparse(random(rng, np.int32, 2), [1, 4], [5], "")
    nodes = [
        constant("tensor", value=dense),
        constant("sparse", sparse_value=scattered),
        constant("float", value_float=1.5),
        constant("floats", value_floats=[0.5, -1.0, 2.0]),
        constant("int", value_int=-7),
        constant("ints", value_ints=[3, -1, 1 << 40]),
        constant("string", value_string="one"),
        constant("strings", value_strings=["a", "", "bc"]),
        helper.make_node("ConstantOfShape", ["ints"], ["ones"], value=from_array(np.ones(1))),
        helper.make_node(
            "Custom", [], ["custom"], domain="test", dense=[dense] * 2, sparse=[scattered], axis=1
        ),
    ]
    return model(graph("constants", nodes))


def scopes(rng: Rng) -> ModelProto:
    """Subgraphs, a function and training graphs. The name `w` is in each graph."""

    def with_weight(name: str, *nodes: NodeProto) -> GraphProto:
        return graph(name, nodes, initializer=[from_array(random(rng, np.float32, 2), "w")])

    loop = helper.make_node("Loop", ["", ""], ["looped"], body=with_weight("body"))
    branches: dict[str, Any] = {
        "then_branch": with_weight("then", loop),
        "else_branch": with_weight("else"),
    }
    branch = helper.make_node("If", ["flag"], ["chosen"], **branches)
    call = helper.make_node("Scale", ["w"], ["scaled"], domain="test", by=from_array(np.ones(2)))

    placeholder = constant("factor")
    placeholder.attribute.add(name="value", ref_attr_name="by", type=onnx.AttributeProto.TENSOR)
    function = onnx.FunctionProto(
        name="Scale",
        domain="test",
        node=[placeholder, constant("epsilon", value_float=1e-5)],
        attribute_proto=[helper.make_attribute("by", from_array(random(rng, np.float64, 2)))],
    )
    result = model(with_weight("main", branch, call), functions=[function])
    result.training_info.add(initialization=with_weight("start"), algorithm=with_weight("step"))
    return result


def sparse_initializers(rng: Rng) -> ModelProto:
    tensors = [
        sparse(random(rng, np.float32, 3), [0, 5, 11], [3, 4], "positions"),
        sparse(random(rng, np.int64, 3), [[0, 1], [2, 0], [2, 3]], [3, 4], "coordinates"),
        sparse(random(rng, np.float16, 3), [7, 2, 4], [8], "unsorted"),
        sparse(random(rng, object, 2), [1, 2], [4], "strings"),
        sparse(random(rng, np.float32, 0), [], [2, 2], "no values"),
    ]
    return model(graph("sparse", sparse_initializer=tensors))


def denotations() -> ModelProto:
    def value(name: str, kind: str, axes: dict[str, int | str | None]) -> onnx.ValueInfoProto:
        sizes = list(axes.values())
        info = helper.make_tensor_value_info(name, TensorProto.FLOAT, sizes, "", list(axes))
        info.type.denotation = kind
        return info

    image = value("image", "IMAGE", {"DATA_BATCH": "n", "DATA_CHANNEL": 3, "DATA_FEATURE": None})
    kernel = value(
        "kernel", "TENSOR", {"FILTER_OUT_CHANNEL": 2, "FILTER_IN_CHANNEL": 3, "FILTER_SPATIAL": 1}
    )
    track = value("track", "AUDIO", {"DATA_BATCH": "n", "MEL_BAND": 2, "DATA_TIME": "t"})
    frames = helper.make_tensor_sequence_value_info("frames", TensorProto.INT64, None)
    nodes = [helper.make_node("Conv", ["image", "kernel"], ["track"])]
    weights = [from_array(np.ones((2, 3, 1), np.float32), "kernel")]
    inputs = [image, kernel, frames]
    return model(graph("denotations", nodes, input=inputs, output=[track], initializer=weights))


def write_external(rng: Rng, path: str) -> None:
    """The three bytes of `mask` leave `weight` misaligned in the data file."""
    tensors = [
        from_array(random(rng, np.uint8, 3), "mask"),
        from_array(random(rng, np.float32, 4, 4), "weight"),
        in_field(random(rng, np.float32, 4), "inline"),
    ]
    nodes = [constant("table", value=from_array(random(rng, np.int64, 5)))]
    onnx.save_model(
        model(graph("external", nodes, initializer=tensors)),
        path,
        save_as_external_data=True,
        location="external.onnx_data",
        size_threshold=0,
        convert_attribute=True,
    )


def bare_tensors(rng: Rng) -> dict[str, Any]:
    floats = random(rng, np.float32, 6)
    head = serialize(TensorProto(name="w", data_type=TensorProto.FLOAT))
    return {
        "raw": from_array(random(rng, np.float32, 4, 5), "w"),
        "packed-floats": in_field(floats, "w"),
        "varints": in_field(random(rng, np.int64, 100), "ids"),
        "halves": in_field(random(rng, np.float16, 10, 10), "w"),
        "nibbles": in_field(random(rng, helper.tensor_dtype_to_np_dtype(TensorProto.INT4), 7), "q"),
        "strings": in_field(random(rng, object, 5), "words"),
        "split-floats": serialize(TensorProto(float_data=floats[:5].tolist()))
        + varint_field(1, 2)
        + UNKNOWN
        + float_field(4, floats[5])
        + bytes_field(1, b"\x03")
        + head,
    }


def write(rng: Rng) -> list[Case]:
    models = {
        "dtypes": dtypes(rng),
        "constants": constants(rng),
        "scopes": scopes(rng),
        "sparse": sparse_initializers(rng),
        "denotations": denotations(),
    }
    files = {Case(f"onnx/{name}.onnx", "onnx"): content for name, content in models.items()}
    for name, tensor in bare_tensors(rng).items():
        files[Case(f"onnx/tensors/{name}.pb", "onnx-tensor")] = tensor
    for case, content in files.items():
        save(case.path, content)
    write_external(rng, "onnx/external.onnx")
    return [*files, Case("onnx/external.onnx", "onnx")]
