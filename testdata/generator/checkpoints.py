"""V2 and V1 checkpoints."""

import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.tensor_bundle_pb2 import BundleEntryProto, BundleHeaderProto

from . import table
from .common import Array, Case, Rng, random, save, serialize, varint
from .tf_tensors import DTYPES, eager, tensor_list

V1_DTYPES = [
    *(tf.float16, tf.float32, tf.float64, tf.complex64, tf.complex128, tf.bool, tf.string),
    *(tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.qint8, tf.quint8, tf.qint32),
]


class Piece(NamedTuple):
    """A variable, or the slice of one that `spec` names in TensorFlow's syntax."""

    name: str
    values: Any
    spec: str = ""


def save_v2(prefix: str, pieces: list[Piece]) -> None:
    Path(prefix).parent.mkdir(parents=True, exist_ok=True)
    names, values, specs = map(list, zip(*pieces, strict=True))
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=specs, tensors=values)


def save_v1(path: str, pieces: list[Piece]) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    names, values, specs = map(list, zip(*pieces, strict=True))
    tf.raw_ops.SaveSlices(filename=path, tensor_names=names, shapes_and_slices=specs, data=values)


def save_shards(prefix: str, shards: list[list[Piece]]) -> None:
    parts = [f"{prefix}_temp/part-{i}" for i in range(len(shards))]
    for part, pieces in zip(parts, shards, strict=True):
        save_v2(part, pieces)
    tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=prefix)


def compress(path: str) -> None:
    save(path, table.build(table.read(Path(path).read_bytes()), snappy=True))


def one_of_each(rng: Rng, dtypes: list[Any]) -> list[Piece]:
    pieces = [Piece(dtype.name, eager(rng, dtype, 3, 3)) for dtype in dtypes]
    return [*pieces, Piece("scalar", np.float32(0.5)), Piece("empty", np.zeros((2, 0), np.int32))]


def partitioned(rng: Rng) -> list[Piece]:
    """Cut along the first axis, the last, and two at once; not in order."""
    boxes: dict[tuple[str, type, tuple[int, ...]], list[Any]] = {
        ("rows", np.float32, (130, 2)): [np.s_[70:130, :], np.s_[0:3, :], np.s_[3:70, :]],
        ("columns", np.int64, (3, 5)): [np.s_[:, 0:2], np.s_[:, 2:5]],
        ("tiles", np.float64, (4, 2, 3)): [
            np.s_[1:4, :, 1:3],
            np.s_[0:1, :, :],
            np.s_[1:4, :, 0:1],
        ],
    }
    pieces = []
    for (name, dtype, shape), cuts in boxes.items():
        whole = random(rng, dtype, *shape)
        for cut in cuts:
            extents = ["-" if s.stop is None else f"{s.start},{s.stop - s.start}" for s in cut]
            spec = " ".join([*map(str, shape), ":".join(extents)])
            pieces.append(Piece(name, whole[cut], spec))
    return pieces


def big_endian_payload(values: Array) -> tuple[bytes, bytes]:
    """The stored bytes, and the bytes that the checksum covers."""
    if values.dtype.kind != "O":
        return (values.byteswap().tobytes(),) * 2
    lengths = [len(item) for item in values.flat]
    widened = struct.pack(f">{len(lengths)}I", *lengths)
    rest = struct.pack(">I", table.masked_crc(widened)) + b"".join(values.flat)
    return b"".join(map(varint, lengths)) + rest, widened + rest


def save_big_endian(prefix: str, rng: Rng) -> None:
    header = BundleHeaderProto(num_shards=1, endianness="BIG", version={"producer": 1})
    rows, data = [(b"", serialize(header))], b""
    for dtype in [tf.complex64, tf.float16, tf.float32, tf.int64, tf.string, tf.uint8]:
        stored, covered = big_endian_payload(random(rng, dtype.as_numpy_dtype, 2, 3))
        entry = BundleEntryProto(
            dtype=dtype.as_datatype_enum,
            shape=tf.TensorShape([2, 3]).as_proto(),
            offset=len(data),
            size=len(stored),
            crc32c=table.masked_crc(covered),
        )
        rows.append((dtype.name.encode(), serialize(entry)))
        data += stored
    save(f"{prefix}.index", table.build(rows))
    save(f"{prefix}.data-00000-of-00001", data)


def write_v2(rng: Rng) -> list[str]:
    save_v2("checkpoints/dtypes", one_of_each(rng, DTYPES))
    save_v2("checkpoints/variants", [Piece("lists", tf.stack([tensor_list(), tensor_list()]))])
    save_big_endian("checkpoints/big-endian", rng)

    pieces = partitioned(rng)
    save_shards("checkpoints/partitioned", [pieces[::2], pieces[1::2]])

    # The last shard is a file of no bytes.
    *filled, empty = one_of_each(rng, [tf.uint8, tf.float32, tf.string, tf.float64])
    save_shards("checkpoints/sharded/model.ckpt-7", [filled[:2], filled[2:], [empty]])
    tf.compat.v1.train.update_checkpoint_state(
        "checkpoints/sharded", "checkpoints/sharded/model.ckpt-7"
    )

    layers = [Piece(f"encoder/layer_{i}/bias", random(rng, np.float32, 2)) for i in range(30)]
    save_v2("checkpoints/snappy", layers)
    compress("checkpoints/snappy.index")

    save_v2("checkpoints/empty-prefix/", one_of_each(rng, [tf.float32]))
    return ["dtypes", "variants", "big-endian", "partitioned", "sharded", "snappy", "empty-prefix"]


def write_v1(rng: Rng) -> list[str]:
    save_v1("checkpoints/v1-dtypes.ckpt", one_of_each(rng, V1_DTYPES))

    save_v1("checkpoints/v1-snappy.ckpt", [Piece("ones", np.ones((20, 20), np.float32))])
    compress("checkpoints/v1-snappy.ckpt")

    pieces = partitioned(rng)
    for shard in range(2):
        save_v1(f"checkpoints/v1-sharded/model-{shard:05}-of-00002", pieces[shard::2])
    tf.compat.v1.train.update_checkpoint_state(
        "checkpoints/v1-sharded", "checkpoints/v1-sharded/model-?????-of-00002"
    )
    return ["v1-dtypes.ckpt", "v1-snappy.ckpt", "v1-sharded"]


def write(rng: Rng) -> list[Case]:
    v2 = [Case(f"checkpoints/{name}", "tf-checkpoint") for name in write_v2(rng)]
    return v2 + [Case(f"checkpoints/{name}", "tf-checkpoint-v1") for name in write_v1(rng)]
