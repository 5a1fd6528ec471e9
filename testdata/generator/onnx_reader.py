"""Reads files through onnx. Every value comes from `numpy_helper`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, NodeProto, SparseTensorProto, TensorProto

from .common import Array, Record

Records = Iterator[Record]

CONSTANT_DTYPES: dict[str, Any] = {"float": np.float32, "int": np.int64, "string": object}


def record(name: str, values: Array) -> Record:
    dtype = "string" if values.dtype.kind == "O" else values.dtype.name
    return Record(name, dtype, values.shape, values)


class Reader:
    """Walks a model whose external data is in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)

    def array(self, tensor: TensorProto | SparseTensorProto) -> Array:
        if isinstance(tensor, SparseTensorProto):
            return self.densify(tensor)
        if tensor.data_type == TensorProto.STRING:
            # `to_array` would insist on UTF-8.
            return np.array(list(tensor.string_data), object).reshape(tensor.dims)
        return onnx.numpy_helper.to_array(tensor, self.folder)

    def densify(self, sparse: SparseTensorProto) -> Array:
        values, indices = self.array(sparse.values), self.array(sparse.indices)
        dense = np.full(sparse.dims, b"" if values.dtype.kind == "O" else 0, values.dtype)
        if indices.ndim == 2:
            dense[tuple(indices.T)] = values
        else:
            dense.flat[indices] = values
        return dense

    def attribute(self, name: str, attribute: AttributeProto) -> Records:
        if attribute.ref_attr_name:
            return
        value = onnx.helper.get_attribute_value(attribute)
        for i, item in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(item, GraphProto):
                yield from self.graph(item)
            elif isinstance(item, TensorProto | SparseTensorProto):
                yield record(f"{name}[{i}]" if isinstance(value, list) else name, self.array(item))

    def nodes(self, nodes: Iterable[NodeProto]) -> Records:
        for node in nodes:
            for attribute in node.attribute:
                output = node.output[0]
                if node.op_type != "Constant":
                    yield from self.attribute(f"{output}.{attribute.name}", attribute)
                elif attribute.name.startswith("value_"):
                    dtype = CONSTANT_DTYPES[attribute.name[len("value_") :].removesuffix("s")]
                    yield record(
                        output, np.array(onnx.helper.get_attribute_value(attribute), dtype)
                    )
                else:
                    yield from self.attribute(output, attribute)

    def graph(self, graph: GraphProto) -> Records:
        for tensor in graph.initializer:
            yield record(tensor.name, self.array(tensor))
        for sparse in graph.sparse_initializer:
            yield record(sparse.values.name, self.array(sparse))
        yield from self.nodes(graph.node)


def model(path: str) -> Records:
    proto = onnx.load(path, load_external_data=False)
    reader = Reader(Path(path).parent)
    yield from reader.graph(proto.graph)
    for info in proto.training_info:
        yield from reader.graph(info.initialization)
        yield from reader.graph(info.algorithm)
    for function in proto.functions:
        yield from reader.nodes(function.node)
        for default in function.attribute_proto:
            yield from reader.attribute(f"{function.name}.{default.name}", default)


def bare_tensor(path: str) -> Records:
    tensor = onnx.load_tensor(path)
    yield record(tensor.name, Reader(Path(path).parent).array(tensor))


READERS: dict[str, Callable[[str], Records]] = {"onnx": model, "onnx-tensor": bare_tensor}
