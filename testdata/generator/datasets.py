"""SequenceExamples with tensors in them, and what TensorFlow makes of those and of patterns."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

RECORDS = 5
NAMES = ["a-1", "a-2", "a-10", "b-1", ".hidden", "]", "a*", "é", "d1/x.rec", "d1/y", "d2/x.rec"]
PATTERNS = ["a-?", "a-*", "*-1", "[ab]-1", "[!a]-1", "[^a]-1", "a-[0-1]*", "*/x.rec", "**/*.rec"]
PATTERNS += ["d?/*", ".h*", "*n", "[]]", "a\\*", "[a-", "*-*0", "[a\\-c]-1", "d[12]/y", "x*"]


def strings(*values: bytes) -> Any:
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))


def integers(values: Any) -> Any:
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def serialized(values: Any, dtype: Any = None) -> Any:
    return strings(tf.io.serialize_tensor(tf.constant(values, dtype)).numpy())


def example(random: np.random.Generator, n: int) -> bytes:
    """The first has nothing along each axis that varies."""
    context = {
        "boxes": serialized(random.normal(size=(n, 2)), tf.bfloat16),
        "ids": integers(random.integers(-9, 9999, 2 * n)),
        "image": serialized(random.normal(size=(2, 3)), tf.float32),
        "mask": serialized(random.integers(0, 2, (n, n % 3, 2)) > 0),
        "sound": strings(random.integers(-999, 999, n).astype("<i2").tobytes()),
        "words": serialized([b"w" * n, b"\xff"]),
    }
    floats = [tf.train.FloatList(value=row) for row in random.normal(size=(n, 2))]
    lists = {
        "frames": [serialized(row) for row in random.integers(0, 9, (n, 3), np.uint8)],
        "points": [tf.train.Feature(float_list=row) for row in floats],
        "tags": [strings(b"t" * step) for step in range(n)],
        "tokens": [integers(range(step)) for step in range(n)],
    }
    message = tf.train.SequenceExample(
        context=tf.train.Features(feature=context),
        feature_lists={"feature_list": {name: {"feature": it} for name, it in lists.items()}},
    )
    return bytes(message.SerializeToString(deterministic=True))


def plain(value: Any) -> Any:
    """Nested lists, with strings in hexadecimal."""
    if isinstance(value, tf.RaggedTensor):
        return plain(value.to_list())
    if isinstance(value, tf.Tensor):
        array = np.asarray(value)
        return plain((array.astype(float) if value.dtype.is_floating else array).tolist())
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.hex() if isinstance(value, bytes) else value


def answers(records: list[bytes]) -> dict[str, Any]:
    tensors = {"boxes": tf.bfloat16, "image": tf.float32, "mask": tf.bool, "words": tf.string}
    context = {name: tf.io.FixedLenFeature([], tf.string) for name in [*tensors, "sound"]}
    context["ids"] = tf.io.FixedLenSequenceFeature([2], tf.int64, True, default_value=-100)
    sequences = {
        "absent": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
        "frames": tf.io.FixedLenSequenceFeature([], tf.string),
        "points": tf.io.FixedLenSequenceFeature([2], tf.float32),
        "tags": tf.io.FixedLenSequenceFeature([], tf.string),
        "tokens": tf.io.RaggedFeature(tf.int64),
    }
    found = tf.io.parse_example(records, context)
    _, lists, lengths = tf.io.parse_sequence_example(records, None, sequences)
    for name, dtype in tensors.items():
        found[name] = [tf.io.parse_tensor(it, dtype) for it in found[name]]
    found["sound"] = [tf.io.decode_raw(it, tf.int16) for it in found["sound"]]
    lists["frames"] = [
        [tf.io.parse_tensor(step, tf.uint8) if step != b"" else [0] * 3 for step in steps]
        for steps in lists["frames"]
    ]
    found |= lists | {f"{name} lengths": it for name, it in lengths.items()}
    return {name: plain(value) for name, value in sorted(found.items())}


def globbed() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).touch()
        found = {pattern: tf.io.gfile.glob(f"{folder}/{pattern}") for pattern in PATTERNS}
    return {key: sorted(path[len(folder) + 1 :] for path in all) for key, all in found.items()}


def write(random: np.random.Generator, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    records = [example(random, n) for n in range(RECORDS)]
    with tf.io.TFRecordWriter(str(folder / "sequences.tfrecord")) as writer:
        for record in records:
            writer.write(record)
    (folder / "sequences.json").write_text(json.dumps(answers(records)) + "\n")
    (folder / "patterns.json").write_text(json.dumps({"files": NAMES, "found": globbed()}) + "\n")
