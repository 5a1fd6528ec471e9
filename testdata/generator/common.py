"""What the writers and the readers share."""

from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Rng = np.random.Generator

STRINGS = [b"", b"a", "caf\u00e9".encode(), b"\xff\x00not text\x00", b"long " * 30]


class Case(NamedTuple):
    """A path that a user would open, and its format."""

    path: str
    format: str
    detectable: bool = True


class Record(NamedTuple):
    """One tensor as a reference reader gives it. Variants and resources have no values."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    values: Array | None


def bits(dtype: DTypeLike) -> int:
    """The bits in one element, which for the narrow types is less than their storage."""
    name = np.dtype(dtype).name
    if name.startswith(("int", "uint")):
        return int(ml_dtypes.iinfo(dtype).bits)
    if name.startswith("float"):
        return int(ml_dtypes.finfo(dtype).bits)
    return np.dtype(dtype).itemsize * 8


def random(rng: Rng, dtype: DTypeLike, *shape: int) -> Array:
    """Values that span the type. Integers get every length of varint."""
    dtype = np.dtype(dtype)
    if dtype.kind == "O":
        strings = [STRINGS[i % len(STRINGS)] for i in rng.permutation(int(np.prod(shape)))]
        return np.array(strings, object).reshape(shape)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        return np.asarray(rng.normal(size=shape) + 1j * rng.normal(size=shape), dtype)
    if "float" in dtype.name and dtype.itemsize > 1:
        return np.asarray(rng.normal(size=shape)).astype(dtype)
    width = bits(dtype)
    words = rng.integers(0, 1 << width, shape, np.uint64)
    if width > 8:
        words >>= rng.integers(0, width, shape, np.uint64)
        words = np.where(rng.random(shape) < 0.25, ~words, words)
    return np.asarray(words).astype(f"u{dtype.itemsize}").view(dtype)


def save(path: str, content: Any) -> None:
    """Writes bytes or a protobuf message."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else serialize(content))


def serialize(message: Any) -> bytes:
    return bytes(message.SerializeToString(deterministic=True))


def varint(value: int) -> bytes:
    value &= (1 << 64) - 1
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def varint_field(number: int, value: int) -> bytes:
    return varint(number << 3) + varint(value)


def bytes_field(number: int, payload: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def float_field(number: int, value: float) -> bytes:
    return varint(number << 3 | 5) + np.float32(value).tobytes()


# Fields that no version knows: a varint, and a group that holds a string.
UNKNOWN = varint_field(900, 7) + varint(901 << 3 | 3) + bytes_field(1, b"?") + varint(901 << 3 | 4)
