"""What a model says about itself. The fields are those of `info --json` and `ls --json`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Parameter = bool | int | float | str


@dataclass(frozen=True)
class Quantization:
    """`axis` is None if one scale serves the whole weight, and `block_size` if each row has one."""

    bits: int
    axis: int | None
    block_size: int | None


@dataclass(frozen=True)
class WeightInfo:
    """Which entries a weight comes from, and what was done to them."""

    inferred_name: bool
    entries: tuple[str, ...]
    stored_shape: tuple[int, ...]
    permutation: tuple[int, ...] | None
    quantization: Quantization | None
    note: str | None
    assumed_layer: str | None
    joined: bool


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a signature. By its `kind` it names one `tensor`; or `values`,
    `indices` and `dense_shape`; or `components`. What is not known of the shape is None."""

    kind: Literal["tensor", "sparse", "ragged", "composite", "unknown"]
    dtype: str
    shape: tuple[int | None, ...] | None
    tensor: str | None
    values: str | None
    indices: str | None
    dense_shape: str | None
    components: tuple[TensorInfo, ...] | None


@dataclass(frozen=True)
class Signature:
    """One way to call a SavedModel."""

    method: str
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]


@dataclass(frozen=True)
class MetaGraph:
    """One graph of a SavedModel, or a `.meta` file."""

    tags: tuple[str, ...]
    tensorflow_version: str
    signatures: dict[str, Signature]


@dataclass(frozen=True)
class ModelSpec:
    """The model that a Predict request is for, or that a response came from."""

    name: str
    version: int | None
    version_label: str | None
    signature: str


@dataclass(frozen=True)
class Envelope:
    """All that a request or a response says besides its tensors. `outputs` are those that a request
    wants. Only TF Serving has a `signature`, and only KServe an `id` and parameters."""

    model: str
    version: int | str | None
    outputs: tuple[str, ...]
    signature: str
    id: str
    parameters: dict[str, Parameter]
    input_parameters: dict[str, dict[str, Parameter]]
    output_parameters: dict[str, dict[str, Parameter]]


@dataclass(frozen=True)
class TensorSpec:
    """An input or output of a served model. What is not fixed of the shape is None."""

    dtype: str
    shape: tuple[int | None, ...] | None


@dataclass(frozen=True)
class Metadata:
    """What a server says about a model."""

    model: str
    versions: tuple[int | str, ...]
    platform: str
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]


@dataclass(frozen=True)
class ValueType:
    """An ONNX type. A sequence, an optional or a map has an `element`; a map's key is `dtype`."""

    kind: Literal["tensor", "sparse", "sequence", "optional", "map", "opaque", "unknown"]
    dtype: str | None
    shape: tuple[int | str | None, ...] | None
    denotation: str | None
    axis_denotations: tuple[str | None, ...] | None
    element: ValueType | None


@dataclass(frozen=True)
class ValueInfo(ValueType):
    """An input or output of an ONNX model."""

    name: str
    is_initializer: bool


@dataclass(frozen=True)
class OnnxInfo:
    """An ONNX model's producer and interface."""

    producer_name: str
    producer_version: str
    ir_version: int
    opsets: dict[str, int]
    domain: str
    model_version: int
    graph_name: str
    doc_string: str
    metadata: dict[str, str]
    inputs: tuple[ValueInfo, ...]
    outputs: tuple[ValueInfo, ...]
