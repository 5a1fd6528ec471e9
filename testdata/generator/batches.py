"""What `tf.io.parse_example` makes of a feature in each form, and of a whole file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .common import UNKNOWN, bytes_field, float_field, varint, varint_field

VALUES: dict[str, list[Any]] = {"int64": [7, -1], "float32": [0.5, -2.0], "string": [b"a", b""]}
# TensorFlow's parser drops or refuses some values of these, so protobuf joins them for it first.
JOINED = ["two runs", "run, then unpacked", "unpacked, then run", "two lists", "unknown fields"]
LISTS = {"string": 1, "float32": 2, "int64": 3}


def packed(dtype: str, values: list[Any]) -> bytes:
    if dtype == "string":
        return unpacked(dtype, values)
    run = b"".join(map(varint, values)) if dtype == "int64" else np.array(values, "<f4").tobytes()
    return bytes_field(1, run)


def unpacked(dtype: str, values: list[Any]) -> bytes:
    field: Any = {"int64": varint_field, "float32": float_field, "string": bytes_field}[dtype]
    return b"".join(field(1, value) for value in values)


def example(*entries: bytes) -> bytes:
    return bytes_field(1, b"".join(bytes_field(1, entry) for entry in entries))


def forms(dtype: str) -> dict[str, bytes]:
    def feature(contents: bytes, kind: str = dtype) -> bytes:
        return bytes_field(LISTS[kind], contents)

    def entry(value: bytes, name: bytes = b"x") -> bytes:
        return bytes_field(1, name) + bytes_field(2, value)

    values, other = VALUES[dtype], "float32" if dtype == "int64" else "int64"
    one, two = (feature(packed(dtype, values[-count:])) for count in [1, 2])
    mistyped = entry(feature(packed(other, VALUES[other]), other))
    return {
        "empty record": b"",
        "missing": example(entry(two, b"y")),
        "no list": example(entry(b"")),
        "empty list": example(entry(feature(b""))),
        "empty run": example(entry(feature(bytes_field(1, b"")))),
        "one": example(entry(one)),
        "two": example(entry(two)),
        "many": example(entry(feature(packed(dtype, values * 6)))),
        "unpacked": example(entry(feature(unpacked(dtype, values)))),
        "two runs": example(entry(feature(packed(dtype, values) * 2))),
        "run, then unpacked": example(
            entry(feature(packed(dtype, values) + unpacked(dtype, values)))
        ),
        "unpacked, then run": example(
            entry(feature(unpacked(dtype, values) + packed(dtype, values)))
        ),
        "two lists": example(entry(one + two)),
        "unknown fields": example(entry(feature(packed(dtype, values) + UNKNOWN) + UNKNOWN + one)),
        "mistyped": example(mistyped),
        "mistyped and empty": example(entry(feature(b"", other))),
        "unknown list": example(entry(bytes_field(4, b""))),
        "repeated": example(entry(one), entry(two)),
        "repeated with no list": example(entry(two), entry(b"")),
        "mistyped, then right": example(mistyped, entry(two)),
        "right, then mistyped": example(entry(two), mistyped),
        "joined records": example(entry(two)) + example(entry(one)),
        "value before key": example(bytes_field(2, two) + bytes_field(1, b"x")),
        "no value": example(bytes_field(1, b"x")),
        "unknown field": varint_field(9, 1) + example(entry(two)) + bytes_field(2, b"?"),
        "unknown field in the map": bytes_field(1, bytes_field(1, entry(two)) + UNKNOWN),
        "cut": example(entry(two))[:-1],
    }


def joined(record: bytes) -> bytes:
    message = tf.train.Example.FromString(record)
    message.DiscardUnknownFields()
    return bytes(message.SerializeToString())


def plain(values: Any) -> list[Any]:
    flat = values.numpy().ravel().tolist()
    return [value.hex() if isinstance(value, bytes) else value for value in flat]


def answer(records: list[bytes], name: str, spec: dict[str, Any]) -> Any:
    """The values, and then the row splits if it is ragged. None if TensorFlow refuses."""
    dtype = tf.as_dtype(spec["dtype"])
    wanted = tf.io.RaggedFeature(dtype, row_splits_dtype=tf.int64)
    if "shape" in spec:
        default = tf.fill(spec["shape"], VALUES[dtype.name][0]) if "default" in spec else None
        default = None if default is None else tf.cast(default, dtype)
        wanted = tf.io.FixedLenFeature(spec["shape"], dtype, default)
    try:
        parsed = tf.io.parse_example(records, {name: wanted})[name]
    # A refusal quotes the record, which need not be UTF-8.
    except (tf.errors.InvalidArgumentError, UnicodeDecodeError):
        return None
    return [plain(parsed)] if "shape" in spec else [plain(parsed.values), plain(parsed.row_splits)]


def specs(dtype: str) -> list[dict[str, Any]]:
    default = plain(tf.constant(VALUES[dtype][:1]))
    shapes: list[dict[str, Any]] = [
        {"shape": []},
        {"shape": [1, 2]},
        {"shape": [2], "default": default},
        {},
    ]
    return [{"dtype": dtype, **shape} for shape in shapes]


def write(path: Path) -> None:
    """Each line of specs is followed by lines of records, and the answer for each spec."""
    lines: list[Any] = []
    for dtype in VALUES:
        lines.append({"name": "x", "specs": specs(dtype)})
        for form, record in forms(dtype).items():
            given = joined(record) if form in JOINED else record
            answers = [answer([given], "x", spec) for spec in specs(dtype)]
            lines.append([form, [record.hex()], answers])
    file = "records/examples.tfrecord"
    records = [record.numpy() for record in tf.data.TFRecordDataset(file)]
    whole: dict[str, dict[str, Any]] = {
        "ids": {"dtype": "int64"},
        "text": {"dtype": "string"},
        "point": {"dtype": "float32", "shape": [2, 2]},
        "weight": {"dtype": "float32", "shape": [], "default": [0.5]},
    }
    for name, spec in whole.items():
        lines += [{"name": name, "specs": [spec]}, [file, None, [answer(records, name, spec)]]]
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
