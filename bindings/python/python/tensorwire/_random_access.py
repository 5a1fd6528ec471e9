"""The records of TFRecord files by their positions."""

import dataclasses
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _native
from ._features import Feature, PaddedArray, Parser, Ragged, rows
from ._target import Limits, Source, StorageOptions, Target, listed, target, trust_ray


class Records:
    """A dataset with indices, for torch's `DataLoader` or as a Grain source.

    It finds the records in one pass over their headers, keeps 8 bytes for each, and writes nothing.
    `records[i]` is one record. `records[[i, j]]` and a slice are a batch, as `read_examples` gives.
    Without `features`, a record is its bytes. A pickle holds the paths and the offsets.
    """

    def __init__(
        self,
        paths: Source | Iterable[Source],
        features: Mapping[str, Feature] | None = None,
        *,
        checksums: bool = True,
        limits: Limits = None,
        storage_options: StorageOptions = None,
    ) -> None:
        options: dict[str, Any] = {"limits": limits, "storage_options": storage_options}
        self._open([target(it, checksums=checksums, **options) for it in listed(paths)], features)

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._batch(list(range(len(self))[index]))
        if np.ndim(index) == 0:
            return self._each([index])[0]
        return self._batch(self._positions(index))

    def __getitems__(self, indices: Iterable[int]) -> list[Any]:
        """Each of these records by itself. torch's `DataLoader` asks for a batch in this way."""
        if type(self).__getitem__ is Records.__getitem__:
            return self._each(indices)
        return [self[index] for index in indices]

    def _each(self, indices: Iterable[int]) -> list[Any]:
        positions = self._positions(indices)
        batch = self._batch(positions)
        if self._parser is None:
            return list(batch)
        return [{name: _record(it, i) for name, it in batch.items()} for i in range(len(positions))]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        """The same in every process, since Grain holds a checkpoint against it."""
        return f"<Records: {len(self)} in {len(self._targets)} files, from {self._first_name!r} on>"

    def __getstate__(self) -> dict[str, Any]:
        if not all(isinstance(it.source, str | bytes) for it in self._targets):
            raise TypeError("only records from paths, URLs or bytes can be pickled")
        trust_ray()
        return vars(self) | {"_index": self._index.saved(), "_parser": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open(state["_targets"], state["_features"], state["_index"])

    def _open(self, given: list[Target], features: Any, saved: bytes | None = None) -> None:
        self._features = None if features is None else dict(features)
        self._parser = None if features is None else Parser(features)
        files = _native.Files(given)
        self._index, names = _native.RecordIndex(files, saved), files.names()
        self._first_name = os.path.basename(names[0][0]) if names else ""
        self._targets = [
            _pinned(it, name) for it, own in zip(given, names, strict=True) for name in own
        ]

    def _positions(self, indices: Any) -> list[int]:
        size, positions = len(self), []
        for index in indices.tolist() if hasattr(indices, "tolist") else indices:
            if isinstance(index, bool):
                raise TypeError("an index is a number, and not a mask")
            if not -size <= (position := operator.index(index)) < size:
                raise IndexError(f"there is no record {position} among {size}")
            positions.append(position % size)
        return positions

    def _batch(self, positions: list[int]) -> Any:
        if self._parser is None:
            return self._index.read(positions)
        return self._parser.batch(self._index.parse(self._parser.native, positions))


def _pinned(given: Target, name: str) -> Target:
    """The very file that a path or a pattern has led to, from any working directory."""
    if not isinstance(given.source, str) or given.source.lower().startswith(("http:", "https:")):
        return given
    path = os.path.join(os.getcwd(), name) if os.path.exists(name) else name
    return dataclasses.replace(given, source=path)


def _record(column: Any, number: int) -> Any:
    if isinstance(column, Ragged):
        return rows(column.values, *column.row_splits[number : number + 2])
    if isinstance(column, PaddedArray):
        return PaddedArray(column.values[number], column.lengths[number])
    return column[number]
