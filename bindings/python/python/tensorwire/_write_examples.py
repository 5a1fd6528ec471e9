"""Writes batches of arrays as a TFRecord file of Examples."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from . import _dtypes, _native
from ._features import Feature, PaddedArray, Ragged, Spec, spec
from ._target import Path


def write_examples(
    path: Path,
    batches: Mapping[str, Any] | Iterable[Mapping[str, Any]],
    features: Mapping[str, Feature] | None = None,
    *,
    compression: Literal["gzip", "none"] | None = None,
) -> int:
    """Writes the file whole or not at all, and returns its number of records.

    Args:
        batches: Dicts as `read_examples` gives them: arrays whose first axis counts the records,
            `Ragged` or `PaddedArray`. Padding is not written.
        features: How to store the features that it names, as `read_examples` takes them. Any other
            becomes a list of int64, float32 or strings, and is refused if that would change a value.
        compression: By default it is "gzip" if the path ends in `.gz`.
    """
    if compression not in ("gzip", "none", None):
        raise ValueError(f'compression is "gzip" or "none", not {compression!r}')
    specs = {name: spec(name, feature) for name, feature in (features or {}).items()}
    given = [batches] if isinstance(batches, Mapping) else batches
    is_gzip = compression == "gzip" if compression else os.fsdecode(path).endswith(".gz")
    dtypes: dict[str, str] = {}
    return _native.write_examples(path, is_gzip, (_prepared(it, specs, dtypes) for it in given))


def _prepared(
    batch: Mapping[str, Any], specs: dict[str, Spec], dtypes: dict[str, str]
) -> tuple[Any, int, list[Any]]:
    if not isinstance(batch, Mapping) or not batch:
        raise TypeError("a batch is a dict with at least one array")
    if absent := specs.keys() - batch.keys():
        raise ValueError(f"the batch has no feature {min(absent)!r}")
    used, sizes, columns = zip(
        *(_column(*it, specs.get(it[0])) for it in batch.items()), strict=True
    )
    if len(set(sizes)) > 1:
        raise ValueError(
            f"the features have different numbers of records: {dict(zip(batch, sizes, strict=True))}"
        )
    for it in used:
        if dtypes.setdefault(it.name, it.dtype) != it.dtype:
            raise ValueError(f"feature {it.name!r} is {it.dtype} here, and was {dtypes[it.name]}")
    return _native.Features(list(used)), sizes[0], list(columns)


def _column(name: str, column: Any, given: Spec | None) -> tuple[Spec, int, Any]:
    """How it is stored, its number of records, and its parts for the native writer."""
    try:
        row_splits, lengths = [], None
        while isinstance(column, Ragged):
            row_splits.append(_integers(column.row_splits))
            column = column.values
        if isinstance(column, PaddedArray):
            column, lengths = column.values, _integers(column.lengths)
        values = _dtypes.as_array(column)
        if values.ndim < (1 if lengths is None else 2):
            raise ValueError("it needs an axis that counts the records")
        if given is None:
            if len(row_splits) > 1:
                raise ValueError("say in features= whether it is a FeatureList or Serialized")
            shape = [None] * len(row_splits) + list(values.shape[1:])
            shape = shape if lengths is None else [None, *shape[1:]]
            given = Spec(name, _plain_dtype(values), shape, "plain")
        elif not row_splits and lengths is None:
            given, lengths = _for_dense(given, values.shape)
        size = len(row_splits[0]) - 1 if row_splits else len(values)
        return given, max(size, 0), (_dtypes.encodable(values, given.dtype), row_splits, lengths)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"feature {name!r}: {error}") from None


def _for_dense(given: Spec, shape: tuple[int, ...]) -> tuple[Spec, list[int] | None]:
    """An array is a ragged one whose rows are all of one length. A list needs those lengths."""
    is_list = given.allows_missing_list is not None and len(shape) > 1
    own = shape[2:] if is_list else shape[1:]
    wanted = [None] * len(own) if given.shape is None else given.shape
    if len(wanted) == len(own):
        closed = [size if it is None else it for it, size in zip(wanted, own, strict=True)]
        given = replace(given, shape=list(closed), padding=given.padding if is_list else None)
    return given, [shape[1]] * shape[0] if is_list else None


def _integers(values: Any) -> list[int]:
    return list(_dtypes.cast(_dtypes.as_array(values), "int64").tolist())


def _plain_dtype(values: Any) -> str:
    name = _dtypes.name_of(values.dtype)
    if name == "string" or not ("float" in name or "complex" in name):
        return name if name == "string" else "int64"
    if not np.array_equal(
        _dtypes.cast(values, "float32").astype(values.dtype), values, equal_nan=True
    ):
        raise ValueError(
            f"float32 would round these {name} values: cast them first, or store them as Serialized"
        )
    return "float32"
