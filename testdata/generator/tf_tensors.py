"""TensorFlow's TensorProto in every dtype and storage form, bare and in flat containers."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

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
    varint,
    varint_field,
)

# Every dtype that has plain values.
DTYPES = [d for d in map(tf.as_dtype, range(1, 34)) if d not in (tf.resource, tf.variant)]

OWN_FIELDS = {
    "float32": "float_val",
    "float64": "double_val",
    "float16": "half_val",
    "bfloat16": "half_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    **{name: f"{name}_val" for name in ["int64", "uint32", "uint64", "bool", "string"]},
}


def sample(rng: Rng, dtype: Any, *shape: int) -> Array:
    return random(rng, dtype.name[1:] if dtype.is_quantized else dtype.as_numpy_dtype, *shape)


def proto(dtype: Any, shape: tuple[int, ...], **fields: Any) -> Any:
    dims = tf.TensorShape(shape).as_proto()
    return TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=dims, **fields)


def in_content(dtype: Any, values: Array) -> Any:
    content = values.tobytes()
    if dtype == tf.string:
        content = b"".join([*(varint(len(item)) for item in values.flat), *values.flat])
    return proto(dtype, values.shape, tensor_content=content)


def in_field(dtype: Any, shape: tuple[int, ...], values: Array) -> Any:
    """Flat `values` in the dtype's own field, however many the shape asks for."""
    if dtype.name.startswith(("float8", "float4")):
        return proto(dtype, shape, float8_val=values.tobytes())
    field = OWN_FIELDS.get(dtype.name, "int_val")
    if field == "half_val":
        values = values.view(np.uint16)
    elif dtype.is_complex:
        values = values.view(values.real.dtype)
    return proto(dtype, shape, **{field: values.tolist()})


def eager(rng: Rng, dtype: Any, *shape: int) -> Any:
    return tf.io.parse_tensor(serialize(in_content(dtype, sample(rng, dtype, *shape))), dtype)


def tensor_list() -> Any:
    """A scalar variant."""
    return tf.raw_ops.TensorListFromTensor(tensor=[[1.0, 2.0], [3.0, 4.0]], element_shape=[2])


def every_dtype(rng: Rng) -> Iterator[tuple[str, Any]]:
    for dtype in DTYPES:
        yield f"{dtype.name}/content", in_content(dtype, sample(rng, dtype, 2, 3))
        yield f"{dtype.name}/field", in_field(dtype, (2, 3), sample(rng, dtype, 6))
        yield f"{dtype.name}/fill", in_field(dtype, (2, 3), sample(rng, dtype, 2))
    yield "zeros", proto(tf.float32, (4, 4))
    yield "empty", proto(tf.float32, (0, 1 << 40))
    yield "surplus", in_field(tf.int32, (2,), sample(rng, tf.int32, 5))


def bare_tensors(rng: Rng) -> dict[str, Any]:
    handle = {"device": "/cpu:0", "container": "localhost", "name": "table", "hash_code": 7}
    handle["dtypes_and_shapes"] = [{"dtype": "DT_FLOAT", "shape": {"unknown_rank": True}}]
    floats, ints = random(rng, np.float32, 6), random(rng, np.int64, 4).tolist()
    return {
        "content": in_content(tf.float32, random(rng, np.float32, 4, 5)),
        "packed-floats": in_field(tf.float32, (2, 3), floats),
        "varints": in_field(tf.int64, (100,), random(rng, np.int64, 100)),
        "halves": in_field(tf.float16, (10, 10), random(rng, np.float16, 100)),
        "fill": in_field(tf.float32, (100, 100), floats[:3]),
        "strings": in_field(tf.string, (5,), random(rng, object, 5)),
        "variant": tf.io.serialize_tensor(tensor_list()).numpy(),
        "resource": proto(tf.resource, (), resource_handle_val=[handle]),
        # Joined messages merge, so these hold packed runs and single values of one field.
        "split-floats": serialize(in_field(tf.float32, (2, 3), floats[:2]))
        + float_field(5, floats[2])
        + serialize(TensorProto(float_val=floats[3:].tolist())),
        "split-varints": serialize(proto(tf.int64, (2,), int64_val=ints[:2]))
        + b"".join(varint_field(10, value) for value in ints[2:])
        + serialize(proto(tf.int64, (2,))),
        "reordered": bytes_field(4, floats.tobytes())
        + UNKNOWN
        + serialize(proto(tf.float32, (6,))),
    }


def write_records(rng: Rng) -> None:
    with tf.io.TFRecordWriter("tf/tensors.tfrecord") as writer:
        for dtype in [tf.float32, tf.int64, tf.string, tf.bool]:
            writer.write(tf.io.serialize_tensor(eager(rng, dtype, 2, 2)).numpy())
    save("tf/tensors.tfrecord.gz", gzip.compress(Path("tf/tensors.tfrecord").read_bytes(), mtime=0))


def write_predictions(rng: Rng) -> None:
    spec = {"name": "ranker", "version": {"value": 3}, "signature_name": "serving_default"}
    inputs = {
        "query": tf.make_tensor_proto([b"red shoes"]),
        "tokens/indices": tf.make_tensor_proto([[0, 1], [1, 0], [1, 3]], tf.int64),
        "tokens/values": tf.make_tensor_proto([1.5, -2.0, 4.0]),
        "tokens/dense_shape": tf.make_tensor_proto([2, 4], tf.int64),
    }
    outputs = {
        "scores": in_field(tf.float32, (2, 3), random(rng, np.float32, 6)),
        "classes": in_field(tf.int64, (2,), np.array([2, 0])),
    }
    save("tf/predict-request.pb", PredictRequest(model_spec=spec, inputs=inputs))
    save("tf/predict-response.pb", PredictResponse(model_spec=spec, outputs=outputs))


def write(rng: Rng) -> list[Case]:
    cases = []
    for name, tensor in bare_tensors(rng).items():
        cases.append(Case(f"tf/tensors/{name}.pb", "tf-tensor", detectable=name != "reordered"))
        save(cases[-1].path, tensor)
    write_records(rng)
    write_predictions(rng)
    return [
        *cases,
        Case("tf/tensors.tfrecord", "tf-record"),
        Case("tf/predict-request.pb", "tf-predict-request", detectable=False),
        Case("tf/predict-response.pb", "tf-predict-response", detectable=False),
    ]
