"""What to make of each feature of an Example, and what comes back for it."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _native

Shape: TypeAlias = Sequence[int | None] | None
# The values, the row splits, and the lengths if they are padded.
Arrays: TypeAlias = tuple[NDArray[Any], list[NDArray[np.int64]], NDArray[np.int64] | None]


@dataclass(frozen=True)
class Serialized:
    """A tensor that `tf.io.serialize_tensor` stored. It must have this dtype and shape.

    A size of None is open, and makes it `Ragged`. A shape of None takes any, and flattens it.
    """

    dtype: Any
    shape: Shape


@dataclass(frozen=True)
class Raw:
    """Little-endian bytes as numbers, as `tf.io.decode_raw` gives. The first size may be None."""

    dtype: Any
    shape: Shape = None


@dataclass(frozen=True)
class FeatureList:
    """A SequenceExample's list, each of whose steps is `feature`.

    Steps of a fixed shape come as a `PaddedArray`, and others as `Ragged`. A missing list of fixed
    steps is an error, unless `allow_missing` is set.
    """

    feature: "Feature"
    allow_missing: bool = False


@dataclass(frozen=True)
class Padded:
    """A feature of varying length as a `PaddedArray`.

    It is padded with `value`, by default zero, to `length` or else to the longest in the batch.
    """

    feature: "Feature"
    value: Any = None
    length: int | None = None


Feature: TypeAlias = (
    tuple[Any, Shape] | tuple[Any, Shape, Any] | Serialized | Raw | FeatureList | Padded
)


class Ragged(NamedTuple):
    """A feature of varying length. Record `i` has `values[row_splits[i]:row_splits[i + 1]]`.

    If further axes vary, `values` is a `Ragged` too.
    """

    values: Any
    row_splits: NDArray[np.int64]


class PaddedArray(NamedTuple):
    """A feature of varying length. Record `i` has `values[i, :lengths[i]]`, and then padding."""

    values: NDArray[Any]
    lengths: NDArray[np.int64]


@dataclass(frozen=True)
class Spec:
    """One feature. The native part reads these fields."""

    name: str
    dtype: str
    shape: list[int | None] | None
    encoding: str
    default: list[bytes] | None = None
    allows_missing_list: bool | None = None
    padding: tuple[int | None, bytes] | None = None


def specs(features: Mapping[str, Feature]) -> list[Spec]:
    if not features:
        raise ValueError("a batch needs at least one feature")
    return [spec(name, feature) for name, feature in features.items()]


def spec(name: str, feature: Any) -> Spec:
    try:
        return _spec(name, feature)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"feature {name!r}: {error}") from None


def _spec(name: str, feature: Any) -> Spec:
    match feature:
        case Serialized(dtype, shape) | Raw(dtype, shape):
            encoding = "raw" if isinstance(feature, Raw) else "serialized"
            return Spec(name, _dtypes.name_of(dtype), _shape(shape), encoding)
        case FeatureList(FeatureList() | Padded()):
            raise ValueError("the steps of a list can be neither lists nor padded")
        case FeatureList(step, allow_missing):
            return replace(_spec(name, step), allows_missing_list=bool(allow_missing))
        case Padded(inner, value, length):
            plain = _spec(name, inner)
            values = [b""] if value is None else _as_bytes(value, plain.dtype)
            if np.ndim(value) or (length is not None and not 0 <= operator.index(length) < 1 << 63):
                raise ValueError("padding is one value, up to a length of 0 or more")
            return replace(plain, padding=(length, values[0]))
        case [dtype, shape] | [dtype, shape, None]:
            return Spec(name, _dtypes.name_of(dtype), _shape(shape), "plain")
        case [dtype, shape, default]:
            plain = _spec(name, (dtype, shape))
            return replace(plain, default=_as_bytes(default, plain.dtype))
    raise TypeError(f"it is (dtype, shape) or (dtype, shape, default), not {feature!r}")


def _as_bytes(values: Any, dtype: str) -> list[bytes]:
    encoded = _dtypes.encodable(values, dtype)[2]
    return encoded if isinstance(encoded, list) else [encoded.tobytes()]


def _shape(shape: Any) -> list[int | None] | None:
    if shape is None:
        return None
    if not isinstance(shape, Iterable):
        raise TypeError(f"a shape is a list of sizes, or None, not {shape!r}")
    sizes = [None if size is None else operator.index(size) for size in shape]
    if any(size is not None and size < 0 for size in sizes):
        raise ValueError(f"a size that varies is None, unlike in {shape}")
    if any(size is not None and size >= 1 << 63 for size in sizes):
        raise ValueError(f"the shape {shape} has too many elements")
    return sizes


class Parser:
    def __init__(self, features: Mapping[str, Feature]) -> None:
        self._names, self.native = list(features), _native.Features(specs(features))

    def batch(self, columns: list[Arrays]) -> dict[str, Any]:
        batch = {}
        for name, (values, row_splits, lengths) in zip(self._names, columns, strict=True):
            column: Any = values if lengths is None else PaddedArray(values, lengths)
            while row_splits:
                column = Ragged(column, row_splits.pop())
            batch[name] = column
        return batch


def rows(column: Any, start: int, stop: int) -> Any:
    """Some rows of an array, or of a `Ragged`."""
    if not isinstance(column, Ragged):
        return column[start:stop]
    splits = column.row_splits[start : stop + 1]
    return Ragged(rows(column.values, splits[0], splits[-1]), splits - splits[0])
