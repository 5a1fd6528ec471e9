"""Writes the names and types that `tensorwire dump` knows, from the references' descriptors.

pip install -r testdata/requirements.txt
pip install --no-deps tritonclient==2.76.0 python-rapidjson  # it asks for an older ml_dtypes
python scripts/dump_tables.py
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx  # noqa: F401
from google.protobuf import descriptor_pb2, descriptor_pool
from tensorflow.core.protobuf import (  # noqa: F401
    fingerprint_pb2,
    saved_model_pb2,
    tensor_bundle_pb2,
)
from tensorflow.core.util import saved_tensor_slice_pb2  # noqa: F401
from tensorflow_serving.apis import predict_pb2  # noqa: F401
from tritonclient.grpc import service_pb2  # noqa: F401

OUTPUT = Path(__file__).parent.parent / "src/jobs/protobuf/tables.rs"

# What `dump --type` takes.
ROOTS = [
    "onnx.ModelProto",
    "onnx.GraphProto",
    "onnx.NodeProto",
    "onnx.FunctionProto",
    "tensorflow.SavedModel",
    "tensorflow.MetaGraphDef",
    "tensorflow.GraphDef",
    "tensorflow.NodeDef",
    "tensorflow.FingerprintDef",
    "tensorflow.BundleHeaderProto",
    "tensorflow.BundleEntryProto",
    "tensorflow.SavedTensorSlices",
    "tensorflow.Example",
    "tensorflow.SequenceExample",
    "tensorflow.serving.PredictRequest",
    "tensorflow.serving.PredictResponse",
    "inference.ModelInferRequest",
    "inference.ModelInferResponse",
    "tensorflow.TensorProto",
    "tensorflow.TensorShapeProto",
    "tensorflow.TensorShapeProto.Dim",
    "tensorflow.ResourceHandleProto",
    "tensorflow.ResourceHandleProto.DtypeAndShape",
    "tensorflow.VariantTensorDataProto",
    "tensorflow.TensorDescription",
    "tensorflow.AllocationDescription",
    "tensorflow.TensorInfo",
    "tensorflow.TensorInfo.CooSparse",
    "tensorflow.TensorInfo.CompositeTensor",
    "tensorflow.TypeSpecProto",
    "tensorflow.SignatureDef",
    "tensorflow.serving.ModelSpec",
    "google.protobuf.Int64Value",
    "onnx.TensorProto",
    "onnx.TensorProto.Segment",
    "onnx.SparseTensorProto",
    "onnx.ValueInfoProto",
    "onnx.TypeProto",
    "onnx.TypeProto.Tensor",
    "onnx.TypeProto.SparseTensor",
    "onnx.TypeProto.Sequence",
    "onnx.TypeProto.Map",
    "onnx.TypeProto.Optional",
    "onnx.TypeProto.Opaque",
    "onnx.TensorShapeProto",
    "onnx.TensorShapeProto.Dimension",
    "onnx.DenotationConstProto",
    "onnx.OperatorSetIdProto",
    "onnx.StringStringEntryProto",
]

# These are newer than the pinned TensorFlow.
NEWER_VALUES = {"tensorflow.DataType": {34: "DT_FLOAT8_E8M0FNU", 134: "DT_FLOAT8_E8M0FNU_REF"}}

# onnx has since dropped this message.
DENOTATIONS = [
    "DATA_BATCH",
    "DATA_CHANNEL",
    "DATA_TIME",
    "DATA_FEATURE",
    "FILTER_IN_CHANNEL",
    "FILTER_OUT_CHANNEL",
    "FILTER_SPATIAL",
]

FieldProto = descriptor_pb2.FieldDescriptorProto
NUMBERS = ["Bool", "Int32", "Int64", "UInt32", "UInt64", "SInt64", "Float", "Double"]
NUMBERS += ["Fixed32", "Fixed64"]
KINDS = {FieldProto.Type.Value(f"TYPE_{name.upper()}"): f"Number({name})" for name in NUMBERS}


def add_denotations(pool: Any) -> None:
    file = descriptor_pb2.FileDescriptorProto(name="denotations.proto", package="onnx")
    message = file.message_type.add(name="DenotationConstProto")
    for number, name in enumerate(DENOTATIONS, 1):
        message.field.add(name=name, number=number, type=FieldProto.TYPE_STRING)
    pool.Add(file)


def by_number(message: Any) -> list[Any]:
    return sorted(message.fields, key=lambda field: field.number)


def identifier(descriptor: Any) -> str:
    name = descriptor.full_name.replace("tensorflow", "tf").replace("google.protobuf.", "")
    return re.sub(r"\.|(?<=[a-z0-9])(?=[A-Z])", "_", name).upper()


def is_proto3(message: Any) -> bool:
    return bool(descriptor_pb2.FileDescriptorProto.FromString(message.file.serialized_pb).syntax)


def wrapped(items: list[str]) -> Iterator[str]:
    line = "   "
    for item in items:
        if len(line) + len(item) > 98:
            yield line
            line = "   "
        line += f" {item},"
    yield line


class Tables:
    def __init__(self) -> None:
        self.statics: dict[str, str] = {}

    def enum(self, enum: Any) -> str:
        values = {value.number: value.name for value in reversed(enum.values)}
        values |= NEWER_VALUES.get(enum.full_name, {})
        rows = wrapped([f'({number}, "{name}")' for number, name in sorted(values.items())])
        name, is_closed = identifier(enum), str(enum.is_closed).lower()
        head = f"static {name}: EnumSchema = EnumSchema {{ is_closed: {is_closed}, values: &["
        self.statics[name] = "\n".join([head, *rows, "] };"])
        return name

    def message(self, message: Any) -> str:
        name = identifier(message)
        if name not in self.statics:
            # A message may hold itself.
            self.statics[name] = ""
            rows = [f"    {self.field(field)}," for field in by_number(message)]
            head = f'pub(crate) static {name}: Schema = schema("{message.full_name}", &['
            self.statics[name] = "\n".join([head, *rows, "]);"])
        return name

    def field(self, field: Any) -> str:
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, value = map(self.presence_and_kind, by_number(field.message_type))
            return f'map!({field.number}, "{field.name}", [{key}], [{value}])'
        return f'field({field.number}, "{field.name}", {self.presence_and_kind(field)})'

    def presence_and_kind(self, field: Any) -> str:
        if field.message_type:
            kind = f"Message(&{self.message(field.message_type)})"
        elif field.enum_type:
            assert not (field.enum_type.is_closed and field.is_repeated), field.full_name
            kind = f"Number(Enum(&{self.enum(field.enum_type)}))"
        elif field.type == FieldProto.TYPE_STRING:
            kind = "Text" if is_proto3(field.containing_type) else "LaxText"
        else:
            kind = "Bytes" if field.type == FieldProto.TYPE_BYTES else KINDS[field.type]

        if field.is_repeated:
            presence = "Repeated"
        elif field.containing_oneof:
            presence = f'OneOf("{field.containing_oneof.name}")'
        else:
            presence = "Optional" if field.has_presence else "Implicit"
        return f"{presence}, {kind}"


def main() -> None:
    pool, tables = descriptor_pool.Default(), Tables()
    add_denotations(pool)
    roots = ["&" + tables.message(pool.FindMessageTypeByName(name)) for name in ROOTS]
    lines = [
        "//! Generated by `scripts/dump_tables.py`. Do not edit.",
        "",
        "use super::schema::{EnumSchema, Kind::*, Number::*, Presence::*, Schema, field, map, schema};",
        "",
        "pub(crate) static ROOTS: &[&Schema] = &[",
        *wrapped(roots),
        "];",
        *(text for _, text in sorted(tables.statics.items())),
    ]
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
