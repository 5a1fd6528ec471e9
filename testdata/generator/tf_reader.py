"""Reads files through TensorFlow. Every value comes from its C++ kernels."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from .common import Record, serialize

Records = Iterator[Record]


def record(name: str, tensor: Any) -> Record:
    values = None if tensor.dtype == tf.variant else np.asarray(tensor.numpy(), holder(tensor))
    return Record(name, tensor.dtype.name, tuple(tensor.shape), values)


def holder(tensor: Any) -> type | None:
    # Without this NumPy would hold a scalar string as characters, and drop its trailing zeros.
    return object if tensor.dtype == tf.string else None


def parse(name: str, message: bytes) -> Record:
    proto = TensorProto.FromString(message)
    dtype = tf.as_dtype(proto.dtype)
    if dtype == tf.resource:
        # An eager resource tensor must belong to a live device.
        return Record(name, dtype.name, tuple(dim.size for dim in proto.tensor_shape.dim), None)
    return record(name, tf.io.parse_tensor(message, dtype))


def load(message_type: Any, path: str) -> Any:
    return message_type.FromString(Path(path).read_bytes())


def graph(graph_def: Any) -> Records:
    functions = [function.node_def for function in graph_def.library.function]
    for node in (node for nodes in [graph_def.node, *functions] for node in nodes):
        for key, attr in node.attr.items():
            if attr.HasField("tensor"):
                name = node.name if key == "value" else f"{node.name}.{key}"
                yield parse(name, serialize(attr.tensor))
            for i, tensor in enumerate(attr.list.tensor):
                yield parse(f"{node.name}.{key}[{i}]", serialize(tensor))


def checkpoint(path: str) -> Records:
    prefix = tf.train.latest_checkpoint(path) if Path(path).is_dir() else path
    prefix = prefix or path + "/"
    reader = tf.compat.v1.train.NewCheckpointReader(prefix)
    for name, dtype in reader.get_variable_to_dtype_map().items():
        [tensor] = tf.raw_ops.RestoreV2(
            prefix=prefix, tensor_names=[name], shape_and_slices=[""], dtypes=[dtype]
        )
        yield record(name, tensor)


def saved_model(path: str) -> Records:
    for meta_graph in load(SavedModel, f"{path}/saved_model.pb").meta_graphs:
        yield from graph(meta_graph.graph_def)
    yield from checkpoint(f"{path}/variables/variables")


def tf_record(path: str) -> Records:
    for i, message in enumerate(tf.data.TFRecordDataset(path)):
        yield parse(str(i), message.numpy())


def named(tensors: Any) -> Records:
    return (parse(name, serialize(tensor)) for name, tensor in tensors.items())


READERS: dict[str, Callable[[str], Records]] = {
    "tf-tensor": lambda path: iter([parse("", Path(path).read_bytes())]),
    "tf-graph": lambda path: graph(load(tf.compat.v1.GraphDef, path)),
    "tf-meta-graph": lambda path: graph(load(tf.compat.v1.MetaGraphDef, path).graph_def),
    "tf-saved-model": saved_model,
    "tf-checkpoint": checkpoint,
    "tf-checkpoint-v1": checkpoint,
    "tf-predict-request": lambda path: named(load(PredictRequest, path).inputs),
    "tf-predict-response": lambda path: named(load(PredictResponse, path).outputs),
}
