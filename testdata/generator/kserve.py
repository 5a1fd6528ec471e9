"""KServe's requests and responses, as Triton's client writes and reads them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from tritonclient.grpc import InferInput, InferRequestedOutput, InferResult
from tritonclient.grpc._utils import _get_inference_request
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

from .common import Case, Record, Rng, random, save

# Each datatype's dtype, and its field of typed contents.
DATATYPES: dict[str, tuple[Any, str | None]] = {
    "BOOL": (np.bool_, "bool_contents"),
    "UINT8": (np.uint8, "uint_contents"),
    "UINT16": (np.uint16, "uint_contents"),
    "UINT32": (np.uint32, "uint_contents"),
    "UINT64": (np.uint64, "uint64_contents"),
    "INT8": (np.int8, "int_contents"),
    "INT16": (np.int16, "int_contents"),
    "INT32": (np.int32, "int_contents"),
    "INT64": (np.int64, "int64_contents"),
    "FP16": (np.float16, None),
    "BF16": (ml_dtypes.bfloat16, None),
    "FP32": (np.float32, "fp32_contents"),
    "FP64": (np.float64, "fp64_contents"),
    "BYTES": (object, "bytes_contents"),
}


def raw_request(rng: Rng) -> Any:
    shapes: list[tuple[str, str, tuple[int, ...]]]
    shapes = [(name.lower(), name, (2, 3)) for name in DATATYPES]
    shapes += [("scalar", "FP32", ()), ("empty", "INT64", (0, 4)), ("long", "FP32", (100,))]
    inputs = [InferInput(name, list(shape), datatype) for name, datatype, shape in shapes]
    for it, (_, datatype, shape) in zip(inputs, shapes, strict=True):
        it.set_data_from_numpy(random(rng, DATATYPES[datatype][0], *shape))
    return _get_inference_request(
        model_name="ranker",
        inputs=inputs,
        model_version="3",
        request_id="call-7",
        outputs=[InferRequestedOutput("scores", class_count=2), InferRequestedOutput("ids")],
        sequence_id=0,
        sequence_start=False,
        sequence_end=False,
        priority=9,
        timeout=None,
        parameters={"greedy": True, "seed": -4, "style": "terse", "temperature": 0.5},
    )


def typed_request(rng: Rng) -> Any:
    request = ModelInferRequest(
        model_name="ranker", model_version="stable", outputs=[{"name": "ids"}]
    )
    for datatype, (dtype, field) in DATATYPES.items():
        if field is not None:
            contents = {field: random(rng, dtype, 40).tolist()}
            request.inputs.add(
                name=datatype.lower(), datatype=datatype, shape=[4, 10], contents=contents
            )
    request.inputs.add(name="empty", datatype="FP16", shape=[0])
    return request


def as_response(request: Any) -> Any:
    response = ModelInferResponse(
        model_name=request.model_name, id=request.id, raw_output_contents=request.raw_input_contents
    )
    for tensor in request.inputs:
        response.outputs.add().ParseFromString(tensor.SerializeToString())
    return response


def write(rng: Rng) -> list[Case]:
    raw = raw_request(rng)
    save("kserve/request.pb", raw)
    save("kserve/typed-request.pb", typed_request(rng))
    save("kserve/response.pb", as_response(raw))
    return [
        Case("kserve/request.pb", "kserve-request"),
        Case("kserve/typed-request.pb", "kserve-request"),
        Case("kserve/response.pb", "kserve-response"),
    ]


def read(response: Any) -> Iterator[Record]:
    for tensor in response.outputs:
        (dtype, field), shape = DATATYPES[tensor.datatype], tuple(tensor.shape)
        if response.raw_output_contents:
            values = InferResult(response).as_numpy(tensor.name)
        else:
            stored = list(getattr(tensor.contents, field)) if field else []
            values = np.array(stored, dtype).reshape(shape)
        assert values.dtype == dtype
        name = "string" if dtype is object else values.dtype.name
        yield Record(tensor.name, name, shape, values)


READERS = {
    "kserve-request": lambda path: read(
        as_response(ModelInferRequest.FromString(Path(path).read_bytes()))
    ),
    "kserve-response": lambda path: read(ModelInferResponse.FromString(Path(path).read_bytes())),
}
