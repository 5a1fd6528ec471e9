"""Batches of `tf.train.Example` from TFRecord files."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _native
from ._target import Limits, Source, StorageOptions, Target, listed, target

Feature = tuple[Any, Sequence[int] | None] | tuple[Any, Sequence[int], Any]


class Ragged(NamedTuple):
    """A feature of varying length. Record `i` has `values[row_splits[i]:row_splits[i + 1]]`."""

    values: NDArray[Any]
    row_splits: NDArray[np.int64]


def read_examples(
    paths: Source | Iterable[Source],
    features: Mapping[str, Feature],
    *,
    batch_size: int = 512,
    drop_remainder: bool = False,
    shard: tuple[int, int] | None = None,
    checksums: bool = True,
    limits: Limits = None,
    storage_options: StorageOptions = None,
) -> Iterator[dict[str, Any]]:
    """Parses the files in order, as `tf.io.parse_example` does. They may be compressed.

    Args:
        features: For each name, `(dtype, shape)` or `(dtype, shape, default)`. The dtype is
            "int64", "float32" or "string". With a shape of None, the feature comes as `Ragged`.
        batch_size: The records in each batch but the last. A batch can span files.
        drop_remainder: Leaves out a last batch that is not full.
        shard: `(i, n)` reads every n-th file from the i-th on. By default, each worker of a
            DataLoader over an IterableDataset takes its own share in this way.
    """
    if batch_size < 1 or not features:
        raise ValueError("a batch needs at least one record and one feature")
    if shard is not None and not 0 <= shard[0] < shard[1]:
        raise ValueError(f"shard is (i, n) with 0 <= i < n, not {shard}")
    parser = _native.Features([_feature(name, *spec) for name, spec in features.items()])
    files = [
        target(path, checksums=checksums, limits=limits, storage_options=storage_options)
        for path in listed(paths)
    ]

    def batches() -> Iterator[dict[str, Any]]:
        number, count = shard or _share_of_worker()
        for size, pieces in _pieces(files[number::count], parser, batch_size):
            if size == batch_size or not drop_remainder:
                yield dict(zip(features, map(_joined, zip(*pieces, strict=True)), strict=True))

    return batches()


def _feature(name: str, dtype: Any, shape: Sequence[int] | None, default: Any = None) -> Any:
    dtype = _dtypes.name_of(dtype)
    if shape is not None and any(size < 0 for size in shape):
        raise ValueError(f"{name}: a feature of varying length has the shape None")
    return name, dtype, shape, None if default is None else _dtypes.encodable(default, dtype)


def _share_of_worker() -> tuple[int, int]:
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    # A dataset with indices has divided the work already.
    if data and worker and isinstance(worker.dataset, data.IterableDataset):
        return worker.id, worker.num_workers
    return 0, 1


def _pieces(
    files: list[Target], parser: _native.Features, batch_size: int
) -> Iterator[tuple[int, list[Any]]]:
    """The size of each batch, and its columns from each file."""
    size, pieces = 0, []
    for file in files:
        reader = _native.ExampleReader(file)
        while columns := reader.read(parser, batch_size - size):
            values, row_splits = columns[0]
            size += len(values) if row_splits is None else len(row_splits) - 1
            pieces.append(columns)
            if size == batch_size:
                yield size, pieces
                size, pieces = 0, []
    if pieces:
        yield size, pieces


def _joined(pieces: tuple[Any, ...]) -> Any:
    values, row_splits = pieces[0]
    if len(pieces) > 1:
        values = np.concatenate([piece[0] for piece in pieces])
        if row_splits is not None:
            row_splits = np.concatenate([[0], *(np.diff(piece[1]) for piece in pieces)]).cumsum()
    return values if row_splits is None else Ragged(values, row_splits)
