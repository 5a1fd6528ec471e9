"""Batches of `tf.train.Example` from TFRecord files."""

import operator
import os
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
    split_workers: bool | None = None,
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
        shard: `(i, n)` reads every n-th file from the i-th on. Each shard must get a file.
        split_workers: True divides the files of `shard` among the workers of a torch DataLoader.
            False reads them all in each worker, for a dataset that has split them already. An
            IterableDataset with several workers must say which.
    """
    if batch_size < 1 or not features:
        raise ValueError("a batch needs at least one record and one feature")
    if shard is not None and not 0 <= shard[0] < shard[1]:
        raise ValueError(f"shard is (i, n) with 0 <= i < n, not {shard}")
    parser = _native.Features([_feature(name, spec) for name, spec in features.items()])
    files = [
        target(path, checksums=checksums, limits=limits, storage_options=storage_options)
        for path in listed(paths)
    ]
    number, count = shard or (0, 1)
    if count > max(len(files), 1):
        raise ValueError(f"{count} shards need {count} files or more, not {len(files)}")
    # This refuses at once. The share is taken later, since a worker may inherit the iterator.
    _share_of_worker(split_workers)

    def batches() -> Iterator[dict[str, Any]]:
        own, process = files[number::count][_share_of_worker(split_workers)], os.getpid()
        for size, pieces in _pieces(own, parser, batch_size):
            if size == batch_size or not drop_remainder:
                yield dict(zip(features, map(_joined, zip(*pieces, strict=True)), strict=True))
            if os.getpid() != process:
                raise ValueError(
                    "the reading began before a fork; call read_examples in each worker"
                )

    return batches()


def _feature(name: str, spec: Any) -> Any:
    try:
        if not isinstance(spec, tuple | list) or len(spec) not in (2, 3):
            raise TypeError(f"it is (dtype, shape) or (dtype, shape, default), not {spec!r}")
        dtype, default = _dtypes.name_of(spec[0]), spec[2] if len(spec) == 3 else None
        if default is not None:
            values = _dtypes.encodable(default, dtype)[2]
            default = values if isinstance(values, list) else [values.tobytes()]
        return name, dtype, None if spec[1] is None else _shape(spec[1]), default
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"feature {name!r}: {error}") from None


def _shape(shape: Any) -> list[int]:
    if not isinstance(shape, Iterable):
        raise TypeError(f"a shape is a list of sizes, or None, not {shape!r}")
    sizes = [-1 if size is None else operator.index(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise ValueError(f"a feature of varying length has the shape None, not {shape}")
    if any(size >= 1 << 63 for size in sizes):
        raise ValueError(f"the shape {shape} has too many elements")
    return sizes


def _share_of_worker(split_workers: bool | None) -> slice:
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    if not data or not worker or worker.num_workers == 1:
        return slice(None)
    # For a dataset with indices, the DataLoader has divided the work already.
    if split_workers is None and isinstance(worker.dataset, data.IterableDataset):
        raise ValueError(
            f"this DataLoader has {worker.num_workers} workers: pass split_workers=True to divide "
            "the files among them, or split_workers=False if each has been given its own"
        )
    return slice(worker.id, None, worker.num_workers) if split_workers else slice(None)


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
